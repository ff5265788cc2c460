/// A mutex, a read-write lock and a semaphore are all a number of permits with a fair queue. While
/// anybody waits, the state changes only under the latch, and permits go straight to the waiters.
#include "channel_ends.h"
#include "failure.h"
#include "turn.h"
#include "wait_list.h"

#include <awaitscope/executor/locks.h>

enum { HAS_WAITERS = 1, PERMIT = 2 };
#define ALL_READERS (INT64_C(1) << 48)

static int64_t permits_in(const struct ascope_guard *share)
{
    return share->kind == ASCOPE_WAIT_WRITE_LOCK ? ALL_READERS : share->amount;
}

static int64_t limit_of(const struct ascope_guard *share)
{
    if (share->kind == ASCOPE_WAIT_SEMAPHORE)
        return ((const struct ascope_semaphore *)share->object)->initial;
    return share->kind == ASCOPE_WAIT_MUTEX ? 1 : ALL_READERS;
}

static bool fits(int64_t state, const struct ascope_guard *share)
{
    return (state & ~HAS_WAITERS) + permits_in(share) * PERMIT <= limit_of(share) * PERMIT;
}

/// With `will_wait`, which needs the latch, a failure marks the lock as having waiters.
static inline bool take_permits(const struct ascope_guard *share, bool will_wait)
{
    struct ascope_permits *permits = share->object;
    int64_t state = PEEK(&permits->state);
    while (!(state & HAS_WAITERS)) {
        bool is_free = fits(state, share);
        if (!is_free && !will_wait)
            break;
        if (REPLACE(&permits->state, &state,
                    state + (is_free ? permits_in(share) * PERMIT : HAS_WAITERS)))
            return is_free;
    }
    return false;
}

static void record_holder(struct ascope_acquire *acquire, const struct ascope_task_record *task)
{
    struct ascope_guard *share = &acquire->wanted;
    if (acquire->guard || share->kind != ASCOPE_WAIT_SEMAPHORE)
        share->hold =
            ascope_hook_hold(task, share->kind, share->object, share->amount, acquire->site);
}

/// Gives back `count` permits and serves the queue. It needs the latch, and HAS_WAITERS set.
static void serve_waiters(struct ascope_permits *permits, int64_t count)
{
    int64_t state = (PEEK(&permits->state) & ~HAS_WAITERS) - count * PERMIT;
    struct ascope_acquire *next;
    while ((next = (struct ascope_acquire *)permits->waiters.first) && fits(state, &next->wanted)) {
        state += permits_in(&next->wanted) * PERMIT;
        // The wake comes first, or the task could be seen to wait for a lock that it holds.
        waiters_wake_first(&permits->waiters);
        record_holder(next, next->waiter.job->record);
    }
    __atomic_store_n(&permits->state, state | (next ? HAS_WAITERS : 0), __ATOMIC_RELEASE);
}

static __attribute__((noinline)) bool try_handing_over(struct ascope_permits *permits,
                                                       int64_t count)
{
    HOLD(&permits->latch);
    // With no waiter left, a lock that was freed here could be destroyed under the latch.
    if (!(PEEK(&permits->state) & HAS_WAITERS))
        return false;
    serve_waiters(permits, count);
    return true;
}

static inline void give_permits(struct ascope_permits *permits, int64_t count)
{
    for (;;) {
        int64_t state = PEEK(&permits->state);
        if (state & HAS_WAITERS ? try_handing_over(permits, count)
                                : REPLACE(&permits->state, &state, state - count * PERMIT))
            return;
    }
}

static void deliver(const struct ascope_acquire *acquire)
{
    if (acquire->guard)
        *acquire->guard = acquire->wanted;
    else if (acquire->wanted.kind == ASCOPE_WAIT_MUTEX)
        ((struct ascope_mutex *)acquire->wanted.object)->hold = acquire->wanted.hold;
    else if (acquire->wanted.kind != ASCOPE_WAIT_SEMAPHORE)
        ascope_executor_fail("a read-write lock needs a guard, by which it is released");
}

static __attribute__((noinline)) bool poll_queued(struct ascope_acquire *acquire,
                                                  struct ascope_run *run)
{
    struct ascope_permits *permits = acquire->wanted.object;
    HOLD(&permits->latch);
    if (!acquire->waiter.job) {
        if (take_permits(&acquire->wanted, true)) {
            record_holder(acquire, run->job->record);
            return true;
        }
        acquire->waiter.job = run->job;
        waiters_append(&permits->waiters, &acquire->waiter);
    } else if (!acquire->waiter.next) {
        acquire->waiter.job = NULL;
        return true;
    }
    ascope_run_wait_for(run, acquire->wanted.kind, (uintptr_t)permits);
    return false;
}

bool ascope_acquire_poll(struct ascope_acquire *acquire, struct ascope_run *run)
{
    if (!turn_spend(run))
        return false;
    if (!acquire->waiter.job && take_permits(&acquire->wanted, false))
        record_holder(acquire, run->job->record);
    else if (!poll_queued(acquire, run))
        return false;
    deliver(acquire);
    return true;
}

/// Says whether it had not been granted its permits.
static bool leave_queue(struct ascope_acquire *acquire)
{
    struct ascope_permits *permits = acquire->wanted.object;
    HOLD(&permits->latch);
    acquire->waiter.job = NULL;
    if (!acquire->waiter.next)
        return false;
    waiters_remove(&permits->waiters, &acquire->waiter);
    serve_waiters(permits, 0);
    return true;
}

void ascope_acquire_cancel(struct ascope_acquire *acquire)
{
    if (acquire->waiter.job && !leave_queue(acquire))
        ascope_release(&acquire->wanted);
}

bool ascope_try(struct ascope_acquire acquire)
{
    if (!take_permits(&acquire.wanted, false))
        return false;
    record_holder(&acquire, ascope_hook_current_task());
    deliver(&acquire);
    return true;
}

void ascope_release(struct ascope_guard *guard)
{
    struct ascope_guard share = *guard;
    if (!share.object)
        return;
    *guard = (struct ascope_guard){0};
    ascope_hook_let_go(share.hold);
    if (share.kind == ASCOPE_WAIT_SEND || share.kind == ASCOPE_WAIT_RECEIVE)
        ascope_channel_let_go(share.object, share.kind);
    else
        give_permits(share.object, permits_in(&share));
}

void ascope_adopt_at(struct ascope_guard *guard, const struct ascope_place *site)
{
    if (!guard->object)
        return;
    struct ascope_hold_record *former = guard->hold;
    guard->hold = ascope_hook_hold(ascope_hook_current_task(), guard->kind, guard->object,
                                   guard->amount, site);
    ascope_hook_let_go(former);
}

void ascope_mutex_unlock(struct ascope_mutex *mutex)
{
    if (PEEK(&mutex->permits.state) < PERMIT)
        ascope_executor_fail("a mutex was unlocked that is not locked");
    ascope_hook_let_go(mutex->hold);
    mutex->hold = NULL;
    give_permits(&mutex->permits, 1);
}

void ascope_semaphore_post(struct ascope_semaphore *semaphore, uint32_t amount)
{
    give_permits(&semaphore->permits, amount);
}
