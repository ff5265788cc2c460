/// A scene's stacks as the tree and the flame show them: filtered, and with libraries folded.
#ifndef ENGINE_BROWSING_CALL_TREE_H
#define ENGINE_BROWSING_CALL_TREE_H

#include "base/vector.h"

#include <awaitscope/browser.h>

/// Indices of what a view shows, from the top.
struct rows {
    uint32_t *items;
    size_t count;
};

struct call {
    uint64_t key; ///< the same in every snapshot
    uint32_t parent;
    uint32_t frame;  ///< one of those that it stands for
    uint32_t count;  ///< of frames
    uint32_t weight; ///< branches that end in it or below it
    uint32_t ends;   ///< those that end in it
    uint32_t group;  ///< theirs, if they have one; else ASCOPE_NONE
    uint32_t depth;
    uint32_t generation; ///< how many spawns lead to it
    uint32_t place;      ///< in pre-order
    uint32_t size;       ///< of its subtree; 0 if the filter leaves nothing of it
    uint32_t start;      ///< the weight to its left
    bool is_spawned;     ///< by its parent, and not awaited
    bool is_last;        ///< of its siblings
};

struct call_tree {
    VECTOR(struct call) calls; ///< each after its parent
    uint32_t *node_calls;      ///< by the nodes of the scene's stack tree; may be ASCOPE_NONE
    struct rows rows;          ///< in pre-order, the heaviest first
    uint32_t weight;
};

/// Replaces the tree, from the scene's tallies. False if out of memory.
bool call_tree_build(struct call_tree *tree, const struct ascope_scene *scene, bool has_spawns);

void call_tree_deinit(struct call_tree *tree);

/// NULL if it is not shown.
const struct call *call_tree_find(const struct call_tree *tree, uint64_t key);

static inline const struct call *call_at(const struct call_tree *tree, size_t place)
{
    return &tree->calls.items[tree->rows.items[place]];
}

/// Whether the stacks that end in a node of the stack tree pass through a call.
bool call_leads_to(const struct call_tree *tree, const struct call *call, uint32_t node);

#endif
