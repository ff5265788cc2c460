/// A sample of a thread at work: its registers and its stack, for the engine to unwind, and its
/// async callers, which may be gone by then.
#ifndef PROBES_CPU_SAMPLES_BPF_H
#define PROBES_CPU_SAMPLES_BPF_H

#include "ascent.bpf.h"
#include "hook_events.bpf.h"

#include <asm/ptrace.h>

enum { PAGE = 4096, MOST_HOLES = 2, MOST_PEEKS = 384, MOST_RINGS = 4096, SEEN_PLACES = 64 };

struct sampling {
    struct ascope_cpu_sample sample;
    uint8_t overhang[PAGE]; ///< lets the verifier see that the last page fits
    struct walk walk;
    uint64_t seen[SEEN_PLACES];
    uint64_t holes, copied, peeks, next, thread;
};

// One for each processor, and larger than a map of that kind allows.
MAP(samplings, ARRAY, uint32_t, struct sampling, 1);

struct {
    __uint(type, BPF_MAP_TYPE_RINGBUF);
    __uint(max_entries, 1 << 23);
} samples SEC(".maps");

#define SAMPLED(sampling, name)                                                                    \
    (sampling)->sample.registers[offsetof(struct pt_regs, name) / sizeof(uint64_t)]

/// A large frame may have pages that were never touched.
static long copy_page(uint32_t index __attribute__((unused)), struct sampling **context)
{
    struct sampling *sampling = *context;
    uint64_t done = sampling->copied, address = SAMPLED(sampling, rsp) + done;
    uint64_t size = PAGE - address % PAGE;
    barrier_var(done);
    barrier_var(size);
    if (done >= ASCOPE_SAMPLE_STACK || size > PAGE || done + size > ASCOPE_SAMPLE_STACK)
        return 1;
    sampling->copied = done + size;
    if (bpf_probe_read_user(sampling->sample.stack + done, size, (void *)address))
        return ++sampling->holes > MOST_HOLES;
    sampling->sample.stack_size = done + size;
    return 0;
}

static long add_link(uint32_t step, struct sampling **context)
{
    struct sampling *sampling = *context;
    struct ascope_cpu_sample *sample = &sampling->sample;
    uint64_t count = sample->frame_count;
    struct link link = {};
    barrier_var(count);
    if (count >= ASCOPE_SAMPLE_FRAMES || !read_link(&link, sampling->next) ||
        link.type == ASCOPE_TYPE_TO_COME)
        return 1;
    if (step)
        sample->frames[(count - 1) % ASCOPE_SAMPLE_FRAMES].parent = count;
    sample->frames[count] = (struct ascope_probed_frame){
        link.parent ? ASCOPE_NO_CALLER : ASCOPE_TREE_ROOT, link.type, link.state};
    sample->addresses[count] = link.frame;
    sample->frame_count = count + 1;
    sampling->next = link.parent;
    return !link.parent;
}

/// Only unwinding can tell which word is the running frame's address. It is in a register, or where
/// a call has saved that.
static long try_as_frame(uint32_t index, struct sampling **context)
{
    enum { REGISTERS = offsetof(struct pt_regs, orig_rax) / sizeof(uint64_t), USER_BITS = 47 };
    struct sampling *sampling = *context;
    const struct ascope_cpu_sample *sample = &sampling->sample;
    uint64_t at = index, word;
    barrier_var(at);
    if (at < REGISTERS) {
        word = sample->registers[at];
    } else {
        at = (at - REGISTERS) * sizeof word % ASCOPE_SAMPLE_STACK;
        word = *(const uint64_t *)(sample->stack + at);
    }
    uint64_t *seen = &sampling->seen[word / ASCOPE_PROMISE_OFFSET % SEEN_PLACES];
    if (word % sizeof word || word < program_start || word >> USER_BITS || word == *seen)
        return 0;
    *seen = sampling->next = word;
    if (is_frame(word))
        bpf_loop(ASCOPE_TREE_FRAMES, add_link, &sampling, 0);
    return ++sampling->peeks == MOST_PEEKS;
}

static __always_inline void add_pointed_frames(struct sampling *sampling)
{
    __builtin_memset(sampling->seen, 0, sizeof sampling->seen);
    sampling->peeks = 0;
    bpf_loop((offsetof(struct pt_regs, orig_rax) + sampling->sample.stack_size) / sizeof(uint64_t),
             try_as_frame, &sampling, 0);
}

static long try_ring(uint32_t index __attribute__((unused)), struct sampling **context)
{
    struct sampling *sampling = *context;
    uint64_t ring = sampling->next;
    uint64_t place = ring ? peek(ring + offsetof(struct ascope_ring, running)) : 0;
    uint64_t record = place ? peek(place) : 0;
    if (!record ||
        (uint32_t)peek(record + offsetof(struct ascope_task_record, thread)) != sampling->thread ||
        (peek(record) & ASCOPE_STATUS_STATE_MASK) != ASCOPE_RECORD_RUNNING)
        return !ring || !(sampling->next = peek(ring + offsetof(struct ascope_ring, older)));
    struct walk *walk = &sampling->walk;
    begin_recorded_walk(walk, record);
    uint64_t resumed = peek(record + offsetof(struct ascope_task_record, resumed));
    walk->resumed = resumed ? resumed : walk->tree.address;
    return 1;
}

static __always_inline void add_recorded_frames(struct sampling *sampling)
{
    struct walk *walk = &sampling->walk;
    sampling->thread = thread_in(&target_namespace);
    sampling->next = peek(rings);
    walk->resumed = 0;
    struct sampling *context = sampling;
    bpf_loop(MOST_RINGS, try_ring, &context, 0);
    if (!walk->resumed)
        return;
    descend(walk);
    if ((sampling->sample.resumed = walk->resumed_index)) {
        bpf_probe_read_kernel(sampling->sample.frames, sizeof walk->tree.frames, walk->tree.frames);
        sampling->sample.frame_count = walk->tree.count;
    }
}

static __always_inline void take_sample(uint64_t period, bool is_in_kernel)
{
    uint32_t processor = bpf_get_smp_processor_id();
    struct sampling *sampling = bpf_map_lookup_elem(&samplings, &processor);
    if (!sampling)
        return;
    struct ascope_cpu_sample *sample = &sampling->sample;
    // Those of user space, wherever the thread was interrupted.
    bpf_probe_read_kernel(sample->registers, sizeof(struct pt_regs),
                          (void *)bpf_task_pt_regs(bpf_get_current_task_btf()));
    sample->period = period;
    sample->is_in_kernel = is_in_kernel;
    sample->resumed = sample->frame_count = sample->stack_size = 0;
    sampling->holes = sampling->copied = 0;
    struct sampling *context = sampling;
    bpf_loop(ASCOPE_SAMPLE_STACK / PAGE, copy_page, &context, 0);
    if (has_resumed_types)
        add_pointed_frames(sampling);
    else if (rings)
        add_recorded_frames(sampling);
    uint64_t size = offsetof(struct ascope_cpu_sample, stack) + sample->stack_size;
    barrier_var(size);
    if (size > sizeof *sample || bpf_ringbuf_output(&samples, sample, size, BPF_RB_NO_WAKEUP))
        __sync_fetch_and_add(&counts.lost_samples, 1);
}

#endif
