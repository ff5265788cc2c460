/// The tasks of a runtime that a profile describes: from its roots to the snapshot.
#ifndef ENGINE_SNAPSHOT_PROFILED_PROFILED_H
#define ENGINE_SNAPSHOT_PROFILED_PROFILED_H

#include "runtimes/profiled_roots.h"

struct walker;
struct builder;

struct profiled {
    struct task_listing listing;
    bool is_present; ///< a profile has roots in the program
    bool is_one_instant;
    struct ascope_task_details *details;    ///< one for each task, in the snapshot's arena
    uint64_t first_task;                    ///< the address of the one whose id is 0, or 0
    struct word_map reasons, holds, queues; ///< those that the snapshot has
};

typedef VECTOR(struct profiled_task *) task_selection;

// All record a failed allocation in the program's arena, or in the snapshot's.

/// In profiled_tasks.c: reads the frames of some of the tasks of the latest listing, or with NULL
/// of all. Unless they are to be kept, only their signatures last.
void profiled_read_frames(struct walker *walker, struct task_listing *listing,
                          const task_selection *tasks, bool is_kept);
/// Likewise: then gives each task its claims, and completes its signature.
void profiled_sign(struct walker *walker, struct task_listing *listing);

/// In profiled_steadiness.c: reads a moving target until its tasks have held still. Returns the
/// number of readings.
uint32_t profiled_keep_steady(struct walker *walker);

/// In profiled_running.c: joins the running tasks to their threads' stacks.
void profiled_splice(struct walker *walker);

/// In profiled_details.c: adds the tasks to the snapshot, with their queues and resources.
void profiled_build(struct builder *builder);

#endif
