/// The tasks of Rust's runtimes, which keep no records for us: from their headers to the snapshot.
#ifndef ENGINE_SNAPSHOT_POLLED_POLLED_H
#define ENGINE_SNAPSHOT_POLLED_POLLED_H

#include "runtimes/task_headers.h"
#include "snapshot/native_stacks.h"

struct walker;
struct builder;

struct polled_task {
    uint64_t address;
    const struct task_kind *kind; ///< NULL for the future of a block_on()
    struct frame_type *type;
    uint64_t id;
    uint64_t signature;       ///< of the last walk, or 0 if that was of no use
    uint32_t root;            ///< in the walker's table, or ASCOPE_NONE
    struct ascope_span waits; ///< of the walker's
    uint32_t thread;          ///< the index of the one in block_on(), or ASCOPE_NONE
    uint8_t state;            ///< an enum header_state
    bool is_steady : 1;
    bool has_moved : 1;
    bool has_missed : 1; ///< as in struct task_walk
    bool is_relisted : 1;
    bool is_ambiguous : 1;
    bool has_own_code : 1; ///< of a block_on(): some frame is no library's
};

struct polled {
    bool is_present;
    VECTOR(struct polled_task) tasks; ///< those with headers come first, by address
    size_t header_count;
    struct scheduler_notes schedulers;
    struct ascope_task_details *details; ///< one for each task, in the snapshot's arena
    uint64_t now_ms;                     ///< 0 where it is not known
};

/// The live task that has its header at an address, or NULL.
static inline const struct polled_task *polled_task_at(const struct polled *polled,
                                                       uint64_t address)
{
    const struct polled_task *task =
        keyed_floor(polled->tasks.items, polled->header_count, sizeof *task, address);
    return task && task->address == address && task->state != HEADER_DEAD ? task : NULL;
}

/// What a task of the snapshot was made from, or NULL if it is another runtime's.
static inline const struct polled_task *polled_task_of(const struct polled *polled,
                                                       const struct ascope_task *task)
{
    size_t index = ((uintptr_t)task->details - (uintptr_t)polled->details) / sizeof *task->details;
    return polled->details && index < polled->tasks.count ? &polled->tasks.items[index] : NULL;
}

/// Whether a call is a runtime's, which polls a task.
static inline bool polled_runs_task(const struct call *call)
{
    return call->debug && task_headers_running_in(call->debug, call->scope);
}

// All record a failed allocation in the program's arena, or in the snapshot's.

/// In polled_details.c: adds the tasks to the snapshot.
void polled_build(struct builder *builder);

/// In blocked_futures.c: appends a task for each future that a thread waits for in block_on().
void polled_find_blocked_futures(struct walker *walker);

/// In polled_running.c: lists a stack's calls, and says of each which coroutine it resumes.
void polled_name_calls(struct walker *walker, struct native_stack *stack);
/// Gives a running task the calls inside `call` for its frames, down to any other task's.
void polled_activate(struct walker *walker, struct polled_task *task, struct native_stack *stack,
                     uint32_t call);
/// Does that for the running tasks with headers whose threads can be told.
void polled_splice(struct walker *walker);

#endif
