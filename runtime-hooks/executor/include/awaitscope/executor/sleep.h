/// Timers, on CLOCK_MONOTONIC.
#ifndef AWAITSCOPE_EXECUTOR_SLEEP_H
#define AWAITSCOPE_EXECUTOR_SLEEP_H

#include <awaitscope/coroutine.h>

uint64_t ascope_now_ns(void);

/// Never ends early. It does not suspend if its time has already come.
struct ascope_sleep {
    uint64_t deadline_ns;
    struct ascope_job *job;
    size_t position;
};
bool ascope_sleep_poll(struct ascope_sleep *timer, struct ascope_run *run);
void ascope_sleep_cancel(struct ascope_sleep *timer);
ASCOPE_VOID_OPERATION(ascope_sleep)

static inline struct ascope_sleep ascope_sleep_until(uint64_t deadline_ns)
{
    return (struct ascope_sleep){deadline_ns, NULL, 0};
}

/// A negative time counts as 0.
struct ascope_sleep ascope_sleep_ms(int64_t milliseconds);
struct ascope_sleep ascope_sleep_us(int64_t microseconds);

#endif
