/// An executor, its workers and their queues.
#ifndef EXECUTOR_SCHEDULER_H
#define EXECUTOR_SCHEDULER_H

#include "run_queue.h"
#include "timers.h"
#include "turn.h"

#include <pthread.h>

/// In an epoll event, in place of a task's descriptor.
enum { DOORBELL_EVENT = -1, ALARM_EVENT = -2 };

struct worker {
    _Alignas(64) struct turn turn;
    struct ascope_executor *executor;
    bool has_peers;
    bool is_searching;
    unsigned ticks;
    unsigned next_victim;
    pthread_t thread;
    _Alignas(64) struct run_queue queue; ///< without peers, its latch is not used
};

struct ascope_executor {
    unsigned thread_count;
    unsigned worker_count; ///< without threads, one that callers of ascope_block_on() take turns at
    int epoll;
    int doorbell; ///< an eventfd that ends the poller's wait
    bool is_stopping;
    bool is_closing; ///< every task is cancelled

    /// Of the workers that have nothing to do, one waits in epoll and the others sleep. Nobody is
    /// roused while one is searching, since that looks at every queue once more before it rests.
    _Alignas(64) unsigned resting;
    unsigned searching;

    pthread_mutex_t lock; ///< for what follows
    pthread_cond_t roused;
    pthread_cond_t caller_may_go;
    unsigned sleepers;
    unsigned tickets; ///< each lets a sleeper go
    bool has_poller;
    bool was_rung;
    bool has_caller;
    struct run_queue inbox; ///< from other threads; its own latch is not used

    _Alignas(64) struct timers timers;
    size_t descriptor_waits;
    struct worker workers[];
};

#pragma GCC visibility push(hidden)
extern __thread struct worker *ascope_this_worker;

/// Queues a task that the caller has to itself.
void ascope_schedule(struct ascope_executor *executor, struct ascope_job *job);

/// The same for one that has just had its turn on this worker.
void ascope_worker_requeue(struct worker *worker, struct ascope_job *job);

/// Runs tasks on this thread until the executor stops or `awaited`, which may be NULL, finishes.
void ascope_worker_serve(struct worker *worker, const struct ascope_job *awaited);

/// Runs tasks on this thread until all queues are empty.
void ascope_worker_drain(struct worker *worker);

/// Waits until there may be work.
void ascope_idle_rest(struct worker *worker);

/// Gets a resting worker to search, unless one does. The caller holds the executor's lock.
void ascope_idle_rouse(struct ascope_executor *executor);

/// Whether any queue has a task. The caller holds the executor's lock.
bool ascope_idle_sees_work(struct ascope_executor *executor);

/// Has all threads leave ascope_worker_serve().
void ascope_idle_stop(struct ascope_executor *executor);

/// Wakes the tasks whose descriptors are ready, and does not wait.
void ascope_idle_glance(struct ascope_executor *executor);
#pragma GCC visibility pop

#endif
