/// The private parts of locks, channels, events and their operations. All zeros is their start.
#ifndef AWAITSCOPE_EXECUTOR_WAITERS_H
#define AWAITSCOPE_EXECUTOR_WAITERS_H

#include <awaitscope/coroutine.h>

struct ascope_waiter {
    struct ascope_waiter *next; ///< NULL once it is off its list
    struct ascope_waiter *previous;
    struct ascope_job *job; ///< NULL unless the operation has begun to wait, and is not over
};

/// A ring, in order of arrival.
struct ascope_waiters {
    struct ascope_waiter *first;
};

/// Keeps threads apart for a few instructions.
struct ascope_latch {
    uint32_t word;
};

struct ascope_permits {
    int64_t state; ///< twice the number taken, plus 1 if there are waiters
    struct ascope_waiters waiters;
    struct ascope_latch latch;
};

#endif
