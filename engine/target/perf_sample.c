#include "target/perf_sample.h"

#include "base/clock.h"

#include <asm/perf_regs.h>
#include <linux/perf_event.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>

/// A page of control data, and a power of two of pages for the samples.
#define RING_BYTES (getpagesize() + MAX(getpagesize(), 64 << 10))

#ifdef __aarch64__
/// perf's numbers are DWARF's.
enum { SAMPLED_COUNT = PERF_REG_ARM64_PC + 1 };
#define SAMPLED_MASK ((UINT64_C(1) << SAMPLED_COUNT) - 1)
#define SAMPLED (architecture_aarch64.from_dwarf)
#else
/// In the order of perf's numbers, which is the order in a sample.
static const uint8_t SAMPLED[] = {RAX, RBX, RCX, RDX, RSI, RDI, RBP, RSP, PROGRAM_COUNTER,
                                  R8,  R9,  R10, R11, R12, R13, R14, R15};
enum { SAMPLED_COUNT = COUNT_OF(SAMPLED) };
#define SAMPLED_MASK (((2 << PERF_REG_X86_IP) - 1) | 0xff << PERF_REG_X86_R8)
#endif

struct sample {
    struct perf_event_header header;
    uint64_t abi;
    uint64_t registers[SAMPLED_COUNT];
    uint64_t stack_capacity;
    uint8_t stack[STACK_COPY_LIMIT];
    uint64_t stack_size;
};

static int open_event(int thread_id, bool user_time_only)
{
    struct perf_event_attr attributes = {
        .type = PERF_TYPE_SOFTWARE,
        .size = sizeof attributes,
        .config = PERF_COUNT_SW_TASK_CLOCK,
        .sample_period = 50 * MICROSECOND,
        .sample_type = PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER,
        .sample_regs_user = SAMPLED_MASK,
        .sample_stack_user = STACK_COPY_LIMIT,
        .disabled = true,
        .exclude_kernel = user_time_only,
        .exclude_hv = true,
    };
    return (int)syscall(SYS_perf_event_open, &attributes, thread_id, -1, -1, PERF_FLAG_FD_CLOEXEC);
}

bool perf_sampler_init(struct perf_sampler *sampler, int thread_id)
{
    // Sampling while the thread is in the kernel takes more privilege.
    *sampler = (struct perf_sampler){.event = open_event(thread_id, false)};
    if (sampler->event < 0)
        sampler->event = open_event(thread_id, true);
    if (sampler->event < 0)
        return false;
    void *ring = mmap(NULL, RING_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, sampler->event, 0);
    if (ring == MAP_FAILED)
        return false;
    sampler->ring = ring;
    // This enables the event for one sample only.
    return !ioctl(sampler->event, PERF_EVENT_IOC_REFRESH, 1);
}

void perf_sampler_deinit(struct perf_sampler *sampler)
{
    if (sampler->ring)
        munmap(sampler->ring, RING_BYTES);
    close_pointee(&sampler->event);
}

bool perf_sampler_take(const struct perf_sampler *sampler, struct arena *arena,
                       struct thread *thread)
{
    uint64_t written = __atomic_load_n(&sampler->ring->data_head, __ATOMIC_ACQUIRE);
    const char *records = (const char *)sampler->ring + getpagesize();
    for (uint64_t at = 0; at + sizeof(struct sample) <= written;) {
        const struct sample *sample = (const struct sample *)(records + at);
        at += sample->header.size;
        if (sample->header.type != PERF_RECORD_SAMPLE || sample->abi != PERF_SAMPLE_REGS_ABI_64)
            continue;
        for (size_t i = 0; i < SAMPLED_COUNT; i++)
            registers_set(&thread->registers, SAMPLED[i], sample->registers[i]);
        thread->stack = arena_copy(arena, sample->stack, sample->stack_size);
        thread->stack_size = thread->stack ? sample->stack_size : 0;
        return true;
    }
    return false;
}
