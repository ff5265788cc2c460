/// The CPU profile, from a stream of perf samples. They are unwound as they come, and named in
/// bulk.
#ifndef ENGINE_TRACING_CPU_SAMPLES_H
#define ENGINE_TRACING_CPU_SAMPLES_H

#include "snapshot/walker.h"

struct tracer;

/// The samples that had one native stack and the same async callers. Its spans are of `words`.
struct sampled_stack {
    uint64_t weight;
    struct ascope_span codes; ///< of the native frames, innermost first
    /// The resumed frame and its callers. Each word has a type's index, and below it a state.
    struct ascope_span frames;
    uint32_t resuming; ///< the native frame of a C++ coroutine's resumption, or ASCOPE_NONE
    bool is_in_kernel;
    bool is_cut;        ///< the native stack ends early
    bool lacks_callers; ///< the frames do
};

/// What an instruction has to do with C++ coroutines.
struct resumption {
    struct frame_type *type; ///< NULL unless it is in a resume function
    struct frame_whereabouts where;
};

struct cpu_samples {
    uint64_t period; ///< 0 while there is no stream
    uint64_t window_start, window_cost;
    VECTOR(struct sampled_stack) stacks;
    VECTOR(uint64_t) words;
    struct word_map stack_index; ///< by hash, plus one
    struct word_map resumptions; ///< by code
    struct native_stack unwound;
};

/// In cpu_samples.c. The first returns what stands in the way, or NULL.
const struct ascope_error *cpu_samples_start(struct tracer *tracer);
/// Takes in the samples, and changes their rate if it does not suit a share of one processor.
void cpu_samples_tend(struct tracer *tracer, uint64_t now, double share);
void cpu_samples_finish(struct tracer *tracer);

/// In cpu_stacks.c: adds the stacks to the profile.
void cpu_stacks_name(struct tracer *tracer);

#endif
