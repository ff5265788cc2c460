/// The groups of two snapshots, side by side.
#ifndef ENGINE_ANALYSIS_CHANGES_H
#define ENGINE_ANALYSIS_CHANGES_H

#include "analysis/census.h"

enum side { BEFORE, AFTER, SIDES };

/// The branches that have one stack, in tasks of one spawn site.
struct group_change {
    uint32_t counts[SIDES];
    uint32_t unmoved;
    /// One of them, from the later snapshot if that has any.
    enum side side;
    const struct task_shape *shape;
    uint32_t leaf;
    uint32_t depth; ///< 1 for a root
    uint16_t marks; ///< of all frames down to the leaf
    bool has_mixed_waits;
    bool has_siblings;
    int64_t longest_age_ms;
    VECTOR(const struct ascope_task *) unmoved_tasks; ///< if they were asked for
};

struct changes {
    struct census censuses[SIDES];
    /// Those that grew, those that shrank, and the rest; in each the largest first.
    VECTOR(struct group_change) groups;
    size_t totals[SIDES]; ///< of live tasks
    size_t unmoved;       ///< likewise
    bool may_be_replaced; ///< some of those may be new tasks at old addresses
    bool follows_tasks;   ///< else nothing is known to be unmoved
};

struct change_options {
    const struct ascope_filter *filter;
    bool folds_libraries; ///< stacks that differ only in library frames are one
    bool lists_unmoved;
};

/// Deinitialize the changes even if this fails.
ASCOPE_MUST_CHECK struct ascope_error *
changes_init(struct changes *changes, const struct ascope_snapshot *const snapshots[SIDES],
             struct change_options options);
void changes_deinit(struct changes *changes);

static inline int64_t group_growth(const struct group_change *group)
{
    return (int64_t)group->counts[AFTER] - group->counts[BEFORE];
}

/// "came", "grew", "shrank", "went" or "same".
const char *group_change_name(const struct group_change *group);

#endif
