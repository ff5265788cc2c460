/// The fixpoint of "can this still make progress?", in time linear in the graph.
#include "base/pages.h"
#include "diagnosis/wait_graph.h"

static bool index_edges(struct wait_graph *graph, struct adjacency *adjacency, bool is_by_source)
{
    adjacency->starts = arena_allocate(&graph->arena, (graph->nodes.count + 2) * sizeof(uint32_t));
    adjacency->edges = arena_allocate(&graph->arena, (graph->edges.count + 1) * sizeof(uint32_t));
    if (graph->arena.failed)
        return false;
    // Each start is counted two places up, and has moved down to its own once the edges are placed.
    VECTOR_EACH (edge, &graph->edges)
        adjacency->starts[(is_by_source ? edge->from : edge->to) + 2]++;
    for (size_t node = 2; node < graph->nodes.count + 2; node++)
        adjacency->starts[node] += adjacency->starts[node - 1];
    VECTOR_EACH (edge, &graph->edges)
        adjacency->edges[adjacency->starts[(is_by_source ? edge->from : edge->to) + 1]++] =
            edge - graph->edges.items;
    return true;
}

/// Frees all that need only the nodes in `freed`, which has room for every node.
static void spread(struct wait_graph *graph, uint32_t *freed, size_t count)
{
    while (count) {
        uint32_t node = freed[--count];
        EACH_EDGE (edge, graph, needed_by, node) {
            struct wait_node *waiter = &graph->nodes.items[edge->from];
            if (waiter->needed && !--waiter->needed)
                freed[count++] = edge->from;
        }
    }
}

void wait_graph_solve(struct wait_graph *graph)
{
    AUTO_FREE uint32_t *freed = allocate_array(graph->nodes.count, sizeof *freed);
    if (!arena_check(&graph->arena, freed) || !index_edges(graph, &graph->needed_by, false))
        return;
    size_t count = 0;
    VECTOR_EACH (node, &graph->nodes) {
        if (node->dead_end == DEAD_END_STANDSTILL && !graph->is_standstill)
            node->needed = 0;
        if (!node->needed)
            freed[count++] = node - graph->nodes.items;
    }
    spread(graph, freed, count);

    count = 0;
    VECTOR_EACH (node, &graph->nodes) {
        graph->has_stuck |= node->is_stuck = node->needed;
        if (node->needed && node->is_uncertain && !graph->is_standstill) {
            node->needed = 0;
            freed[count++] = node - graph->nodes.items;
        }
    }
    if (!graph->has_stuck)
        return;
    spread(graph, freed, count);
    VECTOR_EACH (node, &graph->nodes)
        node->is_surely_stuck = node->needed;
    graph->has_stuck = index_edges(graph, &graph->needs, true);
}
