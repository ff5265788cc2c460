#include "target/perf_sample.h"

#include "base/clock.h"

#include <asm/perf_regs.h>
#include <linux/perf_event.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>

enum { RING_BYTES = (1 + 16) * PAGE_BYTES };

/// In the order of perf's numbers, which is the order in a sample.
static const struct {
    enum perf_event_x86_regs perf;
    enum register_number ours;
} sampled[REGISTER_COUNT] = {
    {PERF_REG_X86_AX, RAX},  {PERF_REG_X86_BX, RBX},  {PERF_REG_X86_CX, RCX},
    {PERF_REG_X86_DX, RDX},  {PERF_REG_X86_SI, RSI},  {PERF_REG_X86_DI, RDI},
    {PERF_REG_X86_BP, RBP},  {PERF_REG_X86_SP, RSP},  {PERF_REG_X86_IP, RIP},
    {PERF_REG_X86_R8, R8},   {PERF_REG_X86_R9, R9},   {PERF_REG_X86_R10, R10},
    {PERF_REG_X86_R11, R11}, {PERF_REG_X86_R12, R12}, {PERF_REG_X86_R13, R13},
    {PERF_REG_X86_R14, R14}, {PERF_REG_X86_R15, R15},
};

struct sample {
    struct perf_event_header header;
    uint64_t abi;
    uint64_t registers[REGISTER_COUNT];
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
        .sample_stack_user = STACK_COPY_LIMIT,
        .disabled = true,
        .exclude_kernel = user_time_only,
        .exclude_hv = true,
    };
    for (size_t i = 0; i < COUNT_OF(sampled); i++)
        attributes.sample_regs_user |= UINT64_C(1) << sampled[i].perf;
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
    const char *records = (const char *)sampler->ring + PAGE_BYTES;
    for (uint64_t at = 0; at + sizeof(struct sample) <= written;) {
        const struct sample *sample = (const struct sample *)(records + at);
        at += sample->header.size;
        if (sample->header.type != PERF_RECORD_SAMPLE || sample->abi != PERF_SAMPLE_REGS_ABI_64)
            continue;
        for (size_t i = 0; i < COUNT_OF(sampled); i++)
            registers_set(&thread->registers, sampled[i].ours, sample->registers[i]);
        thread->stack = arena_copy(arena, sample->stack, sample->stack_size);
        thread->stack_size = thread->stack ? sample->stack_size : 0;
        return true;
    }
    return false;
}
