/// From the frame that a runtime names to all of a task's, by the link rules of their types.
#ifndef ENGINE_SNAPSHOT_DESCENT_H
#define ENGINE_SNAPSHOT_DESCENT_H

#include "snapshot/walker.h"

/// In place of the address of the frame that was resumed.
#define FIRST_FRAME UINT64_MAX

struct task_walk {
    uint64_t address;
    struct frame_type *type;       ///< NULL if the frame's first word is its key
    uint64_t resumed;              ///< 0, or the frame of a running task: what is below it is stale
    const struct link_rule *start; ///< a computed rule to apply in place of the type's, or NULL
    uint32_t thread;               ///< for computed rules

    uint32_t root;            ///< in the walker's table
    uint32_t resumed_frame;   ///< ASCOPE_NONE if it was not reached
    struct ascope_span waits; ///< of the walker's
    uint64_t signature;       ///< of its frames and waits; 0 if there were none
    uint32_t shape;           ///< of its frames' states alone
    uint32_t hops;
    bool has_bad_state;   ///< a frame has a number that is none of its type's states
    bool has_ended_child; ///< and awaits no other, as when it has run since it was read
    bool is_ambiguous;    ///< as a type on the way is
    bool has_cycle;
    /// Some memory was not there when the target's was listed. If the target runs, it may be now.
    bool has_missed;
};

/// Where the walks of many tasks come from, and where they go. Both functions are given the same
/// spans of tasks, in no fixed order, and are called by one thread at a time.
struct walk_source {
    size_t count;
    /// Fills in a walk for each task that needs one, and returns their number.
    size_t (*prepare)(void *context, struct ascope_span tasks, struct task_walk *walks);
    void (*finish)(void *context, struct ascope_span tasks, const struct task_walk *walks);
    void *context;
    bool drops_frames; ///< `finish` takes them out of the table again
};

/// Both append to the walker's table, which cannot be searched after that, and record a failed
/// allocation in the program's arena.
void walker_descend_all(struct walker *walker, const struct walk_source *source);
void walker_descend(struct walker *walker, struct task_walk *walk);

/// Appends a root whose state is not known, and returns it; or ASCOPE_NONE if out of memory.
uint32_t walker_add_bare_frame(struct walker *walker, uint64_t address, struct frame_type *type,
                               enum ascope_site_kind kind, uint8_t marks);

#endif
