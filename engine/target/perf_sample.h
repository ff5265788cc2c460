/// One sample of a running thread's registers and stack, through perf events and with no stop.
#ifndef ENGINE_TARGET_PERF_SAMPLE_H
#define ENGINE_TARGET_PERF_SAMPLE_H

#include "target/target.h"

/// The most of a stack that a perf record has room for. The rest of a deeper one is read in place.
enum { STACK_COPY_LIMIT = 60 << 10 };

struct perf_sampler {
    int event;
    struct perf_event_mmap_page *ring;
};

/// False where perf events are not to be had. Deinitialize the sampler in either case.
bool perf_sampler_init(struct perf_sampler *sampler, int thread_id);

void perf_sampler_deinit(struct perf_sampler *sampler);

/// Fills in `thread` if the sample has come. Does not wait.
bool perf_sampler_take(const struct perf_sampler *sampler, struct arena *arena,
                       struct thread *thread);

#endif
