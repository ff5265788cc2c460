/// Waiting for tasks to end. A joiner counts them down, and is woken once, by the last.
#include "failure.h"
#include "turn.h"

#include <errno.h>

static void watch(struct ascope_job *job, struct ascope_joiner *joiner)
{
    HOLD(&job->latch);
    if (job_state(job) & JOB_FINISHED || job->joiner == joiner)
        return;
    if (job->joiner)
        ascope_executor_fail("a task is awaited twice at once; let an event tell of its end");
    job->joiner = joiner;
    ADD(&joiner->unfinished, 1);
}

/// Once it has had each latch, no task that has ended is still waking the joiner.
static void stop_watching(struct ascope_joiner *joiner, struct ascope_job *const *jobs,
                          size_t count)
{
    if (!joiner->job)
        return;
    for (size_t i = 0; i < count; i++) {
        if (!jobs[i])
            continue;
        HOLD(&jobs[i]->latch);
        if (jobs[i]->joiner == joiner)
            jobs[i]->joiner = NULL;
    }
    joiner->job = NULL;
}

static bool poll_jobs(struct ascope_joiner *joiner, struct ascope_job *const *jobs, size_t count,
                      struct ascope_run *run)
{
    if (!joiner->job) {
        // Counting itself, so that no task takes itself for the last before all are watched.
        *joiner = (struct ascope_joiner){.job = run->job, .unfinished = 1};
        for (size_t i = 0; i < count; i++) {
            if (jobs[i])
                watch(jobs[i], joiner);
        }
        ADD(&joiner->unfinished, -1);
    }
    struct turn *turn = turn_of(run);
    size_t earlier_waits = turn->wait_count;
    for (size_t i = 0; i < count; i++) {
        if (!ascope_is_finished(jobs[i]))
            ascope_run_wait_for(run, ASCOPE_WAIT_TASK, ascope_hook_task_id(jobs[i]->record));
    }
    if (turn->wait_count > earlier_waits) {
        turn_wait_for_all_since(turn, earlier_waits);
        return false;
    }
    stop_watching(joiner, jobs, count);
    return true;
}

bool ascope_join_poll(struct ascope_join *join, struct ascope_run *run)
{
    struct ascope_job *job = *join->job;
    if (!job) {
        join->result = -EINVAL;
        return true;
    }
    ascope_calls_check_result(job->type, join->size);
    if (!poll_jobs(&join->joiner, join->job, 1, run))
        return false;
    join->result = ascope_job_copy_result(job, join->destination) ? 0 : -ECANCELED;
    ascope_detach(join->job);
    return true;
}

void ascope_join_cancel(struct ascope_join *join)
{
    stop_watching(&join->joiner, join->job, 1);
}

bool ascope_wait_all_poll(struct ascope_wait_all *wait, struct ascope_run *run)
{
    return poll_jobs(&wait->joiner, wait->jobs, wait->count, run);
}

void ascope_wait_all_cancel(struct ascope_wait_all *wait)
{
    stop_watching(&wait->joiner, wait->jobs, wait->count);
}
