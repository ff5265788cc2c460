/// What the engine, the loader of the probes and their kernel side all share.
#ifndef AWAITSCOPE_PROBE_TABLES_H
#define AWAITSCOPE_PROBE_TABLES_H

#include <awaitscope/recorder_abi.h>

/// The low byte of a site's cookie. Below these are the kinds of event, for the hooks' probes.
enum ascope_probe_role {
    /// The first argument is a coroutine's frame, whose root is the task.
    ASCOPE_PROBE_RESUME = ASCOPE_EVENT_KIND_COUNT,
    ASCOPE_PROBE_POLL,     ///< it is a task; the rest of the cookie tells its type from others
    ASCOPE_PROBE_RETURN,   ///< at an instruction that leaves one of those two
    ASCOPE_PROBE_SCHEDULE, ///< the first argument is a task that has been woken
};

enum { ASCOPE_PROBE_ROLE_BITS = 8 };

/// Consecutive rules, which lead from one object to frames.
struct ascope_layout_shape {
    uint32_t first;
    uint32_t end;
};

enum ascope_layout_step {
    ASCOPE_STEP_FRAME,         ///< a frame of `type` is at `offset`
    ASCOPE_STEP_POINTER,       ///< at `offset` is null, or a pointer to an `inner`
    ASCOPE_STEP_KEYED,         ///< at `other` is the key of the type of the frame at `offset`
    ASCOPE_STEP_KEYED_POINTER, ///< the same, with null or a pointer to the frame at `offset`
    ASCOPE_STEP_ARRAY,         ///< `count` of `inner` start at `offset`, `stride` apart
    ASCOPE_STEP_SLICE,         ///< the same, with a pointer at `offset` and the count at `other`
};

struct ascope_layout_rule {
    uint16_t step;
    uint16_t other_size;
    uint32_t type;
    int64_t offset;
    int64_t other;
    uint64_t count;
    uint64_t stride;
    struct ascope_layout_shape inner;
};

struct ascope_layout_type {
    uint32_t state_offset;
    uint32_t state_size;
    uint32_t parent_words; ///< a bit for each word that may point at the frame that awaits this one
    uint32_t is_library;
};

struct ascope_layout_state {
    uint64_t key; ///< the type's index in the upper half, and the state's number
    struct ascope_layout_shape children;
};

struct ascope_layout_key {
    uint64_t key; ///< a keyed type's, or any other's resume function
    uint64_t type;
};

enum { ASCOPE_TREE_FRAMES = 128, ASCOPE_TREE_WAITS = 8, ASCOPE_TREE_ROOT = UINT16_MAX };

/// A suspended task's frames in pre-order, and what it waits for.
struct ascope_probed_tree {
    uint64_t root_key;
    uint16_t frame_count;
    uint8_t wait_count;
    uint8_t waits_for_all;
    uint32_t is_incomplete;
    uint64_t waits[ASCOPE_TREE_WAITS]; ///< without the values of timers, tasks and descriptors
    struct ascope_probed_frame {
        uint16_t parent;
        uint16_t type;
        uint32_t state;
    } frames[ASCOPE_TREE_FRAMES];
};

enum ascope_probed_activity {
    ASCOPE_PROBED_GONE,
    ASCOPE_PROBED_NEW, ///< for these two, `where` is the key of the task's type
    ASCOPE_PROBED_RUNNING,
    ASCOPE_PROBED_WAITING, ///< and for these the hash of a tree
    ASCOPE_PROBED_READY,
};

/// The key of a total of nanoseconds.
struct ascope_probed_place {
    uint64_t where;
    uint64_t activity;
};

struct ascope_probed_task {
    struct ascope_probed_place place;
    uint64_t since;
    uint64_t first_event; ///< 0 for a task that was spawned under the probes
    uint64_t is_woken;    ///< during its present run
};

#endif
