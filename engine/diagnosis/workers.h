/// Threads as the workers of an executor that nothing names.
#ifndef ENGINE_DIAGNOSIS_WORKERS_H
#define ENGINE_DIAGNOSIS_WORKERS_H

#include <awaitscope/snapshot.h>

/// How many of a thread's innermost frames are its task's, from its outermost coroutine on. 0 if it
/// runs no coroutine.
uint32_t worker_task_depth(const struct ascope_snapshot *snapshot,
                           const struct ascope_thread *thread);

/// Whether another thread might run the tasks that a worker runs.
bool may_share_work(const struct ascope_snapshot *snapshot, const struct ascope_thread *worker,
                    const struct ascope_thread *other);

#endif
