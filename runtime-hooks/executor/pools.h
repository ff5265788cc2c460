/// Memory for tasks. That of frames is declared in coroutine.h.
#ifndef EXECUTOR_POOLS_H
#define EXECUTOR_POOLS_H

#include "job.h"

#pragma GCC visibility push(hidden)
/// Its `executor` is NULL and its latch open, as they must be when it is given back.
struct ascope_job *ascope_pool_take(void);
void ascope_pool_give(struct ascope_job *job);

/// Cancels every unfinished task of an executor that no other thread runs, and counts them. Finding
/// them here saves each task a place on a list, and each spawn and finish a lock.
size_t ascope_pool_cancel_tasks_of(const struct ascope_executor *executor);
#pragma GCC visibility pop

#endif
