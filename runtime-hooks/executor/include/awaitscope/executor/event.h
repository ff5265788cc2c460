/// Waiting for word from another task or thread. An event starts as all zeros.
#ifndef AWAITSCOPE_EXECUTOR_EVENT_H
#define AWAITSCOPE_EXECUTOR_EVENT_H

#include <awaitscope/executor/waiters.h>

struct ascope_event {
    struct ascope_waiters waiters;
    struct ascope_latch latch;
    bool is_set;
    bool has_notice;
};

/// Lets all waiters through, and all that come until the event is reset.
void ascope_event_set(struct ascope_event *event);
void ascope_event_reset(struct ascope_event *event);

/// Lets the first waiter through, or else the next to come. Unclaimed notices do not add up.
void ascope_event_notify_one(struct ascope_event *event);

/// Lets through those that wait now.
void ascope_event_notify_all(struct ascope_event *event);

/// If it is cancelled, a notice that was meant for it alone goes to the next in line.
struct ascope_event_wait {
    struct ascope_waiter waiter;
    struct ascope_event *event;
    bool has_notice;
};
bool ascope_event_wait_poll(struct ascope_event_wait *wait, struct ascope_run *run);
void ascope_event_wait_cancel(struct ascope_event_wait *wait);
ASCOPE_VOID_OPERATION(ascope_event_wait)

static inline struct ascope_event_wait ascope_event_wait(struct ascope_event *event)
{
    return (struct ascope_event_wait){{NULL, NULL, NULL}, event, false};
}

#endif
