/// An executor's sleeping tasks, as a heap with four children to a node.
#ifndef EXECUTOR_TIMERS_H
#define EXECUTOR_TIMERS_H

#include <awaitscope/executor/sleep.h>
#include <awaitscope/executor/waiters.h>

struct timers {
    struct ascope_latch latch;
    int alarm; ///< a timerfd, which is kept up to date only while a worker waits for it
    bool is_watched;
    uint64_t alarm_ns;
    uint64_t earliest_ns; ///< may be read without the latch
    struct timer_entry {
        uint64_t deadline_ns;
        struct ascope_sleep *timer;
    } * heap;
    size_t count;
    size_t capacity;
};

#pragma GCC visibility push(hidden)
/// On failure it sets errno, and still needs ascope_timers_deinit().
bool ascope_timers_init(struct timers *timers);
void ascope_timers_deinit(struct timers *timers);

/// Wakes the tasks whose time has come.
void ascope_timers_expire(struct timers *timers);

/// Says that a worker begins or ends waiting for the alarm.
void ascope_timers_watch(struct timers *timers, bool is_watched);
#pragma GCC visibility pop

#endif
