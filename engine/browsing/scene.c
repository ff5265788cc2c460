#include "browsing/scene.h"

#include "base/error.h"
#include "base/text.h"
#include "base/word_map.h"

enum { MOST_LABELLED_WAITS = 4 };

static size_t entries_up_to(const entry_list *list, uint64_t key)
{
    const struct entry *last = vector_floor(list, key);
    return last ? last - list->items + 1 : 0;
}

struct ascope_span entries_between(const entry_list *list, uint64_t low, uint64_t high)
{
    size_t first = low ? entries_up_to(list, low - 1) : 0;
    return (struct ascope_span){first, entries_up_to(list, high) - first};
}

uint32_t scene_find_task(const struct ascope_scene *scene, uint64_t id)
{
    const struct entry *entry = vector_floor(&scene->tasks, id);
    return entry && entry->key == id ? entry->item : ASCOPE_NONE;
}

size_t scene_list_waits(const struct ascope_scene *scene, uint32_t task, uint32_t leaf,
                        const struct ascope_wait **waits, size_t most)
{
    const struct ascope_snapshot *snapshot = scene->snapshot;
    const struct ascope_task_details *details = snapshot->tasks[task].details;
    uint16_t marks = frame_is_awaited(snapshot, leaf) ? 0 : ASCOPE_MARK_NOT_AWAITED;
    struct ascope_span span = details ? waits_of_branch(snapshot, details, leaf, marks).span
                                      : entries_between(&scene->inferred_waits, task, task);
    size_t count = 0;
    for (uint32_t i = span.first; i < span.first + span.count && count < most; i++) {
        waits[count] = &snapshot->waits[details ? i : scene->inferred_waits.items[i].item];
        count += details || leaf == ASCOPE_NONE || waits[count]->frame == leaf;
    }
    return count;
}

void scene_wait_label(struct ascope_scene *scene, struct branches branches, bool has_mixed_waits,
                      struct label_text *label)
{
    const struct ascope_snapshot *snapshot = scene->snapshot;
    const struct ascope_wait *waits[MOST_LABELLED_WAITS];
    size_t count = branches.task->details || has_mixed_waits
                       ? 0
                       : scene_list_waits(scene, branches.task - snapshot->tasks, branches.leaf,
                                          waits, COUNT_OF(waits));
    const char *reason = report_wait_reason(&scene->report, branches, label);
    for (size_t i = 0; i < count; i++) {
        label_append(label, i ? ", " : "");
        wait_label(&scene->report.tree.labeller, waits[i], branches.count > 1, label);
    }
    if (label->length)
        return;
    uint32_t site = snapshot->frames[branches.leaf].site;
    enum ascope_site_kind kind = snapshot->sites[site].kind;
    const char *awaiter = text_site(&scene->writer, site)->awaits;
    label_append(label, "%s",
                 reason                                                 ? reason
                 : kind == ASCOPE_SITE_START                            ? "not started"
                 : kind == ASCOPE_SITE_YIELD                            ? "yielded"
                 : awaiter && branches.task->state != ASCOPE_TASK_READY ? awaiter
                                                                        : "");
}

struct branches scene_branches(const struct ascope_scene *scene, const struct tally *tally)
{
    const struct merged_branch *branch = &scene->branches.items[tally->branch];
    const struct stack_tree *tree = &scene->report.tree;
    return (struct branches){&scene->snapshot->tasks[branch->task], tally->count, branch->leaf,
                             tree->nodes.items[tree->cohorts.items[branch->cohort].node].marks};
}

uint32_t scene_main_leaf(const struct ascope_scene *scene, const struct ascope_task *task)
{
    uint32_t leaf = task->frames.first;
    while (!frame_is_leaf(scene->snapshot, task->frames, leaf))
        leaf++;
    uint32_t top =
        task->thread == ASCOPE_NONE ? ASCOPE_NONE : scene->snapshot->threads[task->thread].top;
    return top - task->frames.first < task->frames.count ? top : leaf;
}

void scene_mark_tasks(const struct ascope_scene *scene, const bool *cohorts, bool *tasks)
{
    const struct merged_branch *branches = scene->branches.items;
    for (size_t i = 0, count = scene->branches.count; i < count; i++)
        if (cohorts[branches[i].cohort])
            tasks[branches[i].task] = true;
}

const char *scene_take_text(struct ascope_scene *scene)
{
    fflush(scene->writer.out);
    size_t length = ftell(scene->writer.out);
    scene->scratch[MIN(length, sizeof scene->scratch - 1)] = 0;
    rewind(scene->writer.out);
    return scene->scratch;
}

static void add_entry(struct ascope_scene *scene, entry_list *list, uint64_t key, uint32_t item)
{
    struct entry *entry = vector_append(list);
    if (arena_check(&scene->arena, entry)) {
        entry->key = key;
        entry->item = item;
    }
}

static void add_waiter(struct ascope_scene *scene, uint32_t task, struct ascope_span waits)
{
    for (uint32_t i = waits.first; i < waits.first + waits.count; i++)
        if (scene->snapshot->waits[i].resource != ASCOPE_NONE)
            add_entry(scene, &scene->waiters, scene->snapshot->waits[i].resource, task);
}

static void index_details(struct ascope_scene *scene, uint32_t task,
                          const struct ascope_task_details *details)
{
    scene->has_ages |= details->age_ms >= 0;
    scene->has_history |= details->history_count;
    add_waiter(scene, task, details->waits);
    add_waiter(scene, task, details->unawaited_waits);
    if (details->queue != ASCOPE_NONE)
        add_entry(scene, &scene->queued, (uint64_t)details->queue << 32 | details->queue_position,
                  task);
    bool fits = !details->name || vector_push(&scene->own_texts, {details->name, task});
    for (uint32_t i = 0; i < details->context.count; i++) {
        const char *value = scene->snapshot->context_values[details->context.first + i].value;
        fits = fits && vector_push(&scene->own_texts, {value, task});
    }
    arena_check(&scene->arena, fits);
}

static void index_tasks(struct ascope_scene *scene)
{
    const struct ascope_snapshot *snapshot = scene->snapshot;
    for (uint32_t i = 0; i < snapshot->task_count; i++) {
        const struct ascope_task *task = &snapshot->tasks[i];
        add_entry(scene, &scene->tasks, task->id, i);
        scene->ages[i] = task->details ? task->details->age_ms : -1;
        scene->state_counts[task->state] +=
            task->state == ASCOPE_TASK_FINISHED ||
            !(snapshot->frames[task->frames.first].marks & ASCOPE_MARK_UNVERIFIED);
        if (task->details)
            index_details(scene, i, task->details);
    }
}

/// A task without details is tied to its waits only by their frames.
static void index_inferred_waits(struct ascope_scene *scene)
{
    const struct ascope_snapshot *snapshot = scene->snapshot;
    AUTO_VECTOR entry_list roots = {0};
    for (uint32_t i = 0; snapshot->wait_count && i < snapshot->task_count; i++)
        if (!snapshot->tasks[i].details)
            add_entry(scene, &roots, snapshot->tasks[i].frames.first, i);
    arena_check(&scene->arena, vector_sort_by_key(&roots));
    for (uint32_t i = 0; roots.count && i < snapshot->wait_count; i++) {
        uint32_t frame = snapshot->waits[i].frame;
        const struct entry *root = vector_floor(&roots, frame);
        if (root && frame - root->key < snapshot->tasks[root->item].frames.count) {
            add_entry(scene, &scene->inferred_waits, root->item, i);
            add_waiter(scene, root->item, (struct ascope_span){i, 1});
        }
    }
}

static void index_resources(struct ascope_scene *scene)
{
    const struct ascope_snapshot *snapshot = scene->snapshot;
    for (uint32_t i = 0; i < snapshot->hold_count; i++)
        if (snapshot->holds[i].task)
            add_entry(scene, &scene->holdings, snapshot->holds[i].task, i);
    for (uint32_t i = 0; i < snapshot->resource_count; i++) {
        const struct ascope_resource *resource = &snapshot->resources[i];
        add_entry(scene, &scene->resources,
                  (uint64_t)~resource->waiter_count << 1 | !resource->holds.count, i);
    }
}

/// For each node, a hash of the frames down to it that do not fold away, or 0 if all do.
static void find_looks(const struct ascope_scene *scene, uint64_t *looks)
{
    const struct stack_tree *tree = &scene->report.tree;
    for (size_t i = 0; i < tree->nodes.count; i++) {
        const struct stack_node *node = &tree->nodes.items[i];
        uint32_t site = scene->snapshot->frames[node->frame].site;
        looks[i] = node->depth ? looks[node->parent] : 0;
        if (!scene->snapshot->sites[site].library)
            looks[i] = mix_hash(looks[i], scene->site_keys[site]);
    }
}

static uint64_t group_key(struct ascope_scene *scene, const struct cohort *cohort, uint64_t look)
{
    const struct ascope_snapshot *snapshot = scene->snapshot;
    const struct stack_node *node = &scene->report.tree.nodes.items[cohort->node];
    struct label_text label;
    uint64_t key = text_hash(
        look ? look : scene->site_keys[snapshot->frames[cohort->frame].site],
        report_wait_reason(&scene->report,
                           (struct branches){cohort->task, 2, cohort->frame, node->marks}, &label));
    const struct ascope_task_details *details = cohort->task->details;
    if (details && details->spawn_site != ASCOPE_NONE)
        key = mix_hash(key, scene->site_keys[details->spawn_site]);
    return mix_hash(key, node->marks << 8 | (details && details->is_woken) << 4 |
                             branch_state(snapshot, cohort->task, cohort->frame));
}

static bool find_groups(struct ascope_scene *scene)
{
    const struct stack_tree *tree = &scene->report.tree;
    AUTO_FREE uint64_t *looks = calloc(tree->nodes.count + 1, sizeof *looks);
    scene->cohort_groups = arena_allocate(&scene->arena, tree->cohorts.count * sizeof(uint32_t));
    if (!looks || scene->arena.failed)
        return false;
    find_looks(scene, looks);
    CLEANUP(word_map_deinit) struct word_map by_key = {0};
    for (size_t i = 0; i < tree->cohorts.count; i++) {
        const struct cohort *cohort = &tree->cohorts.items[i];
        uint64_t key = group_key(scene, cohort, looks[cohort->node]);
        enum section section = stack_node_section(&tree->nodes.items[cohort->node]);
        if (!word_map_get(&by_key, key) && !(vector_push(&scene->groups, {key, 0, section}) &&
                                             word_map_set(&by_key, key, scene->groups.count)))
            return false;
        scene->cohort_groups[i] = word_map_get(&by_key, key) - 1;
        scene->groups.items[scene->cohort_groups[i]].total += cohort->count;
    }
    return true;
}

static void compare_inferred_waits(struct ascope_scene *scene)
{
    const struct ascope_snapshot *snapshot = scene->snapshot;
    uint64_t *signatures = calloc(snapshot->frame_count + 1, sizeof *signatures);
    if (!arena_check(&scene->arena, signatures))
        return;
    VECTOR_EACH (entry, &scene->inferred_waits)
        signatures[snapshot->waits[entry->item].frame] +=
            waits_signature(&scene->report.tree.labeller, (struct wait_set){{entry->item, 1}});
    VECTOR_EACH (branch, &scene->branches) {
        struct scene_group *group = &scene->groups.items[scene->cohort_groups[branch->cohort]];
        uint64_t signature = signatures[branch->leaf] | 1;
        group->has_mixed_waits |= group->inferred_waits && group->inferred_waits != signature;
        group->inferred_waits = signature;
    }
    free(signatures);
}

static bool merge_stacks(struct ascope_scene *scene)
{
    AUTO_VECTOR task_list tasks = {0};
    AUTO_VECTOR lineage descendants = {0};
    struct ascope_error *err = select_tasks(scene->snapshot, &scene->options.filter, &tasks);
    bool fits = !err;
    ascope_error_destroy(err);
    return fits && lineage_list(&tasks, &descendants) &&
           vector_reserve(&scene->branches, tasks.count) &&
           stack_tree_init_families(&scene->report.tree, scene->snapshot, &descendants,
                                    &scene->branches);
}

static bool index_scene(struct ascope_scene *scene)
{
    const struct ascope_snapshot *snapshot = scene->snapshot;
    struct arena *arena = &scene->arena;
    scene->site_keys = arena_allocate(arena, snapshot->site_count * sizeof *scene->site_keys);
    scene->writer.sites = arena_allocate(arena, snapshot->site_count * sizeof(struct site_text));
    scene->ages = arena_allocate(arena, snapshot->task_count * sizeof *scene->ages);
    scene->first_branches = arena_allocate(arena, snapshot->task_count * sizeof(uint32_t));
    if (arena->failed || !vector_reserve(&scene->tasks, snapshot->task_count))
        return false;
    for (size_t i = 0; i < snapshot->site_count; i++) {
        const struct ascope_site *site = &snapshot->sites[i];
        scene->site_keys[i] = text_hash(
            text_hash((uint64_t)site->state << 32 | site->line << 4 | site->kind, site->function),
            site->file);
    }
    index_tasks(scene);
    index_inferred_waits(scene);
    index_resources(scene);
    entry_list *lists[] = {&scene->tasks,    &scene->inferred_waits, &scene->waiters,
                           &scene->holdings, &scene->queued,         &scene->resources};
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        arena_check(arena, vector_sort_by_key(lists[i]));
    if (!merge_stacks(scene) || !find_groups(scene))
        return false;
    for (size_t i = scene->branches.count; i--;)
        scene->first_branches[scene->branches.items[i].task] = i;
    if (scene->inferred_waits.count)
        compare_inferred_waits(scene);
    return !arena->failed;
}

struct ascope_error *ascope_scene_create(struct ascope_snapshot *snapshot,
                                         const struct ascope_query *query,
                                         struct ascope_scene **created)
{
    struct ascope_scene *scene = calloc(1, sizeof *scene);
    if (!scene) {
        ascope_snapshot_destroy(snapshot);
        return error_no_memory();
    }
    scene->snapshot = snapshot;
    scene->locals_task = query->locals_task;
    scene->report = (struct report){.snapshot = snapshot, .options = &scene->options};
    scene->writer = (struct text_writer){&scene->report, snapshot,
                                         fmemopen(scene->scratch, sizeof scene->scratch - 1, "w")};
    if (!scene->writer.out || !index_scene(scene) || !listing_init(scene) ||
        !listing_update(scene, query, (struct scope){0})) {
        ascope_scene_destroy(scene);
        return error_no_memory();
    }
    *created = scene;
    return NULL;
}

const struct ascope_snapshot *ascope_scene_snapshot(const struct ascope_scene *scene)
{
    return scene->snapshot;
}

void ascope_scene_destroy(struct ascope_scene *scene)
{
    if (!scene)
        return;
    listing_deinit(&scene->listing);
    fclose_pointee(&scene->writer.out);
    arena_deinit(&scene->writer.arena);
    void *blocks[] = {scene->writer.path.items, scene->branches.items, scene->groups.items,
                      scene->own_texts.items,   scene->tasks.items,    scene->inferred_waits.items,
                      scene->waiters.items,     scene->holdings.items, scene->queued.items,
                      scene->resources.items};
    for (size_t i = 0; i < COUNT_OF(blocks); i++)
        free(blocks[i]);
    stack_tree_deinit(&scene->report.tree);
    arena_deinit(&scene->arena);
    ascope_snapshot_destroy(scene->snapshot);
    free(scene);
}
