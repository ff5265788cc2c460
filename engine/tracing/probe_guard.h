/// Takes the probes off if they outrun their budget while the tracer is busy. A snapshot of a large
/// process takes seconds, and a busy target would spend most of those in traps.
#ifndef ENGINE_TRACING_PROBE_GUARD_H
#define ENGINE_TRACING_PROBE_GUARD_H

#include <awaitscope/probes.h>
#include <pthread.h>
#include <semaphore.h>

struct probe_guard {
    const struct ascope_probe_operations *operations;
    struct ascope_probes *probes;
    double limit; ///< on the probes' whole cost, at first
    double share; ///< of the time that passes, by which that grows

    pthread_t thread;
    sem_t dismissal;
    bool is_posted;
    uint64_t cut_off;
};

/// What the probes are taken to have cost the target, in nanoseconds.
uint64_t probe_cost(struct ascope_probe_counts counts);

/// Nothing else may use the probes until the guard is dismissed.
void probe_guard_post(struct probe_guard *guard);
/// Returns when the probes came off, or 0 if they are still on.
uint64_t probe_guard_dismiss(struct probe_guard *guard);

#endif
