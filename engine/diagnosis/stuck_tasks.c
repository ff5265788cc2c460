/// The roots of all that is stuck: the cycles among the stuck nodes, and the dead ends.
#include "analysis/stack_tree.h"
#include "base/bytes.h"
#include "base/text.h"
#include "diagnosis/findings.h"

#include <inttypes.h>

struct mark {
    uint32_t order;  ///< 0 until it is reached; then UINT32_MAX once its component is known
    uint32_t lowest; ///< then the component's root
};

struct step {
    uint32_t node;
    uint32_t next_edge;
};

/// Tarjan's search for strongly connected components, without recursion.
struct cycle_search {
    struct findings *findings;
    const struct wait_graph *graph;
    struct mark *marks; ///< one for each node
    uint32_t reached;
    VECTOR(uint32_t) open;
    VECTOR(struct step) path;
};

static bool is_causal(const struct wait_graph *graph, const struct wait_edge *edge)
{
    return edge->kind != EDGE_ASIDE && graph->nodes.items[edge->to].is_stuck;
}

static void involve_waiter(struct findings *findings, const struct wait_edge *edge)
{
    const struct ascope_snapshot *snapshot = findings->snapshot;
    struct involvement waiter = {edge->from, ASCOPE_NONE, .has_relation = true};
    if (edge->item != ASCOPE_NONE) {
        waiter.relation.wait = snapshot->waits[edge->item];
    } else {
        const struct ascope_thread *thread = &snapshot->threads[edge->from - snapshot->task_count];
        waiter.relation.wait = (struct ascope_wait){
            thread->wanted == ASCOPE_NONE ? ASCOPE_WAIT_TASK : ASCOPE_WAIT_MUTEX, thread->wanted,
            thread->top};
        if (thread->wanted == ASCOPE_NONE)
            waiter.relation.wait.task = snapshot->tasks[thread->joined].id;
    }
    findings_involve(findings, waiter);
}

/// Whether a hold is in a branch that its task keeps but does not poll.
static bool is_abandoned(const struct ascope_snapshot *snapshot, const struct ascope_hold *hold,
                         uint32_t holder)
{
    if (hold->frame != ASCOPE_NONE || hold->site == ASCOPE_NONE || holder >= snapshot->task_count)
        return hold->is_unclaimed || !frame_is_awaited(snapshot, hold->frame);
    // A recorded hold has only the function that took it.
    struct ascope_frame_tree tree = snapshot->tasks[holder].frames;
    bool has_idle_branch = false;
    for (uint32_t i = tree.first; i < tree.first + tree.count; i++) {
        has_idle_branch |= snapshot->frames[i].marks & ASCOPE_MARK_NOT_AWAITED;
        if (has_idle_branch &&
            text_equals(snapshot->sites[snapshot->frames[i].site].function,
                        snapshot->sites[hold->site].function) &&
            !frame_is_awaited(snapshot, i))
            return true;
    }
    return false;
}

static void summarize_cycle(struct findings *findings, bool blocks_worker)
{
    struct cause *cause = &findings->cause;
    size_t tasks, threads;
    findings_count_parties(findings, &tasks, &threads);
    if (tasks)
        label_append_count(&cause->summary, tasks, "task", "tasks");
    if (tasks && threads)
        label_append(&cause->summary, " and ");
    if (threads)
        label_append_count(&cause->summary, threads, "thread", "threads");
    if (cause->kind == ASCOPE_FINDING_FUTURELOCK)
        label_append(&cause->summary, " %s for what is held by a future that is no longer polled",
                     tasks + threads == 1 ? "waits" : "wait");
    else
        label_append(&cause->summary,
                     tasks + threads == 1 ? " waits for itself" : " wait for each other");
    if (blocks_worker)
        cause->evidence = "a thread mutex is held across an await, and the worker that would "
                          "resume its holder is blocked on it";
}

static void report_cycle(struct cycle_search *search, const uint32_t *nodes, size_t count)
{
    struct findings *findings = search->findings;
    const struct wait_graph *graph = search->graph;
    const struct ascope_snapshot *snapshot = graph->snapshot;
    struct cause *cause = findings_begin(findings, ASCOPE_FINDING_DEADLOCK, true);
    bool is_inferred = false, blocks_worker = false;
    for (const uint32_t *node = nodes; node < nodes + count; node++) {
        cause->is_proven &= graph->nodes.items[*node].is_surely_stuck;
        arena_check(findings->arena, vector_push(&cause->nodes, *node));
        EACH_EDGE (edge, graph, needs, *node) {
            bool is_inside = search->marks[edge->to].order == UINT32_MAX &&
                             search->marks[edge->to].lowest == *nodes;
            blocks_worker |= is_inside && edge->kind == EDGE_PLAIN && !is_agent(graph, *node) &&
                             is_agent(graph, edge->to) && edge->to >= snapshot->task_count;
            if (edge->kind == EDGE_WAIT && is_inside)
                involve_waiter(findings, edge);
            if (edge->kind != EDGE_HOLD ||
                (!is_inside && graph->nodes.items[*node].needs_all_holders))
                continue;
            const struct ascope_hold *hold = &snapshot->holds[edge->item];
            findings_involve(findings,
                             (struct involvement){edge->to, ASCOPE_NONE, .has_relation = true,
                                                  .relation.hold = hold});
            is_inferred |= hold->is_inferred;
            if (is_inside && is_abandoned(snapshot, hold, edge->to))
                cause->kind = ASCOPE_FINDING_FUTURELOCK;
        }
    }
    cause->evidence = is_inferred ? "the holders are inferred from the guards in their frames"
                                  : "the holders are recorded";
    cause->to_settle = "see whether another task or thread could still release it, or send on it";
    summarize_cycle(findings, blocks_worker);
    findings_end(findings);
}

static void reach(struct cycle_search *search, uint32_t node)
{
    search->marks[node].order = search->marks[node].lowest = ++search->reached;
    arena_check(search->findings->arena,
                vector_push(&search->open, node) &&
                    vector_push(&search->path, {node, search->graph->needs.starts[node]}));
}

static void close_component(struct cycle_search *search, uint32_t root)
{
    size_t first = search->open.count;
    do
        search->marks[search->open.items[--first]] = (struct mark){UINT32_MAX, root};
    while (search->open.items[first] != root);
    // A task that joins itself is a cycle of one node.
    bool is_cycle = search->open.count - first > 1;
    EACH_EDGE (edge, search->graph, needs, root)
        is_cycle |= edge->to == root;
    if (is_cycle)
        report_cycle(search, search->open.items + first, search->open.count - first);
    search->open.count = first;
}

static void search_from(struct cycle_search *search, uint32_t start)
{
    const struct wait_graph *graph = search->graph;
    reach(search, start);
    while (search->path.count && !search->findings->arena->failed) {
        struct step *step = vector_last(&search->path);
        struct mark *own = &search->marks[step->node];
        if (step->next_edge < graph->needs.starts[step->node + 1]) {
            const struct wait_edge *edge =
                &graph->edges.items[graph->needs.edges[step->next_edge++]];
            if (is_causal(graph, edge) && !search->marks[edge->to].order)
                reach(search, edge->to);
            else if (is_causal(graph, edge))
                own->lowest = MIN(own->lowest, search->marks[edge->to].order);
            continue;
        }
        uint32_t node = step->node, lowest = own->lowest;
        search->path.count--;
        if (lowest == own->order)
            close_component(search, node);
        else
            search->marks[vector_last(&search->path)->node].lowest =
                MIN(search->marks[vector_last(&search->path)->node].lowest, lowest);
    }
}

static void find_cycles(struct findings *findings)
{
    struct wait_graph *graph = &findings->graph;
    struct cycle_search search = {
        findings, graph, arena_allocate(&graph->arena, graph->nodes.count * sizeof(struct mark))};
    for (uint32_t node = 0; search.marks && node < graph->nodes.count; node++)
        if (is_needed(graph, node) && graph->nodes.items[node].is_stuck &&
            !search.marks[node].order)
            search_from(&search, node);
    free(search.open.items);
    free(search.path.items);
}

static void involve_waiters_of(struct findings *findings, uint32_t node)
{
    const struct wait_graph *graph = &findings->graph;
    arena_check(findings->arena, vector_push(&findings->cause.nodes, node));
    EACH_EDGE (edge, graph, needed_by, node) {
        if (!graph->nodes.items[edge->from].is_stuck)
            continue;
        if (edge->kind == EDGE_WAIT)
            involve_waiter(findings, edge);
        else if (edge->kind == EDGE_PLAIN && !is_agent(graph, edge->from))
            involve_waiters_of(findings, edge->from);
    }
}

static void append_waiters(struct findings *findings)
{
    size_t tasks, threads;
    findings_count_parties(findings, &tasks, &threads);
    label_append_count(&findings->cause.summary, tasks + threads, "task waits", "tasks wait");
}

static void report_dead_end(struct findings *findings, uint32_t index)
{
    const struct ascope_snapshot *snapshot = findings->snapshot;
    const struct wait_node *node = &findings->graph.nodes.items[index];
    struct cause *cause =
        findings_begin(findings, ASCOPE_FINDING_LOST_WAKEUP, node->is_surely_stuck);
    involve_waiters_of(findings, index);
    if (!cause->involvements.count)
        return;
    append_waiters(findings);
    if (node->dead_end == DEAD_END_NO_WAKER) {
        label_append(&cause->summary, " with no waker");
        cause->evidence =
            "its last poll was pending, but nothing refers to the task that could wake it";
    } else {
        const struct ascope_hold *hold =
            node->dead_end == DEAD_END_HOLDER_ENDED ? &snapshot->holds[node->item] : NULL;
        label_append(&cause->summary, " on ");
        resource_label(&snapshot->resources[hold ? hold->resource : node->item],
                       cause->involvements.items->relation.wait.kind, &cause->summary);
        label_append(&cause->summary,
                     hold ? ", whose holder has ended" : ", whose other end nobody has");
        const struct ascope_site *site =
            hold && hold->site != ASCOPE_NONE ? &snapshot->sites[hold->site] : NULL;
        if (site && site->file)
            cause->evidence = arena_format(
                findings->arena,
                "task %" PRIu64 " took it in %s at %s:%" PRIu32 ", and ended without letting go",
                hold->task, site->function, basename(site->file), site->line);
        cause->to_settle = "see whether the holder passed it on to another task";
    }
    findings_end(findings);
}

/// With no other cause, everything waits for things that anyone could have done.
static void report_standstill(struct findings *findings)
{
    const struct wait_graph *graph = &findings->graph;
    struct cause *cause = findings_begin(findings, ASCOPE_FINDING_DEADLOCK, true);
    for (uint32_t node = 0; node < graph->nodes.count; node++)
        if (graph->nodes.items[node].dead_end == DEAD_END_STANDSTILL)
            involve_waiters_of(findings, node);
    if (!cause->involvements.count)
        return;
    size_t tasks, threads;
    findings_count_parties(findings, &tasks, &threads);
    cause->kind = tasks == 1 ? ASCOPE_FINDING_LOST_WAKEUP : ASCOPE_FINDING_DEADLOCK;
    append_waiters(findings);
    label_append(&cause->summary, " for what nothing is left to do");
    cause->evidence =
        "every task is parked, on no timer or descriptor, and every thread waits for a task";
    findings_end(findings);
}

void find_stuck_tasks(struct findings *findings)
{
    const struct wait_graph *graph = &findings->graph;
    if (!graph->has_stuck)
        return;
    find_cycles(findings);
    for (uint32_t i = thread_node(graph, graph->snapshot->thread_count); i < graph->nodes.count;
         i++) {
        enum dead_end dead_end = graph->nodes.items[i].dead_end;
        if (graph->nodes.items[i].is_stuck && dead_end && dead_end != DEAD_END_SYMPTOM &&
            dead_end != DEAD_END_STANDSTILL)
            report_dead_end(findings, i);
    }
    if (graph->is_standstill && !findings->drafts.count && !findings->inquiry->suspects.count &&
        !graph->snapshot->symptom_count)
        report_standstill(findings);
}
