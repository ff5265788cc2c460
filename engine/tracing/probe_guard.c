#include "tracing/probe_guard.h"

#include "base/clock.h"

/// What a hit is taken to cost the target, with a single step; and each step of a walk.
#define HIT_COST (3 * MICROSECOND)
#define STEP_COST 40

#define ROUND (2 * MILLISECOND)

uint64_t probe_cost(struct ascope_probe_counts counts)
{
    return counts.hits * HIT_COST + counts.steps * STEP_COST;
}

static void cut_off(struct probe_guard *guard)
{
    guard->cut_off = clock_now();
    guard->operations->detach(guard->probes);
}

static void *keep_watch(void *context)
{
    struct probe_guard *guard = context;
    for (uint64_t start = clock_now(), now = start;; now = clock_now()) {
        if ((double)probe_cost(guard->operations->count(guard->probes)) >
            guard->limit + guard->share * (double)(now - start)) {
            cut_off(guard);
            return NULL;
        }
        struct timespec next = {(time_t)((now + ROUND) / SECOND), (long)((now + ROUND) % SECOND)};
        if (!sem_clockwait(&guard->dismissal, CLOCK_MONOTONIC, &next))
            return NULL;
    }
}

void probe_guard_post(struct probe_guard *guard)
{
    sem_init(&guard->dismissal, 0, 0);
    guard->is_posted = !pthread_create(&guard->thread, NULL, keep_watch, guard);
    if (!guard->is_posted)
        cut_off(guard);
}

uint64_t probe_guard_dismiss(struct probe_guard *guard)
{
    sem_post(&guard->dismissal);
    if (guard->is_posted)
        pthread_join(guard->thread, NULL);
    sem_destroy(&guard->dismissal);
    return guard->cut_off;
}
