/// Turning the walker's linked frames into a snapshot that needs neither target nor DWARF.
#ifndef ENGINE_SNAPSHOT_BUILDER_H
#define ENGINE_SNAPSHOT_BUILDER_H

#include "snapshot/walker.h"

/// What a frame of the snapshot was made from.
struct frame_origin {
    const struct frame_type *type;   ///< NULL for an ordinary function
    const struct frame_state *state; ///< NULL unless it is a suspended coroutine's
    uint32_t stack, call;            ///< where it is on a thread's stack, or ASCOPE_NONE
};

/// A snapshot with the arena that holds all of it.
struct stored_snapshot {
    struct ascope_snapshot snapshot;
    struct arena arena;
    /// With the option keep_program: the capture's work, and each frame's origin.
    struct walker *walker;
    const struct frame_origin *origins;
};

struct builder {
    struct walker *walker; ///< NULL for a heap dump, which adds its own frames and tasks
    struct arena *arena;   ///< the snapshot's
    VECTOR(struct ascope_site) sites;
    struct word_map site_by_hash; ///< to an index, plus one
    struct word_map site_by_call; ///< likewise
    VECTOR(struct ascope_frame) frames;
    VECTOR(struct frame_origin) origins; ///< only if locals or causes may be read
    VECTOR(struct ascope_task) tasks;
    VECTOR(struct ascope_thread) threads;
    VECTOR(struct ascope_local) locals;
    VECTOR(struct ascope_wait) waits;
    VECTOR(struct ascope_resource) resources;
    struct word_map resource_at; ///< from an address to an index, plus one
    VECTOR(struct ascope_hold) holds;
    VECTOR(struct ascope_queue) queues;
    VECTOR(struct ascope_symptom) symptoms;
    index_vector waiting_frames; ///< branch_waits.c's
    bool is_time_estimated;
    int64_t clock_ms;
    struct family *families; ///< one for each of the walker's frames
};

/// In walker.c: those of runtime.h. It ends with a NULL.
extern const struct runtime *const runtimes[];

/// Likewise. NULL if out of memory.
struct walker *walker_create(void);
/// In capture.c. The walker is new, or has forgotten its last capture.
ASCOPE_MUST_CHECK struct ascope_error *walker_capture(struct walker *walker,
                                                      struct ascope_target *target,
                                                      const struct ascope_capture_options *options,
                                                      struct stored_snapshot *stored);
/// The first keeps only the program and the catalog. The second accepts NULL.
void walker_forget(struct walker *walker);
void walker_destroy(struct walker *walker);

/// Fills in a zeroed snapshot. Destroy it even if this fails.
ASCOPE_MUST_CHECK struct ascope_error *snapshot_build(struct walker *walker,
                                                      struct stored_snapshot *stored);

/// Gives the snapshot the builder's arrays, and frees the rest of the builder.
void builder_hand_over(struct builder *builder, struct stored_snapshot *stored);

// These record a failed allocation in the snapshot's arena.

/// Adds the task that has a root of the walker's, with its frames. NULL if out of memory.
struct ascope_task *builder_add_task(struct builder *builder, uint32_t root);

/// The snapshot's frame for one of the walker's, or ASCOPE_NONE if it is not listed.
uint32_t builder_frame_of(const struct builder *builder, const struct found_frame *found);

/// In branch_waits.c: adds the waits that a task's walk has found, each for all branches below its
/// frame. `describe` turns the value of a timer's or a task's into the snapshot's terms.
void builder_add_branch_waits(struct builder *builder, const struct ascope_task *task,
                              struct ascope_task_details *details, struct ascope_span found,
                              void (*describe)(struct builder *builder, struct ascope_wait *wait,
                                               uint64_t value));

/// In resources.c. `address` is that of the object.
void builder_add_hold(struct builder *builder, struct ascope_hold hold, uint64_t address);
/// The resource at an address, which is added if it is new. ASCOPE_NONE if out of memory.
uint32_t builder_resource(struct builder *builder, uint64_t address, enum ascope_wait_kind kind);
/// The second also names them by their symbols.
void builder_sort_holds(struct builder *builder);
void builder_finish_resources(struct builder *builder);

/// `address` is that of the object, for the kinds that have one.
static inline void builder_add_wait(struct builder *builder, struct ascope_wait wait,
                                    uint64_t address)
{
    uint32_t resource = wait.kind == ASCOPE_WAIT_KEY || wait.kind >= ASCOPE_WAIT_MUTEX
                            ? builder_resource(builder, address, wait.kind)
                            : ASCOPE_NONE;
    if (resource != ASCOPE_NONE)
        builder->resources.items[resource].waiter_count++;
    struct ascope_wait *added = vector_append(&builder->waits);
    if (!arena_check(builder->arena, added))
        return;
    added->kind = wait.kind;
    added->resource = resource;
    added->frame = wait.frame;
    added->is_address = wait.is_address;
    added->task = wait.task; // and so the whole union
}

/// In sites.c. `running` is the coroutine whose own call it is, or NULL.
uint32_t builder_site(struct builder *builder, struct ascope_site site);
uint32_t builder_state_site(struct builder *builder, struct frame_state *state);
uint32_t builder_call_site(struct builder *builder, const struct native_stack *stack,
                           uint32_t index, const struct frame_type *running);

/// In cpp/exceptions.c: adds to the reason of a branch's wait what another branch has thrown.
void builder_show_exceptions(struct builder *builder);

/// In causes.c: adds what only a diagnosis needs, once all tasks and threads are there.
void builder_add_causes(struct builder *builder);

/// In locals.c: reads the locals of the frames that have been added.
void builder_add_locals(struct builder *builder);
/// Likewise: takes them from all frames of a task.
void builder_drop_locals(struct builder *builder, const struct ascope_task *task);

#endif
