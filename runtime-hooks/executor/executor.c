/// Making and ending executors, and blocking a thread on one.
#include "failure.h"
#include "pools.h"
#include "scheduler.h"

#include <errno.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <unistd.h>

enum { QUEUE_NAME_SIZE = 128, THREAD_NAME_SIZE = 16 };

static struct ascope_executor *default_executor;
static pthread_mutex_t default_lock = PTHREAD_MUTEX_INITIALIZER;

static bool watch_own_descriptor(const struct ascope_executor *executor, int descriptor, int mark)
{
    struct epoll_event event = {.events = EPOLLIN, .data.fd = mark};
    return epoll_ctl(executor->epoll, EPOLL_CTL_ADD, descriptor, &event) == 0;
}

static bool open_descriptors(struct ascope_executor *executor)
{
    executor->epoll = epoll_create1(EPOLL_CLOEXEC);
    executor->doorbell = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    return ascope_timers_init(&executor->timers) && executor->epoll >= 0 &&
           executor->doorbell >= 0 &&
           watch_own_descriptor(executor, executor->doorbell, DOORBELL_EVENT) &&
           watch_own_descriptor(executor, executor->timers.alarm, ALARM_EVENT);
}

static void create_queues(struct ascope_executor *executor, const char *name)
{
    char label[QUEUE_NAME_SIZE];
    snprintf(label, sizeof label, "%.100s inbox", name);
    executor->inbox.record = ascope_hook_queue_create(label);
    for (unsigned i = 0; i < executor->worker_count; i++) {
        struct worker *worker = &executor->workers[i];
        worker->executor = executor;
        worker->has_peers = executor->worker_count > 1;
        worker->next_victim = i;
        snprintf(label, sizeof label, "%.100s %u", name, i);
        worker->queue.record = ascope_hook_queue_create(worker->has_peers ? label : name);
    }
}

static void *serve_on_thread(void *worker)
{
    ascope_worker_serve(worker, NULL);
    return NULL;
}

static int start_threads(struct ascope_executor *executor, const char *name, unsigned threads)
{
    for (unsigned i = 0; i < threads; i++) {
        struct worker *worker = &executor->workers[i];
        int error = pthread_create(&worker->thread, NULL, serve_on_thread, worker);
        if (error)
            return error;
        executor->thread_count++;
        char label[THREAD_NAME_SIZE];
        snprintf(label, sizeof label, "%.10s %u", name, i % ASCOPE_MAX_THREADS);
        pthread_setname_np(worker->thread, label);
    }
    return 0;
}

struct ascope_executor *ascope_executor_create(const char *name, unsigned threads)
{
    if (threads > ASCOPE_MAX_THREADS) {
        errno = EINVAL;
        return NULL;
    }
    unsigned worker_count = threads ? threads : 1;
    size_t size = sizeof(struct ascope_executor) + worker_count * sizeof(struct worker);
    struct ascope_executor *executor = aligned_alloc(_Alignof(struct ascope_executor), size);
    if (!executor)
        return NULL;
    memset(executor, 0, size);
    executor->worker_count = worker_count;
    pthread_mutex_init(&executor->lock, NULL);
    pthread_cond_init(&executor->roused, NULL);
    pthread_cond_init(&executor->caller_may_go, NULL);
    if (!name)
        name = "executor";
    create_queues(executor, name);
    int error = open_descriptors(executor) ? start_threads(executor, name, threads) : errno;
    if (error) {
        ascope_executor_destroy(executor);
        errno = error;
        return NULL;
    }
    return executor;
}

void ascope_executor_destroy(struct ascope_executor *executor)
{
    if (!executor)
        return;
    if (ascope_this_worker && ascope_this_worker->executor == executor)
        ascope_executor_fail("a task cannot destroy its own executor; do that after block_on");
    struct ascope_executor *expected = executor;
    __atomic_compare_exchange_n(&default_executor, &expected, NULL, false, __ATOMIC_RELAXED,
                                __ATOMIC_RELAXED);
    ascope_idle_stop(executor);
    for (unsigned i = 0; i < executor->thread_count; i++)
        pthread_join(executor->workers[i].thread, NULL);

    executor->is_closing = true;
    // It takes another round if some thread has woken a task, and has yet to queue it.
    while (ascope_pool_cancel_tasks_of(executor)) {
        ascope_worker_drain(executor->workers);
        sched_yield();
    }

    for (unsigned i = 0; i < executor->worker_count; i++) {
        ascope_hook_queue_destroy(executor->workers[i].queue.record);
        free(executor->workers[i].turn.waits);
    }
    ascope_hook_queue_destroy(executor->inbox.record);
    ascope_timers_deinit(&executor->timers);
    close(executor->doorbell);
    close(executor->epoll);
    pthread_cond_destroy(&executor->caller_may_go);
    pthread_cond_destroy(&executor->roused);
    pthread_mutex_destroy(&executor->lock);
    free(executor);
}

/// A child has none of the threads, and would take events that are meant for its parent.
static void forget_default_executor(void)
{
    default_executor = NULL;
    pthread_mutex_init(&default_lock, NULL);
}

static void prepare_for_fork(void)
{
    if (pthread_atfork(NULL, NULL, forget_default_executor) != 0)
        ascope_executor_fail("out of memory for the default executor");
}

int ascope_use_threads(unsigned threads)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, prepare_for_fork);
    pthread_mutex_lock(&default_lock);
    int result = -EBUSY;
    if (!PEEK(&default_executor)) {
        struct ascope_executor *executor = ascope_executor_create("main", threads);
        result = executor ? 0 : -errno;
        __atomic_store_n(&default_executor, executor, __ATOMIC_RELEASE);
    }
    pthread_mutex_unlock(&default_lock);
    return result;
}

struct ascope_executor *ascope_current_executor(void)
{
    if (ascope_this_worker)
        return ascope_this_worker->executor;
    struct ascope_executor *executor;
    while (!(executor = __atomic_load_n(&default_executor, __ATOMIC_ACQUIRE))) {
        int result = ascope_use_threads(0);
        if (result != 0 && result != -EBUSY)
            ascope_executor_fail("cannot make the default executor: %s", strerror(-result));
    }
    return executor;
}

void ascope_block_on(struct ascope_executor *executor, struct ascope_call call, void *result,
                     const struct ascope_place *site)
{
    if (ascope_this_worker)
        ascope_executor_fail("block_on inside a task would stop its worker; use await");
    if (!executor)
        executor = ascope_current_executor();
    struct ascope_job *job =
        ascope_job_start(executor, call, site, JOB_BLOCKS_THREAD | 2 * JOB_REFERENCE);

    pthread_mutex_lock(&executor->lock);
    while (!ascope_is_finished(job)) {
        if (executor->thread_count || executor->has_caller) {
            pthread_cond_wait(&executor->caller_may_go, &executor->lock);
            continue;
        }
        executor->has_caller = true;
        pthread_mutex_unlock(&executor->lock);
        ascope_worker_serve(executor->workers, job);
        pthread_mutex_lock(&executor->lock);
        executor->has_caller = false;
        pthread_cond_broadcast(&executor->caller_may_go);
    }
    pthread_mutex_unlock(&executor->lock);
    ascope_job_copy_result(job, result);
    ascope_job_release(job);
}
