/// The tasks of a runtime that keeps tables: from their records to the snapshot.
#ifndef ENGINE_SNAPSHOT_RECORDED_RECORDED_H
#define ENGINE_SNAPSHOT_RECORDED_RECORDED_H

#include "runtimes/tables.h"

struct walker;
struct builder;

/// What has been read of one task besides its record.
struct recorded_task {
    uint32_t root;             ///< in the walker's table, or ASCOPE_NONE
    uint32_t resumed_frame;    ///< of a running task, or ASCOPE_NONE
    bool is_scanned : 1;       ///< its frames are those that the scan found
    bool has_outrun_scan : 1;  ///< which are older than its record
    bool is_steady : 1;        ///< its record and all that it leads to are of one instant
    bool is_walked : 1;        ///< at the last reading
    bool has_labels : 1;       ///< likewise: a name, a context or a list of waits
    bool was_running : 1;      ///< at some reading
    bool has_missed : 1;       ///< as in struct task_walk
    bool predates_listing : 1; ///< its record is unchanged since the target's memory was listed
    bool predates_sample : 1;  ///< or since the threads were sampled
};

struct recorded {
    struct tables tables;
    entry_list entries;
    struct recorded_task *tasks; ///< one for each entry
    /// Likewise, in the snapshot's arena. Until a task is added, its waits are a span of
    /// `listed_waits`.
    struct ascope_task_details *details;
    VECTOR(uint64_t) listed_waits;
};

// All record a failed allocation in the program's arena, or in the snapshot's.

/// In recorded_labels.c: reads the names, contexts and lists of waits of some tasks.
void recorded_read_labels(struct walker *walker, const uint32_t *indices, size_t count);
/// A queue's or a resource's name in the snapshot's arena, or NULL.
const char *recorded_read_name(struct walker *walker, uint64_t address);

/// In recorded_running.c: joins the running tasks to their threads' stacks.
void recorded_splice(struct walker *walker);

/// In recorded_details.c: adds the tasks to the snapshot, with their queues and resources.
void recorded_build(struct builder *builder);
/// Takes the locals from the tasks that have moved since their frames were read.
void recorded_drop_stale_locals(struct builder *builder);

#endif
