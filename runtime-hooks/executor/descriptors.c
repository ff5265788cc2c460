/// Each wait arms its descriptor anew, for one event. That costs a system call, but leaves nothing
/// that goes stale when a program calls close() and the number is used again.
///
/// A waiter stays listed until it has run, so that it learns of a close after its wake too.
#include "descriptors.h"

#include "scheduler.h"
#include "wait_list.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <unistd.h>

enum { STRIPES = 64 };

struct descriptor_waiters {
    struct ascope_waiters by_direction[2];
};

static const uint32_t events_by_direction[2] = {EPOLLIN, EPOLLOUT};

static struct stripe {
    _Alignas(64) struct ascope_latch latch;
    struct descriptor_waiters *entries;
    size_t count;
} stripes[STRIPES];

static struct stripe *stripe_of(int descriptor)
{
    return &stripes[(unsigned)descriptor % STRIPES];
}

static struct descriptor_waiters *find_waiters(int descriptor)
{
    const struct stripe *stripe = stripe_of(descriptor);
    size_t index = (unsigned)descriptor / STRIPES;
    return index < stripe->count ? &stripe->entries[index] : NULL;
}

static struct descriptor_waiters *make_waiters(int descriptor)
{
    struct stripe *stripe = stripe_of(descriptor);
    size_t index = (unsigned)descriptor / STRIPES;
    if (index >= stripe->count) {
        size_t count = index * 2 + 1;
        struct descriptor_waiters *entries = reallocarray(stripe->entries, count, sizeof *entries);
        if (!entries)
            return NULL;
        memset(entries + stripe->count, 0, (count - stripe->count) * sizeof *entries);
        stripe->entries = entries;
        stripe->count = count;
    }
    return &stripe->entries[index];
}

static bool is_pending_on(const struct ascope_waiter *waiter,
                          const struct ascope_executor *executor)
{
    return !((const struct ascope_io *)waiter)->is_ready && waiter->job->executor == executor;
}

static bool has_pending(const struct ascope_waiters *list, const struct ascope_executor *executor)
{
    for (const struct ascope_waiter *waiter = list->first; waiter;) {
        waiter = waiter->previous;
        if (is_pending_on(waiter, executor))
            return true;
        if (waiter == list->first)
            break;
    }
    return false;
}

static int arm(const struct ascope_executor *executor, int descriptor,
               const struct descriptor_waiters *waiters)
{
    struct epoll_event event = {.events = EPOLLONESHOT, .data.fd = descriptor};
    for (int direction = 0; direction < 2; direction++) {
        if (has_pending(&waiters->by_direction[direction], executor))
            event.events |= events_by_direction[direction];
    }
    if (event.events == EPOLLONESHOT ||
        epoll_ctl(executor->epoll, EPOLL_CTL_MOD, descriptor, &event) == 0 ||
        (errno == ENOENT && epoll_ctl(executor->epoll, EPOLL_CTL_ADD, descriptor, &event) == 0))
        return 0;
    return -errno;
}

int ascope_descriptor_begin_wait(struct ascope_io *io, struct ascope_job *job)
{
    HOLD(&stripe_of(io->descriptor)->latch);
    struct descriptor_waiters *waiters = make_waiters(io->descriptor);
    if (!waiters)
        return -ENOMEM;
    struct ascope_waiters *list = &waiters->by_direction[io_is_output(io)];
    io->is_ready = false;
    io->waiter.job = job;
    waiters_append(list, &io->waiter);
    int error = arm(job->executor, io->descriptor, waiters);
    if (error) {
        waiters_remove(list, &io->waiter);
        io->waiter.job = NULL;
        return error;
    }
    ADD(&job->executor->descriptor_waits, 1);
    return 0;
}

bool ascope_descriptor_end_wait(struct ascope_io *io, bool is_forced)
{
    HOLD(&stripe_of(io->descriptor)->latch);
    if (!io->is_ready && !is_forced)
        return false;
    waiters_remove(&find_waiters(io->descriptor)->by_direction[io_is_output(io)], &io->waiter);
    ADD(&io->waiter.job->executor->descriptor_waits, -1);
    io->waiter.job = NULL;
    return true;
}

static void wake_pending(const struct ascope_waiters *list, const struct ascope_executor *executor)
{
    for (struct ascope_waiter *waiter = list->first; waiter;
         waiter = waiter->next == list->first ? NULL : waiter->next) {
        if (is_pending_on(waiter, executor)) {
            ((struct ascope_io *)waiter)->is_ready = true;
            ascope_job_wake(waiter->job);
        }
    }
}

void ascope_descriptor_dispatch(struct ascope_executor *executor, int descriptor, uint32_t events)
{
    HOLD(&stripe_of(descriptor)->latch);
    struct descriptor_waiters *waiters = find_waiters(descriptor);
    for (int direction = 0; direction < 2; direction++) {
        if (events & (events_by_direction[direction] | EPOLLERR | EPOLLHUP))
            wake_pending(&waiters->by_direction[direction], executor);
    }
    // Those that cannot go on waiting try again, and meet the error themselves.
    if (arm(executor, descriptor, waiters) != 0) {
        for (int direction = 0; direction < 2; direction++)
            wake_pending(&waiters->by_direction[direction], executor);
    }
}

int ascope_close(int descriptor)
{
    // Under the latch, or a wait could begin between the wakes and the close, and never end.
    HOLD(&stripe_of(descriptor)->latch);
    struct descriptor_waiters *waiters = find_waiters(descriptor);
    for (int direction = 0; waiters && direction < 2; direction++) {
        while (waiters->by_direction[direction].first) {
            struct ascope_io *io = waiters_wake_first(&waiters->by_direction[direction]);
            io->is_ready = io->is_closed = true;
        }
    }
    return close(descriptor) == 0 ? 0 : -errno;
}
