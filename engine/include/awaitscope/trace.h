/// Watching a running process for a while: where its tasks spend their time.
#ifndef AWAITSCOPE_TRACE_H
#define AWAITSCOPE_TRACE_H

#include <awaitscope/probes.h>
#include <awaitscope/report.h>
#include <signal.h>

struct ascope_trace_options {
    const struct ascope_profiles *profiles;
    const struct ascope_format *format; ///< for ASCOPE_CONTENT_TRACE
    uint64_t duration_ns;               ///< 0 for no limit
    double budget;         ///< the share of one processor that the tracer and its probes may take
    uint64_t slow_poll_ns; ///< 0 to look for none
    bool cpu;
    bool full; ///< keep libraries' coroutines, and whole names
    const volatile sig_atomic_t *is_stopped;
    /// Called once if probes would be of use, unless it is NULL. It gives NULL, and the cause, if
    /// there are none to be had.
    const struct ascope_probe_operations *(*find_probes)(const struct ascope_error **problem);
    void (*started)(void *context); ///< called as the time that is traced begins
    void (*warn)(void *context, const struct ascope_error *warning);
    void *context;
};

struct ascope_trace;

/// Traces a process until its time is up, it is stopped, or the process ends. The options must
/// outlast the result.
ASCOPE_MUST_CHECK struct ascope_error *ascope_trace_run(struct ascope_target *target,
                                                        const struct ascope_trace_options *options,
                                                        struct ascope_trace **trace);

/// The caller checks `out` for write errors.
ASCOPE_MUST_CHECK struct ascope_error *ascope_trace_write(const struct ascope_trace *trace,
                                                          FILE *out);

/// Accepts NULL.
void ascope_trace_destroy(struct ascope_trace *trace);

#endif
