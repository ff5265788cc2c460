#include "diagnosis/findings.h"

#include "analysis/stack_tree.h"
#include "base/bytes.h"

enum {
    MOST_UNGROUPED = 8, // with more parties, those that have the same stacks are one
    MOST_PARTIES = 32,
    MOST_RELATIONS = 8, // of one party
    MOST_STACKS = 64,
};

/// A finding that later causes may still join.
struct draft {
    struct ascope_finding finding;
    VECTOR(struct ascope_finding_stack) stacks;
    struct word_map stack_by_hash;    ///< to an index, plus one
    uint32_t last_tasks[MOST_STACKS]; ///< that each stack was counted for
    VECTOR(uint32_t) nodes;
    size_t size; ///< in parties, over all instances
};

const char *ascope_finding_kind_name(enum ascope_finding_kind kind)
{
    static const char *const names[] = {
        [ASCOPE_FINDING_DEADLOCK] = "deadlock",
        [ASCOPE_FINDING_FUTURELOCK] = "futurelock",
        [ASCOPE_FINDING_LOST_WAKEUP] = "lost-wakeup",
        [ASCOPE_FINDING_BLOCKED_EXECUTOR] = "blocked-executor",
        [ASCOPE_FINDING_HIDDEN_EXCEPTION] = "hidden-exception",
        [ASCOPE_FINDING_DANGLING_RESUME] = "dangling-resume",
        [ASCOPE_FINDING_STARVATION] = "starvation",
        [ASCOPE_FINDING_TASK_LEAK] = "task-leak",
    };
    return names[kind];
}

struct cause *findings_begin(struct findings *findings, enum ascope_finding_kind kind,
                             bool is_proven)
{
    struct cause *cause = &findings->cause;
    cause->kind = kind;
    cause->is_proven = is_proven;
    cause->sightings_needed = !findings->snapshot->is_one_instant;
    cause->summary.text[0] = 0;
    cause->evidence = cause->to_settle = NULL;
    cause->distinction = cause->summary.length = cause->involvements.count = cause->nodes.count = 0;
    return cause;
}

void findings_involve(struct findings *findings, struct involvement involvement)
{
    const struct ascope_thread *thread = thread_of_node(findings, involvement.node);
    if (thread && thread->task != ASCOPE_NONE)
        involvement.node = thread->task;
    arena_check(findings->arena, vector_push(&findings->cause.involvements, involvement));
}

void findings_count_parties(struct findings *findings, size_t *tasks, size_t *threads)
{
    arena_check(findings->arena, vector_sort_by_key(&findings->cause.involvements));
    *tasks = *threads = 0;
    EACH_PARTY (party, &findings->cause) {
        *tasks += party->node < findings->snapshot->task_count && !party->is_witness;
        *threads += thread_of_node(findings, party->node) != NULL;
    }
}

static uint64_t waits_of_stack(const struct findings *findings,
                               const struct ascope_finding_stack *stack)
{
    if (stack->task == ASCOPE_NONE)
        return 0;
    const struct ascope_snapshot *snapshot = findings->snapshot;
    const struct ascope_task *task = &snapshot->tasks[stack->task];
    uint64_t signature = branch_state(snapshot, task, stack->leaf);
    // One of the two is empty, and that saves a walk up the stack for its marks.
    static const uint16_t marks[] = {0, ASCOPE_MARK_NOT_AWAITED};
    for (size_t i = 0; task->details && i < COUNT_OF(marks); i++)
        signature = mix_hash(signature, waits_signature(&findings->labeller,
                                                        waits_of_branch(snapshot, task->details,
                                                                        stack->leaf, marks[i])));
    return signature;
}

static void add_stack(struct findings *findings, struct draft *draft, uint64_t hash,
                      struct ascope_finding_stack stack)
{
    uint64_t known = word_map_get(&draft->stack_by_hash, hash);
    if (known) {
        struct ascope_finding_stack *alike = &draft->stacks.items[known - 1];
        alike->count++;
        alike->has_mixed_waits = alike->has_mixed_waits || waits_of_stack(findings, alike) !=
                                                               waits_of_stack(findings, &stack);
        alike->has_siblings |=
            stack.task != ASCOPE_NONE && stack.task == draft->last_tasks[known - 1];
        draft->last_tasks[known - 1] = stack.task;
    } else if (draft->stacks.count < MOST_STACKS) {
        draft->last_tasks[draft->stacks.count] = stack.task;
        arena_check(findings->arena,
                    vector_push(&draft->stacks, stack) &&
                        word_map_set(&draft->stack_by_hash, hash, draft->stacks.count));
    }
}

/// Returns a hash of a party's stacks, and adds them to `draft` unless that is NULL.
static uint64_t visit_stacks(struct findings *findings, const struct involvement *party,
                             struct draft *draft)
{
    const struct ascope_snapshot *snapshot = findings->snapshot;
    if (party->node == ASCOPE_NONE) {
        if (draft && party->site != ASCOPE_NONE)
            add_stack(findings, draft, party->site,
                      (struct ascope_finding_stack){ASCOPE_NONE, party->site, ASCOPE_NONE, 1});
        return party->site;
    }
    const struct ascope_thread *thread = thread_of_node(findings, party->node);
    struct ascope_frame_tree tree = thread ? thread->frames : snapshot->tasks[party->node].frames;
    if (party->leaf != ASCOPE_NONE) {
        uint64_t hash = 0;
        for (uint32_t at = party->leaf; at != ASCOPE_NONE; at = snapshot->frames[at].parent)
            hash = mix_hash(hash, snapshot->frames[at].site);
        if (draft)
            add_stack(findings, draft, hash,
                      (struct ascope_finding_stack){party->leaf, ASCOPE_NONE, party->node, 1});
        return hash;
    }
    if (!arena_check(findings->arena, vector_reserve(&findings->path_hashes, tree.count)))
        return 0;
    uint64_t *hashes = findings->path_hashes.items, sum = 0;
    for (uint32_t i = 0; i < tree.count; i++) {
        const struct ascope_frame *frame = &snapshot->frames[tree.first + i];
        hashes[i] = mix_hash(i ? hashes[frame->parent - tree.first] : 0,
                             (uint64_t)frame->site << 8 | frame->marks);
        if (!frame_is_leaf(snapshot, tree, tree.first + i))
            continue;
        sum += hashes[i];
        if (draft)
            add_stack(findings, draft, hashes[i],
                      (struct ascope_finding_stack){tree.first + i, ASCOPE_NONE,
                                                    thread ? ASCOPE_NONE : party->node, 1});
    }
    return sum;
}

static struct ascope_party describe_party(struct findings *findings,
                                          const struct involvement *first)
{
    const struct ascope_snapshot *snapshot = findings->snapshot;
    const struct ascope_thread *thread = thread_of_node(findings, first->node);
    struct ascope_relation relations[MOST_RELATIONS];
    size_t count = 0;
    // What it holds comes first.
    for (int is_hold = 1; is_hold >= 0; is_hold--)
        for (const struct involvement *own = first;
             own <= vector_last(&findings->cause.involvements) && own->node == first->node; own++)
            if (own->has_relation && !!own->relation.hold == is_hold &&
                count + is_hold < MOST_RELATIONS)
                relations[count++] = own->relation;
    return (struct ascope_party){
        thread ? ASCOPE_NONE : first->node,
        thread ? thread - snapshot->threads : snapshot->tasks[first->node].thread, 1,
        arena_copy(findings->arena, relations, count * sizeof *relations), count};
}

static void add_parties(struct findings *findings, struct ascope_finding *finding, size_t total)
{
    struct ascope_party parties[MOST_PARTIES];
    uint64_t hashes[MOST_PARTIES];
    size_t count = 0;
    EACH_PARTY (party, &findings->cause) {
        if (party->node == ASCOPE_NONE || party->is_witness)
            continue;
        uint64_t hash = visit_stacks(findings, party, NULL);
        size_t like = total > MOST_UNGROUPED ? 0 : count;
        while (like < count && hashes[like] != hash)
            like++;
        if (like < count) {
            parties[like].count++;
        } else if (count < MOST_PARTIES) {
            hashes[count] = hash;
            parties[count++] = describe_party(findings, party);
        }
    }
    finding->parties = arena_copy(findings->arena, parties, count * sizeof *parties);
    finding->party_count = count;
}

void findings_end(struct findings *findings)
{
    struct cause *cause = &findings->cause;
    if (!arena_check(findings->arena, vector_sort_by_key(&cause->involvements)) ||
        !findings_establish(findings))
        return;
    uint64_t signature = 0;
    size_t total = 0;
    EACH_PARTY (party, cause) {
        signature += party->is_witness ? 0 : visit_stacks(findings, party, NULL);
        total += !party->is_witness;
    }
    signature =
        mix_hash(mix_hash(signature, cause->distinction), cause->kind << 1 | cause->is_proven);
    if (!word_map_get(&findings->draft_by_signature, signature)) {
        struct draft draft = {{cause->kind, cause->is_proven,
                               arena_string(findings->arena, cause->summary.text), cause->evidence,
                               cause->is_proven ? NULL : cause->to_settle}};
        add_parties(findings, &draft.finding, total);
        if (!arena_check(findings->arena, vector_push(&findings->drafts, draft) &&
                                              word_map_set(&findings->draft_by_signature, signature,
                                                           findings->drafts.count)))
            return;
    }
    struct draft *draft =
        &findings->drafts.items[word_map_get(&findings->draft_by_signature, signature) - 1];
    draft->finding.instances++;
    draft->size += total;
    VECTOR_EACH (node, &cause->nodes)
        arena_check(findings->arena, vector_push(&draft->nodes, *node));
    EACH_PARTY (party, cause) {
        if (party->is_witness)
            continue;
        visit_stacks(findings, party, draft);
        if (party->node != ASCOPE_NONE && findings->graph.nodes.items[party->node].is_stuck)
            arena_check(findings->arena, vector_push(&draft->nodes, party->node));
    }
}

/// A task that waits behind several causes is counted for the first.
static void count_tasks_behind(struct findings *findings)
{
    struct wait_graph *graph = &findings->graph;
    bool *is_counted = graph->has_stuck ? arena_allocate(&graph->arena, graph->nodes.count) : NULL;
    if (!is_counted)
        return;
    VECTOR_EACH (draft, &findings->drafts)
        VECTOR_EACH (node, &draft->nodes)
            is_counted[*node] = true;
    VECTOR_EACH (draft, &findings->drafts) {
        while (draft->nodes.count) {
            uint32_t node = draft->nodes.items[--draft->nodes.count];
            EACH_EDGE (edge, graph, needed_by, node) {
                if (is_counted[edge->from] || !graph->nodes.items[edge->from].is_stuck ||
                    edge->kind == EDGE_ASIDE)
                    continue;
                is_counted[edge->from] = true;
                draft->finding.tasks_behind += edge->from < findings->snapshot->task_count;
                if (is_needed(graph, edge->from))
                    arena_check(findings->arena, vector_push(&draft->nodes, edge->from));
            }
        }
    }
}

/// What is proven comes first, and then what stops the most tasks.
static int compare_drafts(const void *left, const void *right)
{
    const struct draft *a = left, *b = right;
    uint64_t sizes[] = {a->size + a->finding.tasks_behind, b->size + b->finding.tasks_behind};
    if (a->finding.is_proven != b->finding.is_proven)
        return b->finding.is_proven - a->finding.is_proven;
    return sizes[0] != sizes[1] ? (sizes[0] < sizes[1]) - (sizes[0] > sizes[1])
                                : (int)a->finding.kind - (int)b->finding.kind;
}

static struct ascope_finding finish_draft(struct findings *findings, const struct draft *draft)
{
    struct ascope_finding finding = draft->finding;
    struct label_text summary = {.length = 0};
    label_append(&summary, "%s", finding.summary ? finding.summary : "");
    if (finding.instances > 1) {
        label_append(&summary, " (");
        label_append_count(&summary, finding.instances, "time", "times");
        label_append(&summary, " over)");
    }
    if (finding.tasks_behind) {
        label_append(&summary, ", and ");
        label_append_count(&summary, finding.tasks_behind, "waits", "wait");
        label_append(&summary, draft->size == 1 ? " behind it" : " behind them");
    }
    finding.summary = arena_string(findings->arena, summary.text);
    finding.stacks = arena_copy(findings->arena, draft->stacks.items,
                                draft->stacks.count * sizeof *finding.stacks);
    finding.stack_count = draft->stacks.count;
    return finding;
}

bool diagnose(struct ascope_snapshot *snapshot, struct arena *arena, struct inquiry *inquiry)
{
    static void (*const finders[])(struct findings * findings) = {find_stuck_tasks, find_symptoms,
                                                                  find_blocked_workers};
    struct findings findings = {snapshot, .arena = arena, .inquiry = inquiry};
    wait_labeller_init(&findings.labeller, snapshot);
    wait_graph_init(&findings.graph, snapshot);
    if (!findings.graph.arena.failed)
        wait_graph_solve(&findings.graph);
    for (size_t i = 0; i < COUNT_OF(finders) && !findings.graph.arena.failed; i++)
        finders[i](&findings);
    count_tasks_behind(&findings);
    vector_sort(&findings.drafts, compare_drafts);

    struct ascope_finding *all = arena_allocate(arena, findings.drafts.count * sizeof *all);
    snapshot->findings = all;
    snapshot->has_causes = true;
    VECTOR_EACH (draft, &findings.drafts) {
        if (all)
            all[snapshot->finding_count++] = finish_draft(&findings, draft);
        free(draft->stacks.items);
        free(draft->nodes.items);
        word_map_deinit(&draft->stack_by_hash);
    }
    bool failed = arena->failed || findings.graph.arena.failed;
    wait_graph_deinit(&findings.graph);
    word_map_deinit(&findings.draft_by_signature);
    void *arrays[] = {findings.drafts.items, findings.path_hashes.items,
                      findings.cause.involvements.items, findings.cause.nodes.items};
    for (size_t i = 0; i < COUNT_OF(arrays); i++)
        free(arrays[i]);
    return !failed;
}
