/// Where a task is queued, and which a worker runs next.
#include "scheduler.h"

enum {
    TICKS_BETWEEN_TIMERS = 8,
    TICKS_BETWEEN_GLANCES = 64,
    INBOX_SHARE = 32,
    SEARCH_ROUNDS = 32,
    PAUSES_A_ROUND = 64,
};

__thread struct worker *ascope_this_worker;

static __attribute__((noinline)) void rouse_peer(struct ascope_executor *executor)
{
    pthread_mutex_lock(&executor->lock);
    ascope_idle_rouse(executor);
    pthread_mutex_unlock(&executor->lock);
}

static inline void ask_for_help(struct ascope_executor *executor)
{
    if (PEEK(&executor->resting) && !PEEK(&executor->searching))
        rouse_peer(executor);
}

/// Says whether the queue had other tasks.
static inline bool push_own(struct worker *worker, struct ascope_job *job)
{
    if (worker->has_peers)
        latch_take(&worker->queue.latch);
    bool had_others = worker->queue.first;
    run_queue_push(&worker->queue, job);
    if (worker->has_peers)
        latch_drop(&worker->queue.latch);
    return had_others;
}

static struct ascope_job *pop_shared(struct run_queue *queue)
{
    if (run_queue_is_empty(queue))
        return NULL;
    HOLD(&queue->latch);
    return run_queue_pop(queue);
}

static __attribute__((noinline)) void post(struct ascope_executor *executor, struct ascope_job *job)
{
    // All under the lock: once it is open, the task may end and the executor be destroyed.
    pthread_mutex_lock(&executor->lock);
    run_queue_push(&executor->inbox, job);
    ascope_idle_rouse(executor);
    pthread_mutex_unlock(&executor->lock);
}

void ascope_schedule(struct ascope_executor *executor, struct ascope_job *job)
{
    struct worker *worker = ascope_this_worker;
    if (!worker || worker->executor != executor) {
        post(executor, job);
        return;
    }
    push_own(worker, job);
    if (worker->has_peers)
        ask_for_help(executor);
}

static __attribute__((noinline)) void collect_inbox(struct worker *worker)
{
    struct ascope_executor *executor = worker->executor;
    pthread_mutex_lock(&executor->lock);
    size_t count = 0;
    for (; executor->inbox.first && (count < INBOX_SHARE || !worker->has_peers); count++)
        push_own(worker, run_queue_pop(&executor->inbox));
    if (count)
        ascope_idle_rouse(executor);
    pthread_mutex_unlock(&executor->lock);
}

static inline void check_inbox(struct worker *worker)
{
    if (!run_queue_is_empty(&worker->executor->inbox))
        collect_inbox(worker);
}

void ascope_worker_requeue(struct worker *worker, struct ascope_job *job)
{
    check_inbox(worker);
    if (push_own(worker, job) && worker->has_peers)
        ask_for_help(worker->executor);
}

/// A lone task is taken only at the second look. Most were just woken by one that is about to
/// suspend, and the two would otherwise trade messages across cores.
static struct ascope_job *steal_from(struct run_queue *queue)
{
    if (run_queue_is_empty(queue))
        return NULL;
    HOLD(&queue->latch);
    bool is_new = queue->order_at_last_look != queue->next_order;
    queue->order_at_last_look = queue->next_order;
    return is_new && queue->first == queue->last ? NULL : run_queue_pop(queue);
}

static struct ascope_job *steal(struct worker *worker)
{
    struct ascope_executor *executor = worker->executor;
    for (unsigned tried = 0; tried < executor->worker_count; tried++) {
        if (++worker->next_victim >= executor->worker_count)
            worker->next_victim = 0;
        struct worker *victim = &executor->workers[worker->next_victim];
        struct ascope_job *job = victim == worker ? NULL : steal_from(&victim->queue);
        if (job)
            return job;
    }
    return NULL;
}

static inline struct ascope_job *take_own(struct worker *worker)
{
    check_inbox(worker);
    return worker->has_peers ? pop_shared(&worker->queue) : run_queue_pop(&worker->queue);
}

/// Looking for some microseconds spares busy peers the system call that would rouse this one.
static struct ascope_job *search(struct worker *worker)
{
    if (!worker->is_searching) {
        worker->is_searching = true;
        ADD(&worker->executor->searching, 1);
    }
    for (unsigned round = 0; round < SEARCH_ROUNDS; round++) {
        struct ascope_job *job = take_own(worker);
        if (job || (job = steal(worker)))
            return job;
        for (int pause = 0; pause < PAUSES_A_ROUND; pause++)
            relax();
    }
    return NULL;
}

/// The task that was found may block. Other work, or the wait for events, then needs a peer.
static void end_search(struct worker *worker)
{
    struct ascope_executor *executor = worker->executor;
    if (worker->is_searching) {
        worker->is_searching = false;
        ADD(&executor->searching, -1);
    }
    if (!worker->has_peers)
        return;
    pthread_mutex_lock(&executor->lock);
    if (executor->resting && (!executor->has_poller || ascope_idle_sees_work(executor)))
        ascope_idle_rouse(executor);
    pthread_mutex_unlock(&executor->lock);
}

static __attribute__((noinline)) struct ascope_job *wait_for_job(struct worker *worker)
{
    struct ascope_job *job = worker->has_peers ? steal(worker) : NULL;
    if (job)
        return job;
    while (!job && !PEEK(&worker->executor->is_stopping)) {
        if (worker->has_peers && (job = search(worker)))
            break;
        ascope_idle_rest(worker);
        job = take_own(worker);
    }
    end_search(worker);
    return job;
}

/// A worker that never runs dry must still see to timers, descriptors and a blocked peer's queue.
static __attribute__((noinline)) struct ascope_job *look_around(struct worker *worker)
{
    struct ascope_executor *executor = worker->executor;
    ascope_timers_expire(&executor->timers);
    if (worker->ticks % TICKS_BETWEEN_GLANCES != 0)
        return NULL;
    if (PEEK(&executor->descriptor_waits))
        ascope_idle_glance(executor);
    struct ascope_job *job = worker->has_peers ? steal(worker) : NULL;
    if (job)
        ask_for_help(executor);
    return job;
}

void ascope_worker_serve(struct worker *worker, const struct ascope_job *awaited)
{
    ascope_this_worker = worker;
    while (awaited ? !ascope_is_finished(awaited) : !PEEK(&worker->executor->is_stopping)) {
        struct ascope_job *job = NULL;
        if (++worker->ticks % TICKS_BETWEEN_TIMERS == 0)
            job = look_around(worker);
        if (job || (job = take_own(worker)) || (job = wait_for_job(worker)))
            ascope_job_run(job, worker);
    }
    ascope_this_worker = NULL;
}

void ascope_worker_drain(struct worker *worker)
{
    struct worker *outer = ascope_this_worker;
    ascope_this_worker = worker;
    for (struct ascope_job *job; (job = take_own(worker)) || (job = steal(worker));)
        ascope_job_run(job, worker);
    ascope_this_worker = outer;
}
