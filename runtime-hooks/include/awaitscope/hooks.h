/// Lets a runtime tell awaitscope of its tasks, queues and waits. docs/own-runtime.md is the guide.
///
/// The hooks only record: they never block on the program's locks, fail, or change errno. A record
/// that could not be allocated is NULL, which every hook accepts, and is counted as dropped.
///
/// Calls for one task must not overlap, except ascope_hook_wake(). A runtime gets that for free by
/// calling each hook while it still has the task to itself: before the step that hands the task to
/// a queue or to a waker, and after the step that takes it from there.
///
/// With ASCOPE_HOOKS_OFF defined, every hook compiles to nothing.
#ifndef AWAITSCOPE_HOOKS_H
#define AWAITSCOPE_HOOKS_H

#include <awaitscope/abi.h>
#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

#ifdef ASCOPE_HOOKS_OFF
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wunused-parameter"
#define ASCOPE_HOOK(declaration, ...)                                                              \
    static inline declaration                                                                      \
    {                                                                                              \
        return __VA_ARGS__;                                                                        \
    }
#else
#define ASCOPE_HOOK(declaration, ...) declaration;
#endif

/// The place where it is written, as a `const struct ascope_place *`.
#define ASCOPE_HERE                                                                                \
    (__extension__({                                                                               \
        static const struct ascope_place ascope_here_ = {__func__, __FILE__, __LINE__};            \
        &ascope_here_;                                                                             \
    }))

/// In place of an order: behind, or ahead of, all that were queued in either of these ways.
#define ASCOPE_QUEUE_BACK INT64_MAX
#define ASCOPE_QUEUE_FRONT INT64_MIN

struct ascope_wait_item {
    enum ascope_wait_kind kind;
    uint64_t value; ///< its low 56 bits count
};

/// Records a new task, whose frame is already filled in. `type` is the address by which the frame's
/// description is keyed, usually its resume function. For a C++20 coroutine pass the handle's
/// address and NULL. The task that runs on this thread is the spawner, and passes on its context.
/// `site` may be NULL.
ASCOPE_HOOK(struct ascope_task_record *ascope_hook_spawn(const void *frame, const void *type,
                                                         const struct ascope_place *site),
            NULL)

/// The task is about to go into a queue, which may be NULL: when new, when woken, when it yields
/// or when it is moved to another. Of a queue's tasks, the one with the least `order` runs first.
/// That is a ring's index, a priority, or the like, and its low 48 bits count.
ASCOPE_HOOK(void ascope_hook_enqueue(struct ascope_task_record *task,
                                     struct ascope_queue_record *queue, int64_t order), )

/// This thread is about to resume the task. Call it after taking note of any wake, since it forgets
/// the recorded one. The run lasts until the task is parked, enqueued, finished or released, and
/// runs may nest.
ASCOPE_HOOK(void ascope_hook_run(struct ascope_task_record *task), )

/// Only for a runtime that resumes a task's inner frames directly: this one is next.
ASCOPE_HOOK(void ascope_hook_resume(struct ascope_task_record *task, const void *frame), )

/// The task has suspended, and waits for one thing; for any of several; or for all of them.
ASCOPE_HOOK(void ascope_hook_park(struct ascope_task_record *task, enum ascope_wait_kind kind,
                                  uint64_t value), )
ASCOPE_HOOK(void ascope_hook_park_any(struct ascope_task_record *task,
                                      const struct ascope_wait_item *waits, size_t count), )
ASCOPE_HOOK(void ascope_hook_park_all(struct ascope_task_record *task,
                                      const struct ascope_wait_item *waits, size_t count), )

/// The task is about to be woken. Any thread may call this at any time until the task is released.
ASCOPE_HOOK(void ascope_hook_wake(struct ascope_task_record *task), )

/// The task has returned or been cancelled, and its frame may now be freed.
ASCOPE_HOOK(void ascope_hook_finish(struct ascope_task_record *task), )

/// Ends the record, in whatever state. Call it before freeing a frame that has not finished.
ASCOPE_HOOK(void ascope_hook_release(struct ascope_task_record *task), )

/// The task's frame is now another: a collector has copied it, or it has called or returned in a
/// runtime whose frames link upwards. The old one must be intact until this returns. A NULL
/// frame hides the task's frames until the next move, so that a collector may do anything to them.
ASCOPE_HOOK(void ascope_hook_move(struct ascope_task_record *task, const void *frame,
                                  const void *type), )

/// These copy their strings. A NULL name or value removes it.
ASCOPE_HOOK(void ascope_hook_set_name(struct ascope_task_record *task, const char *name), )
ASCOPE_HOOK(void ascope_hook_set_context(struct ascope_task_record *task, const char *key,
                                         const char *value), )

/// For ASCOPE_WAIT_TASK. 0 for NULL.
ASCOPE_HOOK(uint64_t ascope_hook_task_id(const struct ascope_task_record *task), 0)

/// The task that this thread is running, or NULL.
ASCOPE_HOOK(struct ascope_task_record *ascope_hook_current_task(void), NULL)

/// A queue is destroyed once it is empty. The name is copied.
ASCOPE_HOOK(struct ascope_queue_record *ascope_hook_queue_create(const char *name), NULL)
ASCOPE_HOOK(void ascope_hook_queue_destroy(struct ascope_queue_record *queue), )

/// Gives a name, which is copied, to the lock, channel or key at `address`, and says how many
/// permits or messages it has room for, or 0. Waits and holds need no such record: without one, a
/// global object goes by its symbol and any other by its address.
ASCOPE_HOOK(struct ascope_resource_record *ascope_hook_resource_create(const void *address,
                                                                       const char *name,
                                                                       uint64_t capacity),
            NULL)
ASCOPE_HOOK(void ascope_hook_resource_destroy(struct ascope_resource_record *resource), )

/// A task, or for NULL this thread, now holds `amount` of the object at `address`, in the way that
/// `kind` says. Any thread may call it for any task, as when a lock is handed to a waiter.
ASCOPE_HOOK(struct ascope_hold_record *ascope_hook_hold(const struct ascope_task_record *task,
                                                        enum ascope_wait_kind kind,
                                                        const void *address, uint32_t amount,
                                                        const struct ascope_place *site),
            NULL)
ASCOPE_HOOK(void ascope_hook_let_go(struct ascope_hold_record *hold), )

/// How often something has gone unrecorded for want of memory.
ASCOPE_HOOK(uint64_t ascope_hook_dropped(void), 0)

#undef ASCOPE_HOOK
#ifdef ASCOPE_HOOKS_OFF
#pragma GCC diagnostic pop
#endif

#ifdef __cplusplus
}
#endif

#endif
