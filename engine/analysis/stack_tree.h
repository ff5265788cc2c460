/// Tasks merged wherever their stacks agree from the root down. A group is a node with leaves.
#ifndef ENGINE_ANALYSIS_STACK_TREE_H
#define ENGINE_ANALYSIS_STACK_TREE_H

#include "analysis/selection.h"

struct stack_node {
    uint32_t frame; ///< one of those that it stands for
    uint32_t parent;
    uint32_t depth;
    uint32_t count;      ///< of frames
    uint32_t leaves;     ///< frames that await no other
    uint32_t leaf_tasks; ///< the tasks that those are in
    uint32_t last_task;
    uint16_t marks; ///< its own and those of all above it
    enum ascope_task_state state;
};

typedef VECTOR(const struct stack_node *) node_list;

struct stack_tree {
    VECTOR(struct stack_node) nodes; ///< each after its parent
    /// Largest first, with the unverified after all others and the finished after those.
    node_list groups;
    struct {
        size_t tasks, frames, finished, unverified, groups;
    } totals; ///< finished and unverified tasks count only as such
};

/// Deinitialize the tree even if this fails.
ASCOPE_MUST_CHECK struct ascope_error *stack_tree_init(struct stack_tree *tree,
                                                       const struct ascope_snapshot *snapshot, const task_list *tasks);

void stack_tree_deinit(struct stack_tree *tree);

/// Lists the nodes in pre-order, siblings in the order of groups. False if out of memory.
bool stack_tree_list(const struct stack_tree *tree, const struct ascope_snapshot *snapshot, node_list *list);

/// Whether a frame of a tree has no child.
static inline bool frame_is_leaf(const struct ascope_snapshot *snapshot, struct ascope_frame_tree tree, uint32_t frame)
{
    return frame + 1 == tree.first + tree.count || snapshot->frames[frame + 1].parent != frame;
}

#endif
