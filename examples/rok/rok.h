/// A model of rok's runtime. A frame is an object of the collector's: a state and the live locals,
/// with no resume pointer. Its type is in the collector's header, just before it.
#ifndef EXAMPLES_ROK_ROK_H
#define EXAMPLES_ROK_ROK_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/// A generator yields or is done, a future is pending or done, and a stream may be any.
enum rok_step { ROK_PENDING, ROK_YIELDED, ROK_DONE };

struct rok_type {
    enum rok_step (*resume)(void *frame, long *value); ///< NULL unless it is a frame's
    size_t size;
    size_t scan_table[3]; ///< the offsets of its references, and then 0
    void (*finalize)(void *object);
};

struct rok_header {
    struct rok_header *next;
    bool is_marked;
    const struct rok_type *type;
};

static inline struct rok_header *rok_header_of(const void *object)
{
    return (struct rok_header *)object - 1;
}

/// Zeroed.
void *rok_alloc(const struct rok_type *type);

/// For the scheduler. No worker may be in a poll from the first mark to the end of the sweep.
void rok_gc_mark(void *object);
void rok_gc_sweep(void);

static inline enum rok_step rok_poll(void *frame, long *value)
{
    return rok_header_of(frame)->type->resume(frame, value);
}

/// What a tool may hear of tasks. `spawn` returns what the others are given.
struct rok_task_hooks {
    void *(*spawn)(void *frame, const struct rok_type *type, const char *name);
    void (*enqueue)(void *task, int worker); ///< -1 for the injector
    void (*run)(void *task);
    /// `key` is 0 for a timer or for no waker at all, and `joined` NULL unless it is a task's.
    void (*park)(void *task, uintptr_t key, void *joined, int64_t deadline_us);
    void (*wake)(void *task);
    void (*finish)(void *task);
    void (*release)(void *task);
};

enum { ROK_WORKERS = 2 };

/// Comes before the first spawn.
void rok_task_hooks_install(const struct rok_task_hooks *installed);

struct rok_task *rok_spawn(void *frame, const char *name);

/// Each says whether its wait is over. If not, the caller returns ROK_PENDING, and its task is
/// parked under a key: an address, which must be even, or for a descriptor `fd * 4 + write * 2 +
/// 1`.
bool rok_await_flag(const _Atomic bool *flag);
bool rok_await_task(struct rok_task *task, long *result);
bool rok_await_io(int descriptor, bool is_write);
bool rok_await_time(int64_t deadline_us);

void rok_set_flag(_Atomic bool *flag);
int64_t rok_now_us(void);

/// Starts the workers, and drives timers and descriptors for ever. Whenever no task can run, it
/// collects garbage and calls `on_idle`.
__attribute__((noreturn)) void rok_drive(void (*on_idle)(void));

/// In awaitscope_hooks.c.
extern const struct rok_task_hooks rok_awaitscope_hooks;

#endif
