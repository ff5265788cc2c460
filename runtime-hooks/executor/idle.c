/// How workers rest and are roused, without a lost wake.
///
/// A worker counts itself as resting and no longer searching, and then looks at each queue under
/// its latch. One that queues a task reads those counts after its own latch. So either the first
/// sees the task, or the second sees that it must rouse somebody.
#include "descriptors.h"
#include "failure.h"
#include "scheduler.h"

#include <errno.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>

enum { EVENTS_A_WAIT = 128 };

bool ascope_idle_sees_work(struct ascope_executor *executor)
{
    for (unsigned i = 0; i < executor->worker_count; i++) {
        struct run_queue *queue = &executor->workers[i].queue;
        HOLD(&queue->latch);
        if (queue->first)
            return true;
    }
    return executor->inbox.first;
}

void ascope_idle_rouse(struct ascope_executor *executor)
{
    if (PEEK(&executor->searching))
        return;
    if (executor->sleepers > executor->tickets) {
        executor->tickets++;
        ADD(&executor->searching, 1);
        pthread_cond_signal(&executor->roused);
    } else if (executor->has_poller && !executor->was_rung) {
        executor->was_rung = true;
        ADD(&executor->searching, 1);
        eventfd_write(executor->doorbell, 1);
    }
}

void ascope_idle_stop(struct ascope_executor *executor)
{
    pthread_mutex_lock(&executor->lock);
    POKE(&executor->is_stopping, true);
    pthread_cond_broadcast(&executor->roused);
    eventfd_write(executor->doorbell, 1);
    pthread_mutex_unlock(&executor->lock);
}

static int wait_for_events(const struct ascope_executor *executor, struct epoll_event *events,
                           int timeout)
{
    int count = epoll_wait(executor->epoll, events, EVENTS_A_WAIT, timeout);
    if (count < 0 && errno != EINTR)
        ascope_executor_fail("cannot wait for events: %s; was its descriptor %d closed?",
                             strerror(errno), executor->epoll);
    return count;
}

static void dispatch(struct ascope_executor *executor, const struct epoll_event *events, int count)
{
    for (int i = 0; i < count; i++) {
        if (events[i].data.fd >= 0)
            ascope_descriptor_dispatch(executor, events[i].data.fd, events[i].events);
    }
}

void ascope_idle_glance(struct ascope_executor *executor)
{
    struct epoll_event events[EVENTS_A_WAIT];
    dispatch(executor, events, wait_for_events(executor, events, 0));
}

/// This and the next are called and return with the executor's lock held.
static int rest_as_poller(struct worker *worker, struct epoll_event *events)
{
    struct ascope_executor *executor = worker->executor;
    executor->has_poller = true;
    pthread_mutex_unlock(&executor->lock);

    ascope_timers_watch(&executor->timers, true);
    int count = wait_for_events(executor, events, -1);
    ascope_timers_watch(&executor->timers, false);

    pthread_mutex_lock(&executor->lock);
    executor->has_poller = false;
    // A forked child can ring too, unknown to this process.
    bool is_ringing = executor->was_rung;
    for (int i = 0; i < count; i++)
        is_ringing |= events[i].data.fd == DOORBELL_EVENT;
    if (is_ringing)
        eventfd_read(executor->doorbell, &(eventfd_t){0});
    worker->is_searching = executor->was_rung;
    executor->was_rung = false;
    return count;
}

static void rest_as_sleeper(struct worker *worker)
{
    struct ascope_executor *executor = worker->executor;
    executor->sleepers++;
    while (!executor->tickets && !executor->is_stopping)
        pthread_cond_wait(&executor->roused, &executor->lock);
    executor->sleepers--;
    if (executor->tickets) {
        executor->tickets--;
        worker->is_searching = true;
    }
}

void ascope_idle_rest(struct worker *worker)
{
    struct ascope_executor *executor = worker->executor;
    struct epoll_event events[EVENTS_A_WAIT];
    int count = 0;

    pthread_mutex_lock(&executor->lock);
    POKE(&executor->resting, executor->resting + 1);
    if (worker->is_searching) {
        worker->is_searching = false;
        ADD(&executor->searching, -1);
    }
    if (!executor->is_stopping && !ascope_idle_sees_work(executor)) {
        if (executor->has_poller)
            rest_as_sleeper(worker);
        else
            count = rest_as_poller(worker, events);
    }
    POKE(&executor->resting, executor->resting - 1);
    pthread_mutex_unlock(&executor->lock);

    dispatch(executor, events, count);
    ascope_timers_expire(&executor->timers);
}
