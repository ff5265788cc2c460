/// Who needs whom, and which of them can still make progress. Whatever is unknown can.
#ifndef ENGINE_DIAGNOSIS_WAIT_GRAPH_H
#define ENGINE_DIAGNOSIS_WAIT_GRAPH_H

#include "analysis/frame_trees.h"
#include "base/arena.h"
#include "base/word_map.h"

#include <awaitscope/snapshot.h>

/// Why nothing can free those who wait at a node that needs no other.
enum dead_end {
    NO_DEAD_END,
    DEAD_END_NO_WAKER,
    DEAD_END_SYMPTOM,      ///< the item is a symptom
    DEAD_END_HOLDER_ENDED, ///< the item is a hold
    DEAD_END_NO_HOLDER,    ///< the item is a resource
    DEAD_END_STANDSTILL,   ///< anyone could free them, but nobody can run
};

/// The tasks come first, then the threads, then resources and the like.
struct wait_node {
    uint32_t needed; ///< how many more of those that it needs must be able to progress
    uint32_t item;
    uint8_t dead_end;
    bool is_uncertain : 1; ///< another than those that it needs might free it
    bool needs_all_holders : 1;
    bool is_stuck : 1;
    bool is_surely_stuck : 1; ///< even if each uncertain node is freed
};

enum edge_kind {
    EDGE_PLAIN,
    EDGE_WAIT,  ///< the item is a wait, or ASCOPE_NONE for what a thread wants
    EDGE_HOLD,  ///< the item is a hold
    EDGE_ASIDE, ///< it could free the node, but is no part of why that is stuck
};

struct wait_edge {
    uint32_t from; ///< needs `to`
    uint32_t to;
    uint32_t item;
    enum edge_kind kind;
};

/// The edges of each node: from `starts[node]` up to `starts[node + 1]` in `edges`.
struct adjacency {
    uint32_t *starts;
    uint32_t *edges;
};

struct wait_graph {
    const struct ascope_snapshot *snapshot;
    struct arena arena; ///< records a failed allocation for all
    VECTOR(struct wait_node) nodes;
    VECTOR(struct wait_edge) edges;
    struct adjacency needs; ///< only if something is stuck
    struct adjacency needed_by;
    uint32_t *symptom_nodes; ///< for each symptom, or ASCOPE_NONE
    bool is_standstill;      ///< no task and no thread can do anything of its own accord
    bool has_stuck;
};

#define EACH_EDGE(edge, graph, adjacency, node)                                                    \
    for (const uint32_t *at_ = &(graph)->adjacency.edges[(graph)->adjacency.starts[node]],         \
                        *end_ = &(graph)->adjacency.edges[(graph)->adjacency.starts[(node) + 1]];  \
         at_ < end_; at_++)                                                                        \
        for (const struct wait_edge *edge = &(graph)->edges.items[*at_]; edge; (edge) = NULL)

/// In wait_graph.c.
void wait_graph_init(struct wait_graph *graph, const struct ascope_snapshot *snapshot);
void wait_graph_deinit(struct wait_graph *graph);

/// In progress.c: finds which nodes are stuck.
void wait_graph_solve(struct wait_graph *graph);

static inline uint32_t thread_node(const struct wait_graph *graph, uint32_t thread)
{
    return graph->snapshot->task_count + thread;
}

/// Most tasks are in a queue, and nothing waits for them.
static inline bool is_needed(const struct wait_graph *graph, uint32_t node)
{
    return graph->needed_by.starts[node] != graph->needed_by.starts[node + 1];
}

/// Whether a node is a task or a thread.
static inline bool is_agent(const struct wait_graph *graph, uint32_t node)
{
    return node < thread_node(graph, graph->snapshot->thread_count);
}

#endif
