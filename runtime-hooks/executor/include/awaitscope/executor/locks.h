/// Locks that suspend a task and not its thread. They serve waiters in order of arrival, work
/// across executors, and need no destruction. A mutex or read-write lock starts as all zeros.
#ifndef AWAITSCOPE_EXECUTOR_LOCKS_H
#define AWAITSCOPE_EXECUTOR_LOCKS_H

#include <awaitscope/executor/waiters.h>

/// A share of a read-write lock, a semaphore or a channel. All zeros holds nothing.
struct ascope_guard {
    void *object;
    struct ascope_hold_record *hold;
    uint32_t amount;
    enum ascope_wait_kind kind;
};

/// Gives back what the guard holds, if anything, and empties it. It suits a `cleanup` attribute.
void ascope_release(struct ascope_guard *guard);

/// Records the running task as the holder of a guard that another has passed to it.
void ascope_adopt_at(struct ascope_guard *guard, const struct ascope_place *site);
#define ascope_adopt(guard) ascope_adopt_at(guard, ASCOPE_HERE)

/// Takes any of the three. If it is cancelled, what it had been granted goes to the next in line.
struct ascope_acquire {
    struct ascope_waiter waiter;
    struct ascope_guard wanted;
    struct ascope_guard *guard;
    const struct ascope_place *site;
};
bool ascope_acquire_poll(struct ascope_acquire *acquire, struct ascope_run *run);
void ascope_acquire_cancel(struct ascope_acquire *acquire);
ASCOPE_VOID_OPERATION(ascope_acquire)

/// Completes an acquire only if that needs no wait: `ascope_try(ascope_mutex_lock(&mutex))`.
bool ascope_try(struct ascope_acquire acquire);

static inline struct ascope_acquire ascope_acquire_at(void *object, enum ascope_wait_kind kind,
                                                      uint32_t amount, struct ascope_guard *guard,
                                                      const struct ascope_place *site)
{
    return (struct ascope_acquire){{NULL, NULL, NULL}, {object, NULL, amount, kind}, guard, site};
}

struct ascope_mutex {
    struct ascope_permits permits;
    struct ascope_hold_record *hold;
};

static inline struct ascope_acquire ascope_mutex_lock_at(struct ascope_mutex *mutex,
                                                         struct ascope_guard *guard,
                                                         const struct ascope_place *site)
{
    return ascope_acquire_at(mutex, ASCOPE_WAIT_MUTEX, 1, guard, site);
}
#define ascope_mutex_lock(mutex) ascope_mutex_lock_at(mutex, NULL, ASCOPE_HERE)
void ascope_mutex_unlock(struct ascope_mutex *mutex);

/// The same, to be ended by ascope_release(): for a task that may be cancelled while it holds it.
#define ascope_mutex_guard(mutex, guard) ascope_mutex_lock_at(mutex, guard, ASCOPE_HERE)

/// A reader that comes after a waiting writer waits too.
struct ascope_rwlock {
    struct ascope_permits permits;
};

static inline struct ascope_acquire ascope_rwlock_lock_at(struct ascope_rwlock *lock,
                                                          enum ascope_wait_kind kind,
                                                          struct ascope_guard *guard,
                                                          const struct ascope_place *site)
{
    return ascope_acquire_at(lock, kind, 1, guard, site);
}
#define ascope_read_lock(lock, guard)                                                              \
    ascope_rwlock_lock_at(lock, ASCOPE_WAIT_READ_LOCK, guard, ASCOPE_HERE)
#define ascope_write_lock(lock, guard)                                                             \
    ascope_rwlock_lock_at(lock, ASCOPE_WAIT_WRITE_LOCK, guard, ASCOPE_HERE)

/// Starts as `{.initial = N}`, with N permits.
struct ascope_semaphore {
    struct ascope_permits permits;
    uint32_t initial;
};

/// With a NULL guard the permits are used up, and nobody is recorded as their holder.
static inline struct ascope_acquire ascope_semaphore_acquire_at(struct ascope_semaphore *semaphore,
                                                                uint32_t amount,
                                                                struct ascope_guard *guard,
                                                                const struct ascope_place *site)
{
    return ascope_acquire_at(semaphore, ASCOPE_WAIT_SEMAPHORE, amount, guard, site);
}
#define ascope_semaphore_acquire(semaphore, amount, guard)                                         \
    ascope_semaphore_acquire_at(semaphore, amount, guard, ASCOPE_HERE)

/// Adds new permits.
void ascope_semaphore_post(struct ascope_semaphore *semaphore, uint32_t amount);

#endif
