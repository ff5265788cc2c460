#include "job.h"

#include "pools.h"
#include "scheduler.h"

#include <string.h>

/// How much native stack calls may use before they go through the trampoline.
enum { NATIVE_CALL_BYTES = 16 << 10 };

struct ascope_job *ascope_job_start(struct ascope_executor *executor, struct ascope_call call,
                                    const struct ascope_place *site, uint32_t state)
{
    if (!executor)
        executor = ascope_current_executor();
    struct ascope_job *job = ascope_pool_take();
    job->state = state | JOB_SCHEDULED;
    POKE(&job->executor, executor);
    job->type = call.type;
    job->frame = call.frame;
    job->innermost = NULL;
    job->joiner = NULL;
    job->record = ascope_hook_spawn(call.frame, call.type, site);
    ascope_schedule(executor, job);
    return job;
}

struct ascope_job *ascope_spawn(struct ascope_executor *executor, struct ascope_call call,
                                const struct ascope_place *site)
{
    return ascope_job_start(executor, call, site, 2 * JOB_REFERENCE);
}

void ascope_spawn_detached(struct ascope_executor *executor, struct ascope_call call,
                           const struct ascope_place *site)
{
    ascope_job_start(executor, call, site, JOB_REFERENCE);
}

static void job_free(struct ascope_job *job)
{
    ascope_hook_release(job->record);
    ascope_frame_free(job->type, job->frame);
    job->record = NULL;
    job->frame = NULL;
    ascope_pool_give(job);
}

static bool has_one_reference(const struct ascope_job *job)
{
    return job_state(job) < 2 * JOB_REFERENCE;
}

void ascope_job_release(struct ascope_job *job)
{
    if (has_one_reference(job) || ADD(&job->state, -JOB_REFERENCE) < JOB_REFERENCE)
        job_free(job);
}

static inline void wake_with(struct ascope_job *job, uint32_t flags)
{
    ascope_hook_wake(job->record);
    uint32_t state = PEEK(&job->state);
    while (!REPLACE(&job->state, &state,
                    state | flags | (state & JOB_SCHEDULED ? JOB_NOTIFIED : JOB_SCHEDULED)))
        continue;
    if (!(state & JOB_SCHEDULED))
        ascope_schedule(job->executor, job);
}

void ascope_job_wake(struct ascope_job *job)
{
    wake_with(job, 0);
}

void ascope_cancel(struct ascope_job *job)
{
    if (job)
        wake_with(job, JOB_CANCELLED);
}

static void report_park(const struct turn *turn, struct ascope_task_record *record)
{
    // A task that has never had a waker, or whose wakers are all gone, can only be cancelled.
    const struct ascope_job *job = turn->run.job;
    if (turn->wait_count == 0 && (!(job_state(job) & JOB_HAS_MADE_WAKER) || has_one_reference(job)))
        ascope_hook_park(record, ASCOPE_WAIT_NOTHING, 0);
    else if (turn->wait_count == 0 || turn->wait_count > turn->wait_capacity)
        ascope_hook_park(record, ASCOPE_WAIT_UNKNOWN, 0);
    else if (turn->wait_count == 1)
        ascope_hook_park(record, turn->waits->kind, turn->waits->value);
    else if (turn_waits_for_all_since(turn, 0))
        ascope_hook_park_all(record, turn->waits, turn->wait_count);
    else
        ascope_hook_park_any(record, turn->waits, turn->wait_count);
}

/// Fails if the task was woken during its run.
static bool try_park(struct ascope_job *job, const struct turn *turn)
{
    if (PEEK(&job->state) & JOB_NOTIFIED)
        return false;
    report_park(turn, job->record);
    uint32_t state = PEEK(&job->state);
    while (!(state & JOB_NOTIFIED)) {
        if (REPLACE(&job->state, &state, state & ~JOB_SCHEDULED))
            return true;
    }
    return false;
}

static uint32_t announce_end(struct ascope_job *job, uint32_t outcome)
{
    HOLD(&job->latch);
    uint32_t state = ADD(&job->state, outcome);
    if (job->joiner && ADD(&job->joiner->unfinished, -1) == 0)
        ascope_job_wake(job->joiner->job);
    return state;
}

static void finish(struct ascope_job *job, uint32_t outcome)
{
    struct ascope_executor *executor = job->executor;
    POKE(&job->executor, NULL);
    if (has_one_reference(job)) {
        job_free(job);
        return;
    }
    ascope_hook_finish(job->record);
    uint32_t state = announce_end(job, outcome);
    ascope_job_release(job);
    if (state & JOB_BLOCKS_THREAD) {
        pthread_mutex_lock(&executor->lock);
        pthread_cond_broadcast(&executor->caller_may_go);
        pthread_mutex_unlock(&executor->lock);
    }
}

void ascope_job_run(struct ascope_job *job, struct worker *worker)
{
    uint32_t state = job_state(job);
    if (state & JOB_NOTIFIED)
        state = ADD(&job->state, -JOB_NOTIFIED);
    ascope_hook_run(job->record);

    struct turn *turn = &worker->turn;
    turn->run.job = job;
    turn->run.wants_turn = false;
    turn->run.stack_floor = (uintptr_t)__builtin_frame_address(0) - NATIVE_CALL_BYTES;
    turn->resumed = NULL;
    turn->budget = TURN_BUDGET;
    turn->wait_count = turn->all_of_end = 0;

    if (state & JOB_CANCELLED || worker->executor->is_closing) {
        ascope_calls_cancel(job->type, job->frame, &job->innermost);
        finish(job, JOB_FINISHED);
    } else if (ascope_calls_resume(turn, job->type, job->frame, NULL, &job->innermost)) {
        finish(job, JOB_FINISHED | JOB_RETURNED);
    } else if (turn->run.wants_turn || !try_park(job, turn)) {
        ascope_worker_requeue(worker, job);
    }
}

bool ascope_job_copy_result(const struct ascope_job *job, void *result)
{
    if (!(job_state(job) & JOB_RETURNED))
        return false;
    if (result)
        memcpy(result, (char *)job->frame + job->type->result_offset, job->type->result_size);
    return true;
}

bool ascope_is_finished(const struct ascope_job *job)
{
    return !job || job_state(job) & JOB_FINISHED;
}

void ascope_detach(struct ascope_job **job)
{
    struct ascope_job *released = *job;
    *job = NULL;
    if (released)
        ascope_job_release(released);
}

void ascope_cancel_and_detach(struct ascope_job **job)
{
    ascope_cancel(*job);
    ascope_detach(job);
}

struct ascope_waker *ascope_waker_create(struct ascope_run *run)
{
    ADD(&run->job->state, JOB_REFERENCE | (~job_state(run->job) & JOB_HAS_MADE_WAKER));
    return (struct ascope_waker *)run->job;
}

void ascope_waker_wake(struct ascope_waker *waker)
{
    ascope_job_wake((struct ascope_job *)waker);
}

void ascope_waker_release(struct ascope_waker *waker)
{
    if (waker)
        ascope_job_release((struct ascope_job *)waker);
}

void ascope_set_name(const char *name)
{
    ascope_hook_set_name(ascope_hook_current_task(), name);
}

void ascope_set_context(const char *key, const char *value)
{
    ascope_hook_set_context(ascope_hook_current_task(), key, value);
}
