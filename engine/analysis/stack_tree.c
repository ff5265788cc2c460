#include "analysis/stack_tree.h"

#include "analysis/task_classes.h"
#include "base/bytes.h"
#include "base/error.h"
#include "base/word_map.h"

#include <string.h>

/// What divides roots besides their frames.
struct origin {
    uint32_t spawner; ///< a root, or ASCOPE_NONE
    uint32_t site;
};

static const struct origin any_origin = {ASCOPE_NONE, ASCOPE_NONE};

struct merger {
    struct stack_tree *tree;
    const struct ascope_snapshot *snapshot;
    struct word_map children; ///< from a parent, a site and marks to a node, plus one
    const struct ascope_task *last_task;
    struct origin origin;        ///< of that task
    struct word_map cohorts;     ///< from a node and a signature to a cohort, plus one
    VECTOR(uint32_t) task_nodes; ///< for each frame of the task at hand
    branch_list *branches;       ///< may be NULL
};

static uint32_t find_node(struct merger *merger, uint32_t parent, uint32_t index,
                          enum ascope_task_state state)
{
    const struct ascope_frame *frame = &merger->snapshot->frames[index];
    // Tasks that are ready and tasks that wait have one stack.
    uint64_t key = (uint64_t)parent << 32 | frame->site << 8 | frame->marks << 2 |
                   (state <= ASCOPE_TASK_FINISHED ? state : ASCOPE_TASK_SUSPENDED);
    if (parent == ASCOPE_NONE)
        key = mix_hash(mix_hash(0, key),
                       (uint64_t)merger->origin.spawner << 32 | merger->origin.site);
    uint64_t known = word_map_get(&merger->children, key);
    if (known)
        return known - 1;
    struct stack_tree *tree = merger->tree;
    struct stack_node node = {index, parent, .marks = frame->marks, .state = state,
                              .first_cohort = ASCOPE_NONE};
    if (parent != ASCOPE_NONE) {
        node.depth = tree->nodes.items[parent].depth + 1;
        node.marks |= tree->nodes.items[parent].marks;
        node.generation = tree->nodes.items[parent].generation;
    } else if (merger->origin.spawner != ASCOPE_NONE) {
        node.parent = merger->origin.spawner;
        node.generation = tree->nodes.items[node.parent].generation + 1;
    }
    return vector_push(&tree->nodes, node) &&
                   word_map_set(&merger->children, key, tree->nodes.count)
               ? tree->nodes.count - 1
               : ASCOPE_NONE;
}

/// Flattened, since small structs that pass through memory would stall it for each task.
__attribute__((flatten)) static uint64_t branch_signature(const struct stack_tree *tree,
                                                          const struct ascope_task *task,
                                                          uint32_t leaf, uint16_t marks)
{
    const struct ascope_task_details *details = task->details;
    return details ? mix_hash(
                         waits_signature(&tree->labeller, waits_of_branch(tree->labeller.snapshot,
                                                                          details, leaf, marks)),
                         (uint64_t)details->spawn_site << 32 | details->is_woken << 8 | task->state)
                   : 0;
}

static bool join_cohort(struct merger *merger, uint32_t index, const struct task_class *class,
                        uint32_t frame, uint64_t signature)
{
    struct stack_tree *tree = merger->tree;
    // Until all tasks are merged, this is the cohort that the node used last.
    uint32_t *last = &tree->nodes.items[index].first_cohort;
    if (*last == ASCOPE_NONE || tree->cohorts.items[*last].signature != signature) {
        uint64_t key = mix_hash(signature, index);
        if (!word_map_get(&merger->cohorts, key) &&
            !(vector_push(&tree->cohorts,
                          {signature, class->task, frame, .node = index, .longest_age_ms = -1}) &&
              word_map_set(&merger->cohorts, key, tree->cohorts.count)))
            return false;
        *last = word_map_get(&merger->cohorts, key) - 1;
    }
    struct cohort *cohort = &tree->cohorts.items[*last];
    cohort->count += class->count;
    cohort->longest_age_ms = MAX(cohort->longest_age_ms, class->longest_age_ms);
    return true;
}

static int compare_cohorts(const void *left, const void *right)
{
    const struct cohort *a = left, *b = right;
    return a->count != b->count ? (a->count > b->count ? -1 : 1)
                                : (a->task > b->task) - (a->task < b->task);
}

static void link_cohorts(struct stack_tree *tree)
{
    vector_sort(&tree->cohorts, compare_cohorts);
    VECTOR_EACH (node, &tree->nodes)
        node->first_cohort = ASCOPE_NONE;
    for (size_t i = tree->cohorts.count; i--;) {
        struct stack_node *node = &tree->nodes.items[tree->cohorts.items[i].node];
        tree->cohorts.items[i].next = node->first_cohort;
        node->first_cohort = i;
    }
}

/// Whether a task has the same nodes as the one before it, as most have.
static bool is_like(const struct ascope_snapshot *snapshot, const struct ascope_task *task,
                    const struct ascope_task *other)
{
    if (!other || task->frames.count != other->frames.count || task->state != other->state)
        return false;
    const struct ascope_frame *a = &snapshot->frames[task->frames.first],
                              *b = &snapshot->frames[other->frames.first];
    bool is_same = true;
    for (uint32_t i = 0; i < task->frames.count; i++)
        is_same &= a[i].site == b[i].site && a[i].marks == b[i].marks &&
                   (!i || a[i].parent - task->frames.first == b[i].parent - other->frames.first);
    return is_same;
}

static bool merge_class(struct merger *merger, const struct task_class *class, struct origin origin)
{
    const struct ascope_task *task = class->task;
    const struct ascope_snapshot *snapshot = merger->snapshot;
    struct stack_tree *tree = merger->tree;
    uint32_t first = task->frames.first;
    if (!vector_reserve(&merger->task_nodes, task->frames.count))
        return false;
    uint64_t common = branch_signature(tree, task, first, 0);
    bool has_branch_waits =
        task->details && (task->details->unawaited_waits.count ||
                          (task->details->waits.count &&
                           snapshot->waits[task->details->waits.first].frame != ASCOPE_NONE));
    bool has_nodes = origin.spawner == merger->origin.spawner &&
                     origin.site == merger->origin.site &&
                     is_like(snapshot, task, merger->last_task);
    merger->origin = origin;
    merger->last_task = task;
    uint32_t *nodes = merger->task_nodes.items, fork = ASCOPE_NONE;
    for (uint32_t i = 0; i < task->frames.count; i++) {
        enum ascope_task_state state = branch_state(snapshot, task, first + i);
        if (!has_nodes)
            nodes[i] = find_node(
                merger, i ? nodes[snapshot->frames[first + i].parent - first] : ASCOPE_NONE,
                first + i, state);
        uint32_t index = nodes[i];
        if (index == ASCOPE_NONE)
            return false;
        struct stack_node *node = &tree->nodes.items[index];
        bool is_leaf = frame_is_leaf(snapshot, task->frames, first + i);
        uint64_t signature = is_leaf && has_branch_waits
                                 ? branch_signature(tree, task, first + i, node->marks)
                                 : common;
        if (!node->count) {
            node->task = node->first_task = task;
            node->signature = signature;
        }
        node->count += class->count;
        if (node->signature != signature)
            node->task = NULL;
        if (node->state != state ||
            (node->marks & ASCOPE_MARK_NOT_AWAITED && state > ASCOPE_TASK_FINISHED))
            node->state = ASCOPE_TASK_SUSPENDED;
        if (is_leaf) {
            node->leaves += class->count;
            node->has_siblings |= node->depth + 1 != task->frames.count;
            if (!join_cohort(merger, index, class, first + i, signature) ||
                (merger->branches &&
                 !vector_push(merger->branches,
                              {task - snapshot->tasks, first + i, node->first_cohort, fork})))
                return false;
            if (i + 1 < task->frames.count)
                fork = nodes[snapshot->frames[first + i + 1].parent - first];
        }
    }
    if (task->state == ASCOPE_TASK_FINISHED) {
        tree->totals.finished += class->count;
    } else if (snapshot->frames[first].marks & ASCOPE_MARK_UNVERIFIED) {
        tree->totals.unverified += class->count;
    } else {
        tree->totals.tasks += class->count;
        tree->totals.frames += (size_t) class->count * task->frames.count;
    }
    return true;
}

struct ordering {
    const struct ascope_snapshot *snapshot;
    bool is_by_leaves;
};

/// Ties go by name and line, so that two dumps of one program can be compared.
static int compare_nodes(const void *left, const void *right, void *context)
{
    const struct ordering *ordering = context;
    const struct stack_node *a = *(const struct stack_node *const *)left;
    const struct stack_node *b = *(const struct stack_node *const *)right;
    if (!ordering->is_by_leaves && a->parent != b->parent)
        return a->parent + 1 < b->parent + 1 ? -1 : 1;
    if (a->generation != b->generation)
        return a->generation < b->generation ? -1 : 1;
    if (stack_node_section(a) != stack_node_section(b))
        return stack_node_section(a) < stack_node_section(b) ? -1 : 1;
    uint32_t sizes[] = {ordering->is_by_leaves ? a->leaves : a->count,
                        ordering->is_by_leaves ? b->leaves : b->count};
    if (sizes[0] != sizes[1])
        return sizes[0] > sizes[1] ? -1 : 1;

    enum { FRAMES_COMPARED = 16 };
    const struct ascope_snapshot *snapshot = ordering->snapshot;
    uint32_t x = a->frame, y = b->frame;
    for (int i = 0; i < FRAMES_COMPARED && x != ASCOPE_NONE && y != ASCOPE_NONE; i++) {
        const struct ascope_site *own = &snapshot->sites[snapshot->frames[x].site];
        const struct ascope_site *other = &snapshot->sites[snapshot->frames[y].site];
        int order = own == other ? 0 : strcmp(own->function, other->function);
        if (order || own->line != other->line)
            return order ? order : own->line < other->line ? -1 : 1;
        x = snapshot->frames[x].parent;
        y = snapshot->frames[y].parent;
    }
    return a->depth != b->depth ? (a->depth < b->depth ? -1 : 1) : (a > b) - (a < b);
}

static void sort_nodes(node_list *list, struct ordering ordering)
{
    if (list->count)
        qsort_r(list->items, list->count, sizeof(const struct stack_node *), compare_nodes,
                &ordering);
}

static void merger_deinit(struct merger *merger)
{
    word_map_deinit(&merger->children);
    word_map_deinit(&merger->cohorts);
    free(merger->task_nodes.items);
}

struct ascope_error *stack_tree_init(struct stack_tree *tree,
                                     const struct ascope_snapshot *snapshot, const task_list *tasks)
{
    *tree = (struct stack_tree){0};
    struct merger merger = {tree, snapshot};
    wait_labeller_init(&tree->labeller, snapshot);
    AUTO_VECTOR class_list classes = {0};
    bool fits = classify_tasks(&tree->labeller, tasks, &classes);
    VECTOR_EACH (class, &classes)
        fits = fits && merge_class(&merger, class, any_origin);
    merger_deinit(&merger);
    link_cohorts(tree);

    VECTOR_EACH (node, &tree->nodes)
        fits = fits && (!node->leaves || vector_push(&tree->groups, node));
    sort_nodes(&tree->groups, (struct ordering){snapshot, true});
    return fits ? NULL : error_no_memory();
}

bool stack_tree_init_families(struct stack_tree *tree, const struct ascope_snapshot *snapshot,
                              const lineage *tasks, branch_list *branches)
{
    *tree = (struct stack_tree){0};
    CLEANUP(merger_deinit) struct merger merger = {tree, snapshot, .branches = branches};
    wait_labeller_init(&tree->labeller, snapshot);
    uint32_t spawners[GENERATIONS + 1] = {ASCOPE_NONE};
    VECTOR_EACH (entry, tasks) {
        const struct ascope_task_details *details = entry->task->details;
        struct origin origin = {spawners[entry->generation],
                                details ? details->spawn_site : ASCOPE_NONE};
        struct task_class class = class_of_one(entry->task);
        if (!merge_class(&merger, &class, origin))
            return false;
        spawners[entry->generation + 1] = merger.task_nodes.items[0];
    }
    return true;
}

void stack_tree_deinit(struct stack_tree *tree)
{
    free(tree->nodes.items);
    free(tree->cohorts.items);
    free(tree->groups.items);
}

bool stack_tree_list(const struct stack_tree *tree, const struct ascope_snapshot *snapshot,
                     node_list *list)
{
    // Sorted by parent, each node comes after its own; its place follows from the subtrees' sizes.
    size_t count = tree->nodes.count;
    AUTO_VECTOR node_list sorted = {0};
    AUTO_FREE uint32_t *sizes = calloc(count + 1, sizeof *sizes);
    AUTO_FREE uint32_t *next_places = calloc(count + 1, sizeof *next_places);
    if (!sizes || !next_places || !vector_reserve(&sorted, count) || !vector_reserve(list, count))
        return false;
    for (size_t i = count; i--;) {
        const struct stack_node *node = sorted.items[sorted.count++] = &tree->nodes.items[i];
        sizes[node->parent == ASCOPE_NONE ? count : node->parent] += ++sizes[i];
    }
    sort_nodes(&sorted, (struct ordering){snapshot, false});
    VECTOR_EACH (node, &sorted) {
        size_t index = *node - tree->nodes.items;
        uint32_t *place = &next_places[(*node)->parent == ASCOPE_NONE ? count : (*node)->parent];
        list->items[*place] = *node;
        next_places[index] = *place + 1;
        *place += sizes[index];
    }
    list->count = count;
    return true;
}
