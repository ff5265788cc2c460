/// What each task and each thread needs in order to go on.
#include "analysis/stack_tree.h"
#include "base/bytes.h"
#include "diagnosis/graph_builder.h"
#include "diagnosis/workers.h"

static void index_tasks(struct graph_builder *builder)
{
    const struct ascope_snapshot *snapshot = builder->snapshot;
    struct word_map *by_id = &builder->tasks_by_id;
    struct arena *arena = &builder->graph->arena;
    for (size_t i = 0; i < snapshot->hold_count; i++)
        arena_check(arena, word_map_set(by_id, snapshot->holds[i].task, 1));
    for (size_t i = 0; i < snapshot->wait_count; i++)
        if (snapshot->waits[i].kind == ASCOPE_WAIT_TASK)
            arena_check(arena, word_map_set(by_id, snapshot->waits[i].task, 1));
    for (size_t i = 0; by_id->count && i < snapshot->task_count; i++)
        if (word_map_get(by_id, snapshot->tasks[i].id) &&
            snapshot->tasks[i].state != ASCOPE_TASK_FINISHED)
            arena_check(arena, word_map_set(by_id, snapshot->tasks[i].id, i + 2));
}

static uint32_t wait_node(struct graph_builder *builder, const struct ascope_wait *wait)
{
    if (wait->resource != ASCOPE_NONE)
        return resource_node(builder, wait->resource, wait->kind);
    if (wait->kind == ASCOPE_WAIT_NOTHING && !builder->no_waker)
        builder->no_waker = add_node(builder->graph, (struct wait_node){1, 0, DEAD_END_NO_WAKER});
    return wait->kind == ASCOPE_WAIT_NOTHING ? builder->no_waker
           : wait->kind == ASCOPE_WAIT_TASK  ? find_task(builder, wait->task)
                                             : ABLE;
}

/// Returns false if the wait can end by itself.
static inline bool add_wait(struct graph_builder *builder, uint32_t task, uint32_t index,
                            bool has_other_waits)
{
    const struct ascope_wait *wait = &builder->snapshot->waits[index];
    uint32_t node = wait_node(builder, wait);
    if (wait->resource != ASCOPE_NONE)
        note_bystander(builder, task, wait, has_other_waits);
    if (node != ABLE)
        add_edge(builder->graph, task, node, EDGE_WAIT, index);
    return node != ABLE;
}

/// Returns how many of its waits must end: 0 if the task can progress by itself.
static uint32_t add_task_waits(struct graph_builder *builder, uint32_t index)
{
    const struct ascope_task_details *details = builder->snapshot->tasks[index].details;
    uint32_t blocked = 0;
    for (uint32_t i = 0; i < details->waits.count; i++)
        blocked += add_wait(builder, index, details->waits.first + i, details->waits.count > 1);
    // Until those have ended, the task is still an agent.
    builder->graph->is_standstill &= blocked == details->waits.count;
    return details->waits_for_all ? blocked : blocked == details->waits.count;
}

enum branch_fate { BRANCH_UNKNOWN, BRANCH_BLOCKED, BRANCH_ABLE, BRANCH_NOT_AWAITED };

/// Each frame's enum branch_fate, so far only whether it is awaited.
static uint8_t *find_idle_branches(struct graph_builder *builder)
{
    const struct ascope_snapshot *snapshot = builder->snapshot;
    uint8_t *fates = arena_allocate(&builder->graph->arena, snapshot->frame_count);
    for (size_t i = 0; fates && i < snapshot->frame_count; i++) {
        const struct ascope_frame *frame = &snapshot->frames[i];
        if (frame->marks & ASCOPE_MARK_NOT_AWAITED ||
            (frame->parent != ASCOPE_NONE && fates[frame->parent] == BRANCH_NOT_AWAITED))
            fates[i] = BRANCH_NOT_AWAITED;
    }
    return fates;
}

static bool is_suspended(const struct ascope_task *task)
{
    return task->state == ASCOPE_TASK_SUSPENDED || task->state == ASCOPE_TASK_WAITING;
}

/// A task whose waits are known by branch is blocked if each branch that it awaits is.
static bool are_branches_blocked(const struct ascope_snapshot *snapshot,
                                 const struct ascope_task *task, const uint8_t *fates)
{
    for (uint32_t i = task->frames.first; i < task->frames.first + task->frames.count; i++)
        if (snapshot->frames[i].marks & ~ASCOPE_MARK_NOT_AWAITED || fates[i] == BRANCH_ABLE ||
            (fates[i] == BRANCH_UNKNOWN && frame_is_leaf(snapshot, task->frames, i)))
            return false;
    return true;
}

/// NULL if nothing is known by branch.
static const uint8_t *add_branch_waits(struct graph_builder *builder)
{
    const struct ascope_snapshot *snapshot = builder->snapshot;
    struct wait_graph *graph = builder->graph;
    uint8_t *fates = NULL;
    uint32_t task = 0;
    for (size_t i = 0; i < snapshot->wait_count + snapshot->symptom_count; i++) {
        const struct ascope_symptom *symptom =
            i < snapshot->wait_count ? NULL : &snapshot->symptoms[i - snapshot->wait_count];
        uint32_t frame = symptom ? symptom->frame : snapshot->waits[i].frame;
        if (symptom)
            graph->symptom_nodes[symptom - snapshot->symptoms] = ASCOPE_NONE;
        if (frame == ASCOPE_NONE || (symptom && symptom->kind != ASCOPE_FINDING_LOST_WAKEUP) ||
            (!fates && !(fates = find_idle_branches(builder))))
            continue;
        // Waits are mostly in the order of their tasks.
        task += task + 1 < snapshot->task_count && frame >= snapshot->tasks[task + 1].frames.first;
        if (task >= snapshot->task_count ||
            frame - snapshot->tasks[task].frames.first >= snapshot->tasks[task].frames.count)
            task = task_of_frame(snapshot, frame);
        if (task == ASCOPE_NONE || fates[frame] == BRANCH_NOT_AWAITED ||
            !is_suspended(&snapshot->tasks[task])) {
            task = 0;
        } else if (symptom) {
            uint32_t node =
                add_node(graph, (struct wait_node){1, symptom - snapshot->symptoms,
                                                   DEAD_END_SYMPTOM, !symptom->is_proven});
            add_edge(graph, task, graph->symptom_nodes[symptom - snapshot->symptoms] = node,
                     EDGE_PLAIN, 0);
            fates[frame] = BRANCH_BLOCKED;
        } else {
            bool is_blocked = add_wait(builder, task, i, true);
            fates[frame] = is_blocked && fates[frame] != BRANCH_ABLE ? BRANCH_BLOCKED : BRANCH_ABLE;
        }
    }
    return fates;
}

static void add_tasks(struct graph_builder *builder)
{
    const struct ascope_snapshot *snapshot = builder->snapshot;
    struct wait_graph *graph = builder->graph;
    const uint8_t *fates = add_branch_waits(builder);
    for (uint32_t i = 0; i < snapshot->task_count && !graph->arena.failed; i++) {
        const struct ascope_task *task = &snapshot->tasks[i];
        const struct ascope_task_details *details = task->details;
        uint32_t needed = 0;
        if (task->state == ASCOPE_TASK_RUNNING && task->thread != ASCOPE_NONE) {
            add_edge(graph, i, thread_node(graph, task->thread), EDGE_PLAIN, 0);
            needed = 1;
        } else if (task->state == ASCOPE_TASK_WAITING && details->waits.count &&
                   snapshot->waits[details->waits.first].frame == ASCOPE_NONE) {
            needed = add_task_waits(builder, i);
        } else if (is_suspended(task) && fates) {
            needed = are_branches_blocked(snapshot, task, fates);
        }
        graph->nodes.items[i].needed = needed;
        // A thread in block_on() is about to go on once its task has finished. A runtime that
        // records ages records spawners, and such a task has none.
        graph->is_standstill &= needed || (task->state == ASCOPE_TASK_FINISHED && details &&
                                           (details->spawner || details->age_ms < 0));
    }
}

/// A suspended task lets go of a thread mutex only if a worker is left to run it.
static uint32_t add_worker_pool(struct graph_builder *builder, const struct ascope_thread *worker)
{
    const struct ascope_snapshot *snapshot = builder->snapshot;
    uint32_t pool = add_node(builder->graph, (struct wait_node){1});
    for (const struct ascope_thread *other = snapshot->threads;
         other < snapshot->threads + snapshot->thread_count; other++)
        if (other == worker || may_share_work(snapshot, worker, other))
            add_edge(builder->graph, pool, thread_node(builder->graph, other - snapshot->threads),
                     other == worker ? EDGE_PLAIN : EDGE_ASIDE, 0);
    return pool;
}

static uint32_t thread_wait_node(struct graph_builder *builder, const struct ascope_thread *thread)
{
    const struct ascope_snapshot *snapshot = builder->snapshot;
    struct wait_graph *graph = builder->graph;
    uint32_t lock = resource_node(builder, thread->wanted, ASCOPE_WAIT_MUTEX), guard = ASCOPE_NONE;
    struct ascope_span holds = snapshot->resources[thread->wanted].holds;
    bool is_locked_here = false;
    for (uint32_t i = holds.first; i < holds.first + holds.count; i++) {
        const struct ascope_hold *hold = &snapshot->holds[i];
        uint32_t task =
            hold->task && !hold->is_doubtful ? find_task(builder, hold->task) : ASCOPE_NONE;
        guard =
            task != ASCOPE_NONE && snapshot->tasks[task].state != ASCOPE_TASK_RUNNING ? i : guard;
        is_locked_here |= !hold->task && hold->thread == thread->id;
    }
    if (!worker_task_depth(snapshot, thread) || (guard == ASCOPE_NONE && !is_locked_here))
        return lock;
    uint32_t pool = add_worker_pool(builder, thread);
    // Then it is held by some task that has run here, and no frame says which.
    if (guard == ASCOPE_NONE)
        return pool;
    uint32_t both =
        add_node(graph, (struct wait_node){2, .is_uncertain =
                                                  !is_locked_here && snapshot->thread_count > 1});
    add_edge(graph, both, pool, EDGE_PLAIN, 0);
    add_edge(graph, both, find_task(builder, snapshot->holds[guard].task), EDGE_HOLD, guard);
    return both;
}

static void add_threads(struct graph_builder *builder)
{
    struct wait_graph *graph = builder->graph;
    for (uint32_t i = 0; i < builder->snapshot->thread_count && !graph->arena.failed; i++) {
        const struct ascope_thread *thread = &builder->snapshot->threads[i];
        uint32_t needed =
            thread->wanted != ASCOPE_NONE ? thread_wait_node(builder, thread) : thread->joined;
        if (needed != ABLE)
            add_edge(graph, thread_node(graph, i), needed, EDGE_WAIT, ASCOPE_NONE);
        graph->nodes.items[thread_node(graph, i)].needed = needed != ABLE;
        graph->is_standstill &= needed != ABLE || thread->is_idle_worker;
    }
}

void wait_graph_init(struct wait_graph *graph, const struct ascope_snapshot *snapshot)
{
    // A warning means that tasks may be missing.
    *graph = (struct wait_graph){snapshot, .is_standstill =
                                               !snapshot->warning_count && snapshot->thread_count};
    struct arena *arena = &graph->arena;
    struct graph_builder builder = {graph, snapshot};
    builder.resource_nodes =
        arena_allocate(arena, snapshot->resource_count * sizeof *builder.resource_nodes);
    builder.has_writer = arena_allocate(arena, snapshot->resource_count);
    graph->symptom_nodes = arena_allocate(arena, snapshot->symptom_count * sizeof(uint32_t));
    size_t agents = snapshot->task_count + snapshot->thread_count;
    if (arena_check(arena, vector_reserve(&graph->nodes, agents + snapshot->resource_count + 1) &&
                               vector_reserve(&graph->edges,
                                              snapshot->wait_count + snapshot->hold_count + 1)) &&
        !arena->failed) {
        // Node 0 stands for "not made yet", so it must be taken.
        memset(graph->nodes.items, 0,
               (graph->nodes.count = MAX(agents, 1)) * sizeof *graph->nodes.items);
        index_tasks(&builder);
        add_tasks(&builder);
        add_threads(&builder);
        if (!arena->failed)
            add_bystanders(&builder);
    }
    word_map_deinit(&builder.tasks_by_id);
    free(builder.bystanders.items);
}

void wait_graph_deinit(struct wait_graph *graph)
{
    free(graph->nodes.items);
    free(graph->edges.items);
    arena_deinit(&graph->arena);
}
