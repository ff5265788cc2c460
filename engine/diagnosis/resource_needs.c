/// Who can free those that wait for a lock, a semaphore, a channel or an event.
#include "diagnosis/graph_builder.h"

/// ASCOPE_NONE for a task that has ended, or a thread that is not there.
static uint32_t holder_node(const struct graph_builder *builder, const struct ascope_hold *hold)
{
    if (hold->task)
        return find_task(builder, hold->task);
    for (size_t i = 0; i < builder->snapshot->thread_count; i++)
        if (builder->snapshot->threads[i].id == hold->thread)
            return thread_node(builder->graph, i);
    return ASCOPE_NONE;
}

static bool is_lock(enum ascope_wait_kind kind)
{
    return kind == ASCOPE_WAIT_MUTEX || kind == ASCOPE_WAIT_READ_LOCK ||
           kind == ASCOPE_WAIT_WRITE_LOCK;
}

/// What decides which of a resource's holds a waiter depends on.
struct hold_survey {
    enum ascope_wait_kind kind;
    bool has_sure_guard;
    bool has_sure_hold;
};

static bool can_free(const struct hold_survey *survey, const struct ascope_hold *hold)
{
    if (survey->kind == ASCOPE_WAIT_SEND || survey->kind == ASCOPE_WAIT_RECEIVE)
        return hold->kind != survey->kind;
    // A thread mutex names the thread that locked it, which may have done so for a task.
    return !is_lock(survey->kind) || !survey->has_sure_guard || (hold->task && !hold->is_doubtful);
}

static struct hold_survey survey_holds(const struct ascope_snapshot *snapshot,
                                       const struct ascope_resource *resource,
                                       enum ascope_wait_kind kind)
{
    struct hold_survey survey = {kind, false, true};
    for (uint32_t i = 0; i < resource->holds.count; i++) {
        const struct ascope_hold *hold = &snapshot->holds[resource->holds.first + i];
        survey.has_sure_guard |= hold->task && hold->is_inferred && !hold->is_doubtful;
        survey.has_sure_hold &= !hold->is_doubtful;
    }
    survey.has_sure_hold |= survey.has_sure_guard;
    return survey;
}

/// A lock is freed once all its holders let go, and anything else by any one of them.
static uint32_t add_holders_node(struct graph_builder *builder, uint32_t index,
                                 enum ascope_wait_kind kind)
{
    struct wait_graph *graph = builder->graph;
    const struct ascope_resource *resource = &builder->snapshot->resources[index];
    struct hold_survey survey = survey_holds(builder->snapshot, resource, kind);
    struct wait_node node = {.needs_all_holders = is_lock(kind) && survey.has_sure_hold,
                             .item = index};
    uint32_t own = graph->nodes.count, ended = ASCOPE_NONE;
    size_t first_edge = graph->edges.count;
    bool has_stranger = false, is_recorded = true;
    for (uint32_t i = resource->holds.first; i < resource->holds.first + resource->holds.count;
         i++) {
        const struct ascope_hold *hold = &builder->snapshot->holds[i];
        if (!can_free(&survey, hold))
            continue;
        uint32_t holder = holder_node(builder, hold);
        is_recorded &= !hold->is_inferred;
        if (holder != ASCOPE_NONE)
            add_edge(graph, own, holder, EDGE_HOLD, i);
        else if (hold->task)
            ended = i;
        else
            has_stranger = true;
    }
    size_t holders = graph->edges.count - first_edge;
    bool is_closed =
        resource->has_all_holders || (kind == ASCOPE_WAIT_SEMAPHORE && is_recorded && holders);
    node.needed = node.needs_all_holders ? holders : 1;
    node.is_uncertain = !node.needs_all_holders && (is_lock(kind) || !is_closed);
    if (has_stranger && !(node.needs_all_holders && holders)) {
        node.needed = 0;
    } else if (ended != ASCOPE_NONE && (node.needs_all_holders || !holders)) {
        // It may have passed the lock on without saying so.
        node = (struct wait_node){1, ended, DEAD_END_HOLDER_ENDED, .is_uncertain = true};
        graph->edges.count = first_edge;
    } else if (!holders && !is_lock(kind)) {
        node = (struct wait_node){
            1, index, resource->has_all_holders ? DEAD_END_NO_HOLDER : DEAD_END_STANDSTILL};
    }
    graph->is_standstill &= node.needed != 0;
    return add_node(graph, node);
}

uint32_t resource_node(struct graph_builder *builder, uint32_t resource, enum ascope_wait_kind kind)
{
    enum wanting wanting = kind == ASCOPE_WAIT_READ_LOCK ? WANTS_TO_READ
                           : kind == ASCOPE_WAIT_SEND    ? WANTS_ROOM
                                                         : WANTS_ALL;
    uint32_t *node = &builder->resource_nodes[resource][wanting];
    if (*node)
        return *node;
    if (wanting != WANTS_TO_READ)
        return *node = add_holders_node(builder, resource, kind);
    // A reader waits behind a writer, which has the lock or is queued for it.
    uint32_t holders = resource_node(builder, resource, ASCOPE_WAIT_WRITE_LOCK);
    *node = add_node(builder->graph, (struct wait_node){1, resource});
    add_edge(builder->graph, *node, holders, EDGE_PLAIN, 0);
    return *node;
}

void note_bystander(struct graph_builder *builder, uint32_t task, const struct ascope_wait *wait,
                    bool has_other_waits)
{
    bool is_writer = wait->kind == ASCOPE_WAIT_WRITE_LOCK;
    // One writer stands for the whole queue.
    bool is_first_writer = is_writer && !builder->has_writer[wait->resource];
    if (is_first_writer)
        builder->has_writer[wait->resource] = true;
    if (is_first_writer || (has_other_waits && (is_writer || wait->kind == ASCOPE_WAIT_SEMAPHORE)))
        arena_check(&builder->graph->arena,
                    vector_push(&builder->bystanders,
                                {task, wait->resource, is_writer ? WANTS_TO_READ : WANTS_ALL,
                                 is_first_writer ? EDGE_PLAIN : EDGE_ASIDE}));
}

static bool has_write_hold(const struct ascope_snapshot *snapshot, uint32_t index)
{
    struct ascope_span holds = snapshot->resources[index].holds;
    return holds.count == 1 && snapshot->holds[holds.first].kind != ASCOPE_WAIT_READ_LOCK;
}

void add_bystanders(struct graph_builder *builder)
{
    struct wait_graph *graph = builder->graph;
    VECTOR_EACH (bystander, &builder->bystanders) {
        uint32_t node = builder->resource_nodes[bystander->resource][bystander->frees];
        if (node && node != ABLE &&
            !(bystander->frees == WANTS_TO_READ &&
              has_write_hold(builder->snapshot, bystander->resource)))
            add_edge(graph, node, bystander->task, bystander->kind, 0);
    }
    for (size_t i = 0; i < builder->snapshot->resource_count; i++) {
        uint32_t readers = builder->resource_nodes[i][WANTS_TO_READ];
        if (readers && readers != ABLE && !builder->has_writer[i] &&
            !has_write_hold(builder->snapshot, i)) {
            graph->nodes.items[readers].needed = 0;
            graph->is_standstill = false;
        }
    }
}
