#include "analysis/changes.h"

#include "analysis/frame_trees.h"
#include "base/bytes.h"
#include "base/error.h"

/// The frames from a root down to one frame.
struct path {
    uint64_t whole;
    uint64_t own; ///< the key of those outside libraries, or 0 if there is none
    uint32_t length;
    uint16_t marks;
};

struct grouper {
    struct changes *changes;
    struct change_options options;
    struct word_map group_by_key; ///< to an index, plus one
    VECTOR(struct path) paths;    ///< for each frame of the task at hand
    VECTOR(uint32_t) leaf_groups; ///< for each leaf of each later shape
    VECTOR(size_t) first_leaves;  ///< for each later shape, and one more
};

static void grouper_deinit(struct grouper *grouper)
{
    word_map_deinit(&grouper->group_by_key);
    free(grouper->paths.items);
    free(grouper->leaf_groups.items);
    free(grouper->first_leaves.items);
}

static bool add_branches(struct grouper *grouper, enum side side, const struct task_shape *shape,
                         uint32_t leaf, struct path path)
{
    struct changes *changes = grouper->changes;
    const struct ascope_task *task = shape->task;
    uint64_t key = mix_hash(grouper->options.folds_libraries && path.own ? path.own : path.whole,
                            census_spawn_key(&changes->censuses[side], task));
    key = mix_hash(key, path.marks << 1 | (task->state == ASCOPE_TASK_FINISHED));
    uint64_t known = word_map_get(&grouper->group_by_key, key);
    if (!known &&
        !(vector_push(&changes->groups,
                      {.side = side, shape, leaf, path.length, path.marks, .longest_age_ms = -1}) &&
          word_map_set(&grouper->group_by_key, key, known = changes->groups.count)))
        return false;
    struct group_change *group = &changes->groups.items[known - 1];
    group->counts[side] += shape->count;
    group->has_siblings |= path.length != task->frames.count;
    group->unmoved += shape->unmoved;
    if (group->side == side) {
        group->has_mixed_waits |= shape->has_mixed_waits || shape->waits != group->shape->waits;
        group->longest_age_ms = MAX(group->longest_age_ms, shape->longest_age_ms);
    }
    return side == BEFORE || vector_push(&grouper->leaf_groups, known - 1);
}

static bool add_shape(struct grouper *grouper, enum side side, const struct task_shape *shape)
{
    const struct census *census = &grouper->changes->censuses[side];
    const struct ascope_snapshot *snapshot = census->snapshot;
    struct ascope_frame_tree tree = shape->task->frames;
    if (!vector_reserve(&grouper->paths, tree.count))
        return false;
    for (uint32_t i = 0; i < tree.count; i++) {
        const struct ascope_frame *frame = &snapshot->frames[tree.first + i];
        struct path path = i ? grouper->paths.items[frame->parent - tree.first] : (struct path){0};
        path.whole = mix_hash(path.whole, census->site_keys[frame->site]);
        if (!snapshot->sites[frame->site].library)
            path.own = mix_hash(path.own, census->site_keys[frame->site]);
        path.length++;
        path.marks |= frame->marks;
        grouper->paths.items[i] = path;
        if (frame_ends_branch(snapshot->frames, tree, tree.first + i) &&
            !add_branches(grouper, side, shape, tree.first + i, path))
            return false;
    }
    if (shape->task->state != ASCOPE_TASK_FINISHED &&
        !(snapshot->frames[tree.first].marks & ASCOPE_MARK_UNVERIFIED)) {
        grouper->changes->totals[side] += shape->count;
        grouper->changes->unmoved += shape->unmoved;
        grouper->changes->may_be_replaced |=
            shape->unmoved && task_may_be_replacement(snapshot, shape->task);
    }
    return true;
}

static bool list_unmoved(struct grouper *grouper)
{
    const struct census *census = &grouper->changes->censuses[AFTER];
    for (size_t i = 0; i < census->snapshot->task_count; i++) {
        if (!census->is_unmoved[i])
            continue;
        const struct ascope_task *task = &census->snapshot->tasks[i];
        const size_t *leaves = &grouper->first_leaves.items[census->task_shapes[i]];
        for (size_t leaf = leaves[0]; leaf < leaves[1]; leaf++) {
            struct group_change *group =
                &grouper->changes->groups.items[grouper->leaf_groups.items[leaf]];
            bool is_listed =
                group->unmoved_tasks.count && *vector_last(&group->unmoved_tasks) == task;
            if (!is_listed && !vector_push(&group->unmoved_tasks, task))
                return false;
        }
    }
    return true;
}

static bool group_shapes(struct changes *changes, struct change_options options)
{
    CLEANUP(grouper_deinit) struct grouper grouper = {changes, options};
    bool fits = vector_push(&grouper.first_leaves, 0);
    VECTOR_EACH (shape, &changes->censuses[AFTER].shapes)
        fits = fits && add_shape(&grouper, AFTER, shape) &&
               vector_push(&grouper.first_leaves, grouper.leaf_groups.count);
    VECTOR_EACH (shape, &changes->censuses[BEFORE].shapes)
        fits = fits && add_shape(&grouper, BEFORE, shape);
    return fits && (!options.lists_unmoved || list_unmoved(&grouper));
}

static int compare_groups(const void *left, const void *right)
{
    const struct group_change *a = left, *b = right;
    int64_t x = group_growth(a), y = group_growth(b);
    const int64_t orders[] = {(y > 0) - (x > 0),
                              (y < 0) - (x < 0),
                              llabs(y) - llabs(x),
                              (int64_t)b->unmoved - a->unmoved,
                              (int64_t)b->counts[AFTER] - a->counts[AFTER],
                              (int64_t)b->side - a->side,
                              (int64_t)a->leaf - b->leaf};
    for (size_t i = 0; i < COUNT_OF(orders); i++)
        if (orders[i])
            return orders[i] < 0 ? -1 : 1;
    return 0;
}

static struct ascope_error *take_census(struct census *census,
                                        const struct ascope_snapshot *snapshot,
                                        const struct ascope_filter *filter)
{
    AUTO_VECTOR task_list tasks = {0};
    bool is_filtered = filter->with_count || filter->without_count;
    struct ascope_error *err = is_filtered ? select_tasks(snapshot, filter, &tasks) : NULL;
    return err || census_init(census, snapshot, is_filtered ? &tasks : NULL) ? err
                                                                             : error_no_memory();
}

struct ascope_error *changes_init(struct changes *changes,
                                  const struct ascope_snapshot *const snapshots[SIDES],
                                  struct change_options options)
{
    *changes =
        (struct changes){.follows_tasks = can_follow_tasks(snapshots[BEFORE], snapshots[AFTER])};
    for (enum side side = BEFORE; side < SIDES; side++) {
        struct ascope_error *err =
            take_census(&changes->censuses[side], snapshots[side], options.filter);
        if (err)
            return err;
    }
    if (!census_match(&changes->censuses[AFTER], &changes->censuses[BEFORE]) ||
        !group_shapes(changes, options))
        return error_no_memory();
    vector_sort(&changes->groups, compare_groups);
    return NULL;
}

void changes_deinit(struct changes *changes)
{
    for (enum side side = BEFORE; side < SIDES; side++)
        census_deinit(&changes->censuses[side]);
    VECTOR_EACH (group, &changes->groups)
        free(group->unmoved_tasks.items);
    free(changes->groups.items);
}

const char *group_change_name(const struct group_change *group)
{
    int64_t growth = group_growth(group);
    return growth > 0   ? group->counts[BEFORE] ? "grew" : "came"
           : growth < 0 ? group->counts[AFTER] ? "shrank" : "went"
                        : "same";
}
