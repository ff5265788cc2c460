#include "turn.h"
#include "wait_list.h"

#include <awaitscope/executor/event.h>

void ascope_event_set(struct ascope_event *event)
{
    HOLD(&event->latch);
    event->is_set = true;
    waiters_wake_all(&event->waiters);
}

void ascope_event_reset(struct ascope_event *event)
{
    HOLD(&event->latch);
    event->is_set = false;
}

static void pass_notice(struct ascope_event *event)
{
    if (event->waiters.first)
        ((struct ascope_event_wait *)waiters_wake_first(&event->waiters))->has_notice = true;
    else
        event->has_notice = true;
}

void ascope_event_notify_one(struct ascope_event *event)
{
    HOLD(&event->latch);
    pass_notice(event);
}

void ascope_event_notify_all(struct ascope_event *event)
{
    HOLD(&event->latch);
    waiters_wake_all(&event->waiters);
}

bool ascope_event_wait_poll(struct ascope_event_wait *wait, struct ascope_run *run)
{
    if (!turn_spend(run))
        return false;
    struct ascope_event *event = wait->event;
    HOLD(&event->latch);
    if (!wait->waiter.job) {
        if (event->is_set)
            return true;
        if (event->has_notice) {
            event->has_notice = false;
            return true;
        }
        wait->waiter.job = run->job;
        waiters_append(&event->waiters, &wait->waiter);
    } else if (!wait->waiter.next) {
        wait->waiter.job = NULL;
        return true;
    }
    ascope_run_wait_for(run, ASCOPE_WAIT_EVENT, (uintptr_t)event);
    return false;
}

void ascope_event_wait_cancel(struct ascope_event_wait *wait)
{
    if (!wait->waiter.job)
        return;
    HOLD(&wait->event->latch);
    waiters_remove(&wait->event->waiters, &wait->waiter);
    wait->waiter.job = NULL;
    if (wait->has_notice)
        pass_notice(wait->event);
}
