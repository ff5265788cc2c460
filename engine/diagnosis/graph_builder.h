/// What the parts that build a wait graph share.
#ifndef ENGINE_DIAGNOSIS_GRAPH_BUILDER_H
#define ENGINE_DIAGNOSIS_GRAPH_BUILDER_H

#include "diagnosis/wait_graph.h"

/// In place of a node: nothing that is known stands in the way.
#define ABLE ASCOPE_NONE

/// The waiters of one resource need different things.
enum wanting { WANTS_ALL, WANTS_TO_READ, WANTS_ROOM, WANTING_COUNT };

/// A waiter that may leave a fair queue, and so let those behind it in.
struct bystander {
    uint32_t task;
    uint32_t resource;
    enum wanting frees;
    enum edge_kind kind;
};

struct graph_builder {
    struct wait_graph *graph;
    const struct ascope_snapshot *snapshot;
    struct word_map tasks_by_id; ///< of those that hold or are joined; to an index plus two
    /// Each is 0 until it is made: that node is a task's or a thread's.
    uint32_t (*resource_nodes)[WANTING_COUNT];
    bool *has_writer; ///< for each resource
    VECTOR(struct bystander) bystanders;
    uint32_t no_waker; ///< a node, or 0
};

static inline uint32_t add_node(struct wait_graph *graph, struct wait_node node)
{
    return arena_check(&graph->arena, vector_push(&graph->nodes, node)) ? graph->nodes.count - 1
                                                                        : ABLE;
}

static inline void add_edge(struct wait_graph *graph, uint32_t from, uint32_t to,
                            enum edge_kind kind, uint32_t item)
{
    struct wait_edge *edge = from == ABLE ? NULL : vector_append(&graph->edges);
    if (arena_check(&graph->arena, edge))
        *edge = (struct wait_edge){from, to, item, kind};
}

/// ASCOPE_NONE if it has ended.
static inline uint32_t find_task(const struct graph_builder *builder, uint64_t id)
{
    return word_map_get(&builder->tasks_by_id, id) - 2;
}

/// In resource_needs.c. The first gives the node that a waiter of some kind needs, or ABLE.
uint32_t resource_node(struct graph_builder *builder, uint32_t resource,
                       enum ascope_wait_kind kind);
void note_bystander(struct graph_builder *builder, uint32_t task, const struct ascope_wait *wait,
                    bool has_other_waits);
/// Once every waiter has been noted.
void add_bystanders(struct graph_builder *builder);

#endif
