#include "browsing/scene.h"
#include "browsing/task_times.h"

bool listing_init(struct ascope_scene *scene)
{
    struct listing *listing = &scene->listing;
    struct arena *arena = &scene->arena;
    const struct stack_tree *tree = &scene->report.tree;
    size_t tasks = scene->snapshot->task_count;
    listing->is_matched = arena_allocate(arena, tasks + 1);
    listing->is_in_scope = arena_allocate(arena, tasks + 1);
    listing->cohorts = arena_allocate(arena, (tree->cohorts.count + 1) * sizeof(struct tally));
    listing->groups = arena_allocate(arena, (scene->groups.count + 1) * sizeof(struct tally));
    listing->forks = arena_allocate(arena, (tree->nodes.count + 1) * sizeof *listing->forks);
    listing->matched_rows.items = arena_allocate(arena, (tasks + 1) * sizeof(uint32_t));
    listing->scoped_rows = arena_allocate(arena, (tasks + 1) * sizeof(uint32_t));
    listing->resource_rows.items =
        arena_allocate(arena, (scene->resources.count + 1) * sizeof(uint32_t));
    return !arena->failed && vector_reserve(&listing->sorted, tasks) &&
           vector_reserve(&listing->group_rows, scene->groups.count);
}

void listing_deinit(struct listing *listing)
{
    call_tree_deinit(&listing->tree);
    call_tree_deinit(&listing->flame);
    free(listing->sorted.items);
    free(listing->group_rows.items);
}

static void add_to_tally(struct tally *tally, struct tally more)
{
    if (more.count && (!tally->count || more.age_ms > tally->age_ms)) {
        tally->branch = more.branch;
        tally->age_ms = more.age_ms;
    }
    tally->count += more.count;
}

static void count_branches(struct ascope_scene *scene)
{
    struct listing *listing = &scene->listing;
    const struct stack_tree *tree = &scene->report.tree;
    memset(listing->cohorts, 0, tree->cohorts.count * sizeof *listing->cohorts);
    memset(listing->groups, 0, scene->groups.count * sizeof *listing->groups);
    memset(listing->forks, 0, tree->nodes.count * sizeof *listing->forks);
    for (uint32_t i = 0; i < scene->branches.count; i++) {
        const struct merged_branch *branch = &scene->branches.items[i];
        if (!listing->is_matched[branch->task])
            continue;
        add_to_tally(&listing->cohorts[branch->cohort],
                     (struct tally){1, i, scene->ages[branch->task]});
        if (branch->fork != ASCOPE_NONE)
            listing->forks[branch->fork]++;
    }
    for (size_t i = 0; i < tree->cohorts.count; i++)
        add_to_tally(&listing->groups[scene->cohort_groups[i]], listing->cohorts[i]);
}

/// Ties go by the groups' own keys, so that rows do not change places from one scene to the next.
static bool order_groups(struct ascope_scene *scene)
{
    entry_list *rows = &scene->listing.group_rows;
    rows->count = 0;
    for (uint32_t i = 0; i < scene->groups.count; i++) {
        const struct scene_group *group = &scene->groups.items[i];
        uint32_t count = scene->listing.groups[i].count;
        if (count)
            rows->items[rows->count++] = (struct entry){
                (uint64_t)group->section << 62 | (uint64_t)~count << 30 | group->key >> 34, i};
    }
    return vector_sort_by_key(rows);
}

/// The tasks that are likeliest to be of interest have the lowest. Unknown times have none.
static bool find_rank(const struct ascope_scene *scene, enum ascope_order order, uint32_t index,
                      uint64_t *rank)
{
    static const uint8_t state_ranks[] = {
        [ASCOPE_TASK_RUNNING] = 0,   [ASCOPE_TASK_READY] = 1,    [ASCOPE_TASK_WAITING] = 2,
        [ASCOPE_TASK_SUSPENDED] = 3, [ASCOPE_TASK_FINISHED] = 4,
    };
    const struct ascope_task *task = &scene->snapshot->tasks[index];
    if (order <= ASCOPE_ORDER_STATE) {
        *rank = order == ASCOPE_ORDER_ID ? 0 : state_ranks[task->state];
        return true;
    }
    int64_t time = order == ASCOPE_ORDER_AGE ? scene->ages[index]
                                             : task_times(task).ns[order - ASCOPE_ORDER_BUSY];
    *rank = ~time;
    return time >= 0;
}

static bool sort_tasks(struct ascope_scene *scene, const struct ascope_query *query)
{
    entry_list *sorted = &scene->listing.sorted;
    size_t count = scene->tasks.count, unknown = count;
    sorted->count = 0;
    for (size_t i = 0; i < count; i++) {
        uint32_t task = scene->tasks.items[query->is_reversed ? count - 1 - i : i].item;
        uint64_t rank;
        size_t place = find_rank(scene, query->order, task, &rank) ? sorted->count++ : --unknown;
        sorted->items[place].key = query->is_reversed ? ~rank : rank;
        sorted->items[place].item = task;
    }
    bool fits = vector_sort_by_key(sorted);
    for (size_t high = count; unknown + 1 < high; unknown++) {
        struct entry entry = sorted->items[unknown];
        sorted->items[unknown] = sorted->items[--high];
        sorted->items[high] = entry;
    }
    sorted->count = count;
    return fits;
}

static void mark_entries(struct listing *listing, const entry_list *list, uint64_t low,
                         uint64_t high)
{
    struct ascope_span span = entries_between(list, low, high);
    bool *is_in_scope = listing->is_in_scope;
    const struct entry *entries = list->items;
    for (uint32_t i = span.first; i < span.first + span.count; i++)
        is_in_scope[entries[i].item] = true;
}

static bool mark_stacks(struct ascope_scene *scene, struct scope scope)
{
    struct listing *listing = &scene->listing;
    const struct stack_tree *tree = &scene->report.tree;
    const struct call_tree *calls = scope.kind == SCOPE_TREE ? &listing->tree : &listing->flame;
    const struct call *call = scope.kind == SCOPE_GROUP ? NULL : call_tree_find(calls, scope.key);
    AUTO_FREE bool *cohorts = calloc(tree->cohorts.count + 1, sizeof *cohorts);
    if (!cohorts)
        return false;
    for (size_t i = 0; i < tree->cohorts.count; i++)
        cohorts[i] = call ? call_leads_to(calls, call, tree->cohorts.items[i].node)
                          : scene->groups.items[scene->cohort_groups[i]].key == scope.key;
    scene_mark_tasks(scene, cohorts, listing->is_in_scope);
    return true;
}

static void list_matches(struct listing *listing)
{
    size_t count = 0;
    uint32_t *rows = listing->matched_rows.items;
    const bool *is_matched = listing->is_matched;
    VECTOR_EACH (entry, &listing->sorted) {
        rows[count] = entry->item;
        count += is_matched[entry->item];
    }
    listing->matched_rows.count = count;
}

static bool list_scope(struct ascope_scene *scene, struct scope scope)
{
    struct listing *listing = &scene->listing;
    const struct ascope_snapshot *snapshot = scene->snapshot;
    listing->task_rows = listing->matched_rows;
    if (scope.kind == SCOPE_ALL)
        return true;
    memset(listing->is_in_scope, false, snapshot->task_count);
    if (scope.kind == SCOPE_QUEUE) {
        mark_entries(listing, &scene->queued, scope.key << 32, scope.key << 32 | UINT32_MAX);
    } else if (scope.kind == SCOPE_WAITERS) {
        for (size_t i = 0; i < snapshot->resource_count; i++)
            if (snapshot->resources[i].address == scope.key)
                mark_entries(listing, &scene->waiters, i, i);
    } else if (!mark_stacks(scene, scope)) {
        return false;
    }
    size_t count = 0;
    struct rows matched = listing->matched_rows;
    uint32_t *rows = listing->scoped_rows;
    const bool *is_in_scope = listing->is_in_scope;
    for (size_t i = 0; i < matched.count; i++) {
        rows[count] = matched.items[i];
        count += is_in_scope[matched.items[i]];
    }
    listing->task_rows = (struct rows){rows, count};
    return true;
}

bool listing_update(struct ascope_scene *scene, const struct ascope_query *query,
                    struct scope scope)
{
    struct listing *listing = &scene->listing;
    const struct ascope_query *last = &listing->query;
    bool filters = !listing->is_current || strcmp(query->filter, last->filter) != 0;
    bool folds = filters || query->shows_libraries != last->shows_libraries;
    bool sorts = !listing->is_current || query->order != last->order ||
                 query->is_reversed != last->is_reversed;
    bool lists =
        folds || sorts || scope.kind != listing->scope.kind || scope.key != listing->scope.key;
    listing->query = *query;
    listing->scope = scope;
    listing->is_current = false;
    if (filters) {
        if (!listing_match(scene, query->filter))
            return false;
        count_branches(scene);
    }
    if ((filters && !order_groups(scene)) || (sorts && !sort_tasks(scene, query)) ||
        (folds && !(call_tree_build(&listing->tree, scene, true) &&
                    call_tree_build(&listing->flame, scene, false))))
        return false;
    if (filters || sorts)
        list_matches(listing);
    listing->is_current = !lists || list_scope(scene, scope);
    return listing->is_current;
}
