/// Rings of waiting operations, each of which starts with its `struct ascope_waiter`.
///
/// A waiter is woken under its object's latch, and its operation takes that latch before it ends.
/// That keeps the task and its frame alive for the waker, with no count of references.
#ifndef EXECUTOR_WAIT_LIST_H
#define EXECUTOR_WAIT_LIST_H

#include "job.h"

static inline void waiters_append(struct ascope_waiters *list, struct ascope_waiter *waiter)
{
    struct ascope_waiter *first = list->first;
    if (!first) {
        list->first = waiter->next = waiter->previous = waiter;
        return;
    }
    waiter->next = first;
    waiter->previous = first->previous;
    first->previous->next = waiter;
    first->previous = waiter;
}

/// Does nothing to one that is on no list.
static inline void waiters_remove(struct ascope_waiters *list, struct ascope_waiter *waiter)
{
    if (!waiter->next)
        return;
    waiter->next->previous = waiter->previous;
    waiter->previous->next = waiter->next;
    if (list->first == waiter)
        list->first = waiter->next == waiter ? NULL : waiter->next;
    waiter->next = NULL;
}

/// Gives the operation that it took off the list.
static inline void *waiters_wake_first(struct ascope_waiters *list)
{
    struct ascope_waiter *waiter = list->first;
    waiters_remove(list, waiter);
    ascope_job_wake(waiter->job);
    return waiter;
}

static inline void waiters_wake_all(struct ascope_waiters *list)
{
    while (list->first)
        waiters_wake_first(list);
}

#endif
