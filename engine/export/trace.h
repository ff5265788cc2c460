/// What a trace has gathered, which needs neither the target nor its debug info.
#ifndef ENGINE_EXPORT_TRACE_H
#define ENGINE_EXPORT_TRACE_H

#include "export/formats.h"
#include "export/stack_profile.h"

#include <awaitscope/trace.h>
#include <sys/param.h>

/// Bucket N counts what took less than 2^N microseconds, and is in no earlier one.
enum { LATENCY_BUCKETS = 32 };

/// Here and below, a task goes by its outermost function, as the wall profile's text; or by NULL
/// where that is not known.
struct latencies {
    uint64_t count;
    const char *function;
    uint64_t total_ns;
    uint64_t longest_ns;
    uint64_t buckets[LATENCY_BUCKETS];
};

struct wake_count {
    uint64_t count;
    const char *waker;
    const char *woken;
    bool is_by_task;
};

/// The slow polls that had one stack.
struct slow_polls {
    uint64_t total_ns;
    uint32_t node;      ///< in the wall profile
    bool has_stack;     ///< else that is only the task's outermost function
    bool is_unfinished; ///< one of them outlasted the trace
    uint64_t count;
    uint64_t longest_ns;
    uint64_t task;   ///< of the longest
    bool has_number; ///< else that is an address
    int thread;
};

/// One run of a task, and what led up to it. Times that are not known are 0.
struct timeline_run {
    uint64_t task;
    const char *function;
    uint64_t suspended, ready, start, end;
    uint64_t waker; ///< a task, or 0
    int thread;
    uint8_t wait; ///< an enum ascope_wait_kind
};

struct ascope_trace {
    const struct ascope_trace_options *options;
    uint64_t start, end; ///< on CLOCK_MONOTONIC
    bool has_target_ended;
    bool has_addresses; ///< for the ids of tasks
    struct stack_profile wall, cpu;

    uint64_t exact_ns; ///< how much of the wall profile comes from probes; the rest is sampled
    uint64_t snapshots;
    uint64_t cpu_samples, lost_samples;
    bool is_cpu_from_snapshots;
    const char *sampling_cause; ///< why it is, or NULL
    uint64_t cost_ns;           ///< the tracer's CPU time, and an estimate of the probes'

    const char *event_source;   ///< "recorder" or "probes"; NULL if there were no events to be had
    const char *no_wakes_cause; ///< why latencies and wakers are not known, or NULL
    uint64_t events, lost_events;
    uint64_t unwatched_ns; ///< for which the probes were off, to keep to the budget
    VECTOR(struct latencies) latencies;
    VECTOR(struct wake_count) wakes;
    VECTOR(struct slow_polls) slow_polls;
    VECTOR(struct timeline_run) timeline;
};

/// Whether the format shows one profile of a trace, and nothing else.
static inline bool trace_is_one_profile(const struct ascope_trace_options *options)
{
    return !options->format->write_trace;
}

/// For how long the probes that stream events were on.
static inline uint64_t trace_watched_ns(const struct ascope_trace *trace)
{
    return trace->wall.duration_ns - MIN(trace->unwatched_ns, trace->wall.duration_ns);
}

/// All tasks' latencies as one.
struct latencies trace_all_latencies(const struct ascope_trace *trace);

/// An upper bound, in nanoseconds, on what so many thousandths of the latencies were.
uint64_t latencies_quantile(const struct latencies *latencies, unsigned thousandths);

#endif
