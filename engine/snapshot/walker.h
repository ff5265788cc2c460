/// The work of one capture, which the files of this folder do in stages.
#ifndef ENGINE_SNAPSHOT_WALKER_H
#define ENGINE_SNAPSHOT_WALKER_H

#include "runtimes/frame_table.h"
#include "snapshot/native_stacks.h"
#include "snapshot/runtime.h"

/// A coroutine that a thread is running.
struct activation {
    uint32_t stack;
    uint32_t call;       ///< its own
    uint32_t first_call; ///< the innermost of those that it has made
    uint32_t inner;      ///< the frame that those lead to, or ASCOPE_NONE
};

/// A wait that link rules have led to.
struct found_wait {
    uint64_t order; ///< its walk, and then its frame in the snapshot
    uint64_t value; ///< an address, a descriptor, or a deadline in milliseconds
    uint32_t frame;
    uint8_t kind;   ///< an enum ascope_wait_kind
    bool needs_all; ///< the nearest fork above it goes on only when all its branches have ended
};

typedef VECTOR(struct found_wait) found_wait_list;

#define RUNTIME_STATE(name) struct name *name;

struct walker {
    struct frame_table table;
    const struct ascope_capture_options *options;
    struct ascope_target *target;
    struct arena *kept; ///< the snapshot's
    struct program program;
    struct catalog catalog;
    found_wait_list waits;
    VECTOR(struct ascope_local) context_values; ///< the snapshot's, as the runtimes read them
    RUNTIMES(RUNTIME_STATE)
    bool has_relisted; ///< the target's memory, after which it cannot say whether it has rested
    bool has_indirect_links;            ///< some frame has had LINK_COUNTED or LINK_SHARED
    VECTOR(struct native_stack) stacks; ///< one for each of the target's threads
    /// The members of promises that are seen to lead to a parent, by link_member_key().
    struct word_map link_members;
    struct word_map kept_guests; ///< liveness.c's answers
    /// From the address of a branch's root to the type of what another of its group has thrown.
    struct word_map thrown_beside;
    VECTOR(struct activation) activations;
    struct word_map activation_of; ///< from a frame's index to its activation's, plus one
};

/// Some of the table's frames, in order.
struct frame_subset {
    const uint32_t *indices; ///< NULL for consecutive frames
    size_t first;            ///< of the indices, or else of the frames
    size_t count;
};

typedef VECTOR(uint32_t) index_vector;

static inline size_t subset_job_count(struct frame_subset subset)
{
    enum { TYPICAL_FRAME = 128 };
    return parallel_job_count(subset.count * TYPICAL_FRAME);
}

static inline struct frame_subset subset_share(struct frame_subset subset, size_t job,
                                               size_t job_count)
{
    size_t first = subset.count * job / job_count;
    return (struct frame_subset){subset.indices, subset.first + first,
                                 subset.count * (job + 1) / job_count - first};
}

static inline struct found_frame *subset_frame(const struct walker *walker,
                                               struct frame_subset subset, size_t position)
{
    position += subset.first;
    return &walker->table.frames.items[subset.indices ? subset.indices[position] : position];
}

static inline struct found_frame *walker_parent(const struct walker *walker,
                                                const struct found_frame *frame)
{
    return frame->parent == ASCOPE_NONE ? NULL : &walker->table.frames.items[frame->parent];
}

static inline uint32_t walker_index(const struct walker *walker, const struct found_frame *frame)
{
    return frame - walker->table.frames.items;
}

/// Whether `frame`, which may be NULL, is `ancestor` or lies below it.
static inline bool walker_descends_from(const struct walker *walker,
                                        const struct found_frame *frame,
                                        const struct found_frame *ancestor)
{
    while (frame && frame != ancestor)
        frame = walker_parent(walker, frame);
    return frame;
}

static inline bool walker_check(struct walker *walker, bool allocated)
{
    return arena_check(&walker->program.arena, allocated);
}

// Each stage records a failed allocation in the program's arena.

/// In liveness.c. The first drops what the allocator or the frame itself shows to be dead; the
/// second, once frames are linked, settles those that live inside others or in a pool.
void walker_drop_freed(struct walker *walker);
void walker_settle_doubts(struct walker *walker);

/// In stack_guests.c: whether an elided frame on a thread's stack is still in use.
bool native_stack_keeps(const struct native_stack *stack, const struct found_frame *frame);

/// In links.c: gives each frame its parent, and leaves no cycle.
void walker_link(struct walker *walker, struct frame_subset subset);
/// Links a frame that has finished, but whose last code a thread is still running.
void walker_link_finishing(struct walker *walker, struct found_frame *frame);
/// Links a root to a frame that is starting it from await_suspend(), if either points at the other.
void walker_link_starting(struct walker *walker, struct found_frame *root,
                          struct found_frame *starter);
void walker_mark_bad_links(struct walker *walker);
void walker_set_parent(struct walker *walker, struct found_frame *frame, struct found_frame *parent,
                       enum link_kind kind);

/// In groups.c: links frames to a parent that awaits them through a counter or a shared state.
void walker_link_groups(struct walker *walker, struct frame_subset subset,
                        struct frame_subset orphans);

/// In cpp/asio_branches.c: hangs what Asio has spawned under the coroutine that awaits it.
void walker_link_asio_branches(struct walker *walker);

/// In gaps.c, once all runtimes have been walked.
void walker_warn_of_gaps(struct walker *walker);

/// In steadiness.c: reads a moving target again, and keeps only what holds still.
void walker_keep_steady(struct walker *walker);

/// How a runtime's tasks, which go by indices, are read until they have held still.
struct task_reader {
    void (*read)(struct walker *walker, const index_vector *tasks);
    /// Leaves only the tasks that are still there, and of which no steady reading is at hand.
    void (*keep_unsteady)(struct walker *walker, index_vector *tasks);
    /// Whether a task led to memory that was not there when the target's was listed.
    bool (*has_missed)(const struct walker *walker, uint32_t task);
    void (*note_relisting)(struct walker *walker, uint32_t task);
};

/// In retries.c: leaves in `pending` the tasks that never held still. They have been read once.
void walker_retry(struct walker *walker, const struct task_reader *reader, index_vector *pending);

/// In running.c: finds the frames that threads are running.
void walker_find_running(struct walker *walker);
void walker_activate(struct walker *walker, struct found_frame *frame,
                     struct activation activation);

/// In keyed_calls.c: lists a stack's calls, and says of each which keyed type it resumes. The map
/// keeps the answers.
void walker_name_calls(struct walker *walker, struct word_map *types_by_call,
                       struct native_stack *stack);
/// Then, the outermost call before `end` that resumes a type, or with NULL any; else ASCOPE_NONE.
uint32_t native_stack_find_resumption(const struct native_stack *stack, uint32_t end,
                                      const struct frame_type *type);

/// In capture.c: samples the threads and unwinds their stacks, afresh.
ASCOPE_MUST_CHECK struct ascope_error *walker_unwind_threads(struct walker *walker);

/// The index of a thread's stack, by the id that the target's own memory has; or ASCOPE_NONE.
static inline uint32_t walker_thread_index(const struct walker *walker, int id)
{
    VECTOR_EACH (stack, &walker->stacks)
        if ((stack->thread->inner_id ? stack->thread->inner_id : stack->thread->id) == id)
            return stack - walker->stacks.items;
    return ASCOPE_NONE;
}

#endif
