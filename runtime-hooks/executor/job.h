/// A task, from its spawn to the last reference.
#ifndef EXECUTOR_JOB_H
#define EXECUTOR_JOB_H

#include "latch.h"

#include <awaitscope/executor/tasks.h>

enum {
    /// Queued, running or finished. Whoever sets it has the task to itself, and must queue it.
    JOB_SCHEDULED = 1,
    JOB_NOTIFIED = 2,  ///< woken while scheduled
    JOB_CANCELLED = 4, ///< asked to end
    JOB_FINISHED = 8,
    JOB_RETURNED = 16,
    JOB_BLOCKS_THREAD = 32, ///< ascope_block_on() waits for it
    JOB_HAS_MADE_WAKER = 64,
    JOB_REFERENCE = 128, ///< the rest counts: the executor until it ends, a handle, wakers
};

/// One cache line.
struct ascope_job {
    struct ascope_task_record *record; ///< first, where gdb finds it without our DWARF
    uint32_t state;
    struct ascope_latch latch;        ///< for `joiner`, and for becoming finished
    struct ascope_job *next;          ///< in a queue, or in the pool
    struct ascope_executor *executor; ///< NULL once finished
    const struct ascope_coroutine *type;
    void *frame;
    struct ascope_call *innermost;
    struct ascope_joiner *joiner;
};

struct worker;

#pragma GCC visibility push(hidden)
/// `state` has its first flags and references.
struct ascope_job *ascope_job_start(struct ascope_executor *executor, struct ascope_call call,
                                    const struct ascope_place *site, uint32_t state);
void ascope_job_wake(struct ascope_job *job);
void ascope_job_release(struct ascope_job *job);

/// Resumes or cancels a task that was taken from a queue, and then parks, queues or finishes it.
void ascope_job_run(struct ascope_job *job, struct worker *worker);

/// Copies the result, if the finished task has one, and says whether it has.
bool ascope_job_copy_result(const struct ascope_job *job, void *result);
#pragma GCC visibility pop

static inline uint32_t job_state(const struct ascope_job *job)
{
    return __atomic_load_n(&job->state, __ATOMIC_ACQUIRE);
}

#endif
