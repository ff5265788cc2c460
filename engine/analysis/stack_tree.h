/// Tasks merged wherever their stacks agree from the root down. A group is a node with leaves.
#ifndef ENGINE_ANALYSIS_STACK_TREE_H
#define ENGINE_ANALYSIS_STACK_TREE_H

#include "analysis/frame_trees.h"
#include "analysis/lineage.h"
#include "analysis/wait_labels.h"

/// The branches of one group whose tasks agree in state, general wait label and spawn site.
struct cohort {
    uint64_t signature;
    const struct ascope_task *task; ///< one of them
    uint32_t frame;                 ///< that task's leaf
    uint32_t count;
    uint32_t next; ///< of the same group and no larger, or ASCOPE_NONE
    uint32_t node;
    int64_t longest_age_ms; ///< or -1
};

struct stack_node {
    uint32_t frame;               ///< one of those that it stands for
    uint32_t parent;              ///< of a root in a family, its spawner's root
    uint32_t depth;               ///< below its own root
    uint32_t count;               ///< of frames
    uint32_t leaves;              ///< frames that await no other
    uint16_t marks;               ///< its own and those of all above it
    bool has_siblings;            ///< some of its leaves are in tasks with other branches
    uint8_t generation;           ///< as in struct descendant
    enum ascope_task_state state; ///< of a branch that ends here; "suspended" if those differ
    uint32_t first_cohort;        ///< of a group
    /// One of the tasks that pass through it, if they all agree as a cohort does; else NULL.
    const struct ascope_task *task;
    const struct ascope_task *first_task;
    uint64_t signature;
};

enum section { SECTION_LIVE, SECTION_UNVERIFIED, SECTION_FINISHED };

static inline enum section stack_node_section(const struct stack_node *node)
{
    return node->state == ASCOPE_TASK_FINISHED    ? SECTION_FINISHED
           : node->marks & ASCOPE_MARK_UNVERIFIED ? SECTION_UNVERIFIED
                                                  : SECTION_LIVE;
}

typedef VECTOR(const struct stack_node *) node_list;

struct stack_tree {
    VECTOR(struct stack_node) nodes; ///< each after its parent
    VECTOR(struct cohort) cohorts;
    struct wait_labeller labeller;
    /// By section, and then the largest first.
    node_list groups;
    struct {
        size_t tasks, frames, finished, unverified;
    } totals; ///< finished and unverified tasks count only as such
};

/// Deinitialize the tree even if this fails.
ASCOPE_MUST_CHECK struct ascope_error *stack_tree_init(struct stack_tree *tree,
                                                       const struct ascope_snapshot *snapshot,
                                                       const task_list *tasks);

/// Where one branch of a task went, so that any subset of the tasks can be counted again.
struct merged_branch {
    uint32_t task;
    uint32_t leaf;
    uint32_t cohort;
    uint32_t fork; ///< the last node that it shares with the task's branch before, or ASCOPE_NONE
};

typedef VECTOR(struct merged_branch) branch_list;

/// Likewise, but merges only tasks of one spawn site whose spawners are merged, and has no groups.
/// `branches` may be NULL. False if out of memory.
bool stack_tree_init_families(struct stack_tree *tree, const struct ascope_snapshot *snapshot,
                              const lineage *tasks, branch_list *branches);

void stack_tree_deinit(struct stack_tree *tree);

/// Lists the nodes in pre-order, siblings in the order of groups, and spawned ones last. False if
/// out of memory.
bool stack_tree_list(const struct stack_tree *tree, const struct ascope_snapshot *snapshot,
                     node_list *list);

/// The state of a task's branch that ends in a frame. Only one branch of a running task runs.
static inline enum ascope_task_state branch_state(const struct ascope_snapshot *snapshot,
                                                  const struct ascope_task *task, uint32_t frame)
{
    if (task->state != ASCOPE_TASK_RUNNING)
        return task->state;
    enum ascope_site_kind kind = snapshot->sites[snapshot->frames[frame].site].kind;
    return kind == ASCOPE_SITE_RUNNING || kind == ASCOPE_SITE_NATIVE ? ASCOPE_TASK_RUNNING
                                                                     : ASCOPE_TASK_SUSPENDED;
}

/// Whether no frame from this one up is merely held by its parent.
static inline bool frame_is_awaited(const struct ascope_snapshot *snapshot, uint32_t frame)
{
    while (frame != ASCOPE_NONE && !(snapshot->frames[frame].marks & ASCOPE_MARK_NOT_AWAITED))
        frame = snapshot->frames[frame].parent;
    return frame == ASCOPE_NONE;
}

/// The first frame of the program's own from a leaf up, or else the leaf.
static inline uint32_t frame_outside_libraries(const struct ascope_snapshot *snapshot,
                                               uint32_t leaf)
{
    uint32_t frame = leaf;
    while (frame != ASCOPE_NONE && snapshot->sites[snapshot->frames[frame].site].library)
        frame = snapshot->frames[frame].parent;
    return frame == ASCOPE_NONE ? leaf : frame;
}

/// Whether a frame of a tree awaits none of the others.
static inline bool frame_is_leaf(const struct ascope_snapshot *snapshot,
                                 struct ascope_frame_tree tree, uint32_t frame)
{
    return frame_ends_branch(snapshot->frames, tree, frame);
}

#endif
