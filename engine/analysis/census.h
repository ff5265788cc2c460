/// Tasks counted by their shapes, which have the same keys in any snapshot of a program.
#ifndef ENGINE_ANALYSIS_CENSUS_H
#define ENGINE_ANALYSIS_CENSUS_H

#include "analysis/selection.h"
#include "analysis/wait_labels.h"
#include "base/word_map.h"

/// The tasks of one spawn site whose whole trees of frames are alike.
struct task_shape {
    uint64_t key;
    const struct ascope_task *task; ///< the first
    uint32_t count;
    uint32_t stayed;  ///< were in this shape in the earlier census too
    uint32_t unmoved; ///< of those, the ones that show no sign of having run
    bool has_mixed_waits;
    uint64_t waits;         ///< the first's signature
    int64_t longest_age_ms; ///< or -1
};

struct census {
    const struct ascope_snapshot *snapshot;
    struct wait_labeller labeller;
    uint64_t *site_keys;
    VECTOR(struct task_shape) shapes;
    struct word_map shape_by_key; ///< to an index, plus one
    uint32_t *task_shapes;        ///< for each task; ASCOPE_NONE for one that was left out
    bool *is_unmoved;             ///< for each task, after census_match()
};

/// `tasks` may be NULL for all. Deinitialize the census even if this runs out of memory.
bool census_init(struct census *census, const struct ascope_snapshot *snapshot,
                 const task_list *tasks);
void census_deinit(struct census *census);

/// Finds the tasks that stayed and those that have not moved, if tasks can be followed from one
/// snapshot to the other. False if out of memory.
bool census_match(struct census *census, const struct census *earlier);

/// 0 for a task with no spawn site.
uint64_t census_spawn_key(const struct census *census, const struct ascope_task *task);

/// Whether an id and an address mean the same in both.
bool can_follow_tasks(const struct ascope_snapshot *a, const struct ascope_snapshot *b);

/// Whether a task's runtime says when it last ran.
static inline bool task_has_run_time(const struct ascope_snapshot *snapshot,
                                     const struct ascope_task *task)
{
    return snapshot->clock_ms && task->details && task->details->age_ms >= 0;
}

/// Whether a task is known only by its addresses, which another of its shape may have had before.
static inline bool task_may_be_replacement(const struct ascope_snapshot *snapshot,
                                           const struct ascope_task *task)
{
    return !task_has_number(task) && !task_has_run_time(snapshot, task);
}

/// Negative if `after` is the earlier, and ASCOPE_NO_TIME unless both know when they were taken.
int64_t snapshots_elapsed_ms(const struct ascope_snapshot *before,
                             const struct ascope_snapshot *after);

#endif
