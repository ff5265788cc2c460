/// Executors and their tasks. Any thread may call these, unless the comment says otherwise.
#ifndef AWAITSCOPE_EXECUTOR_TASKS_H
#define AWAITSCOPE_EXECUTOR_TASKS_H

#include <awaitscope/coroutine.h>

/// Wherever one is asked for, NULL means that of the running task, or else the default one.
struct ascope_executor;

enum { ASCOPE_MAX_THREADS = 1024 };

/// Starts `threads` workers. With 0, tasks run only inside ascope_block_on(), on its caller's
/// thread. Queues and threads are called after `name`. On failure it gives NULL and sets errno.
struct ascope_executor *ascope_executor_create(const char *name, unsigned threads);

/// Cancels the tasks that are left, and waits for that. None of its own tasks may call this, and no
/// other thread may still spawn or block on it. Handles and wakers stay valid.
void ascope_executor_destroy(struct ascope_executor *executor);

/// The running task's executor, or else the default one, which is made at its first use.
struct ascope_executor *ascope_current_executor(void);

/// Gives the default executor that many threads, in place of 0. Returns 0, -EBUSY if it is already
/// in use, or why it could not be made.
int ascope_use_threads(unsigned threads);

/// Makes a task of a call that has not started. The handle must be joined or detached. `site` may
/// be NULL. Without memory, it ends the program with a message.
__attribute__((warn_unused_result)) struct ascope_job *
ascope_spawn(struct ascope_executor *executor, struct ascope_call call,
             const struct ascope_place *site);

/// The same for a task that nobody will join, which frees itself.
void ascope_spawn_detached(struct ascope_executor *executor, struct ascope_call call,
                           const struct ascope_place *site);

/// Runs a call as a task and waits for it, which a task may not do. The result is copied to
/// `result`, unless that is NULL. Other tasks stay as they are when it returns.
void ascope_block_on(struct ascope_executor *executor, struct ascope_call call, void *result,
                     const struct ascope_place *site);

/// Gives up a handle and sets it to NULL, if it is not already. The task goes on.
void ascope_detach(struct ascope_job **job);

/// Has the task end at the await where it stands, or at the next that suspends, and run its
/// cleanups. The handle stays valid: join it to wait for that. NULL is ignored.
void ascope_cancel(struct ascope_job *job);

/// Both of these, as a `cleanup` attribute for a task that must not outlive a scope.
void ascope_cancel_and_detach(struct ascope_job **job);

bool ascope_is_finished(const struct ascope_job *job);

/// Name the running task, and set a key that the tasks it spawns inherit. The strings are copied,
/// and a NULL name or value removes it. Outside a task they do nothing.
void ascope_set_name(const char *name);
void ascope_set_context(const char *key, const char *value);

/// Private. One task at a time may wait for another.
struct ascope_joiner {
    struct ascope_job *job;
    size_t unfinished;
};

/// Waits for a task to end, copies its result and sets the handle to NULL. Gives 0, -ECANCELED if
/// the task was cancelled, or -EINVAL for a NULL handle. A join that is cancelled keeps the handle.
struct ascope_join {
    struct ascope_job **job;
    void *destination;
    size_t size;
    struct ascope_joiner joiner;
    int result;
};
bool ascope_join_poll(struct ascope_join *join, struct ascope_run *run);
void ascope_join_cancel(struct ascope_join *join);
ASCOPE_OPERATION(ascope_join)

static inline struct ascope_join ascope_join_sized(struct ascope_job **job, void *result,
                                                   size_t size)
{
    return (struct ascope_join){job, result, size, {NULL, 0}, 0};
}
#define ascope_join(job, result) ascope_join_sized(job, result, ASCOPE_SIZE_AT(result))

/// Waits until all of `count` tasks have ended, where NULL counts as one that has. Each is then
/// still to be joined or detached.
struct ascope_wait_all {
    struct ascope_job *const *jobs;
    size_t count;
    struct ascope_joiner joiner;
};
bool ascope_wait_all_poll(struct ascope_wait_all *wait, struct ascope_run *run);
void ascope_wait_all_cancel(struct ascope_wait_all *wait);
ASCOPE_VOID_OPERATION(ascope_wait_all)

static inline struct ascope_wait_all ascope_wait_all(struct ascope_job *const *jobs, size_t count)
{
    return (struct ascope_wait_all){jobs, count, {NULL, 0}};
}

/// Lets the tasks that are ready run first.
struct ascope_yield {
    bool has_yielded;
};

static inline bool ascope_yield_poll(struct ascope_yield *operation, struct ascope_run *run)
{
    if (operation->has_yielded)
        return true;
    operation->has_yielded = true;
    ascope_run_again(run);
    return false;
}

static inline void ascope_yield_cancel(struct ascope_yield *operation)
{
    (void)operation;
}
ASCOPE_VOID_OPERATION(ascope_yield)

static inline struct ascope_yield ascope_yield(void)
{
    return (struct ascope_yield){false};
}

#endif
