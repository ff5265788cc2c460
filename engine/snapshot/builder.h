/// Turning the walker's linked frames into a snapshot that needs neither target nor DWARF.
#ifndef ENGINE_SNAPSHOT_BUILDER_H
#define ENGINE_SNAPSHOT_BUILDER_H

#include "snapshot/walker.h"

/// A snapshot with the arena that holds all of it.
struct stored_snapshot {
    struct ascope_snapshot snapshot;
    struct arena arena;
    /// With the option keep_program: the capture's work, and for each frame its state, or NULL for
    /// a frame that is not a suspended coroutine's.
    struct walker *walker;
    const struct frame_state **frame_states;
};

struct builder {
    struct walker *walker;
    struct arena *arena; ///< the snapshot's
    VECTOR(struct ascope_site) sites;
    struct word_map site_by_hash; ///< to an index, plus one
    struct word_map site_by_call; ///< likewise
    VECTOR(struct ascope_frame) frames;
    VECTOR(const struct frame_state *) frame_states; ///< only if locals may be read
    VECTOR(struct ascope_task) tasks;
    VECTOR(struct ascope_thread) threads;
    VECTOR(struct ascope_local) locals;
};

/// Fills in a zeroed snapshot. Destroy it even if this fails.
ASCOPE_MUST_CHECK struct ascope_error *snapshot_build(struct walker *walker,
                                                      struct stored_snapshot *stored);

// These record a failed allocation in the snapshot's arena.

/// In sites.c. `running` is the coroutine whose own call it is, or NULL.
uint32_t builder_state_site(struct builder *builder, struct frame_state *state);
uint32_t builder_call_site(struct builder *builder, const struct native_stack *stack,
                           uint32_t index, const struct frame_type *running);

/// In locals.c: reads the locals of the frames that have been added.
void builder_add_locals(struct builder *builder);

#endif
