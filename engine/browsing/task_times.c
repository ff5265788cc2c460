#include "browsing/task_times.h"

/// What a task does after an event, or ACTIVITY_COUNT.
static enum activity activity_after(enum ascope_event_kind kind)
{
    return kind == ASCOPE_EVENT_RUN      ? ACTIVITY_BUSY
           : kind == ASCOPE_EVENT_PARK   ? ACTIVITY_IDLE
           : kind == ASCOPE_EVENT_FINISH ? ACTIVITY_COUNT
                                         : ACTIVITY_SCHEDULED;
}

/// Each thread's ring forgets at its own pace, so events between two that are known may be lost.
static bool can_follow(const struct ascope_event *event, const struct ascope_event *next)
{
    enum activity activity = activity_after(event->kind);
    if (activity == ACTIVITY_BUSY)
        return next->kind != ASCOPE_EVENT_RUN && next->kind != ASCOPE_EVENT_WAKE &&
               next->thread == event->thread;
    return next->kind == ASCOPE_EVENT_RUN ||
           (activity != ACTIVITY_COUNT && next->kind == ASCOPE_EVENT_WAKE) ||
           (activity == ACTIVITY_IDLE && next->kind == ASCOPE_EVENT_YIELD);
}

struct task_times task_times(const struct ascope_task *task)
{
    static const enum ascope_task_state states[] = {[ACTIVITY_BUSY] = ASCOPE_TASK_RUNNING,
                                                    [ACTIVITY_SCHEDULED] = ASCOPE_TASK_READY,
                                                    [ACTIVITY_IDLE] = ASCOPE_TASK_WAITING,
                                                    [ACTIVITY_COUNT] = ASCOPE_TASK_FINISHED};
    const struct ascope_task_details *details = task->details;
    if (!details || !details->history_count)
        return (struct task_times){{-1, -1, -1}};
    struct task_times times = {0};
    bool is_known = false;
    // From now backwards, for as long as the events form an unbroken chain.
    for (uint32_t i = 0; i < details->history_count; i++) {
        const struct ascope_event *event = &details->history[i];
        enum activity activity = activity_after(event->kind);
        if (i && !can_follow(event, event - 1))
            break;
        if (activity == ACTIVITY_COUNT || (!i && states[activity] != task->state))
            continue;
        // The mask keeps the sum of damaged ages from overflowing.
        times.ns[activity] +=
            (int64_t)(event->age_ns - (i ? event[-1].age_ns : 0)) & INT64_MAX >> 8;
        is_known = true;
    }
    return is_known ? times : (struct task_times){{-1, -1, -1}};
}
