/// The kernel's totals, as a snapshot of the trees that they are about. So they get the same names
/// and labels as a sample would.
#include "snapshot/recorded/recorded.h"
#include "tracing/tracer.h"

struct total {
    struct ascope_probed_place place;
    uint64_t time;
};

struct reading {
    struct tracer *tracer;
    struct builder builder;
    uint64_t end;
    VECTOR(struct total) totals;
    struct word_map first_events; ///< by task
    struct word_map settled; ///< by task, since when it has been where the last snapshot has it
    struct word_map trees;   ///< by hash, to an index of the builder's tasks plus one
};

static void take_total(void *context, const void *key, const void *value)
{
    struct reading *reading = context;
    struct total total = {*(const struct ascope_probed_place *)key, load_word(value)};
    tracer_check(reading->tracer, vector_push(&reading->totals, total));
}

static void take_task(void *context, const void *key, const void *value)
{
    struct reading *reading = context;
    const struct ascope_probed_task *task = value;
    const struct tracer *tracer = reading->tracer;
    // A C++ task's leaf is certain only once it is resumed, and a task may have gone unseen.
    if (tracer->trace->has_addresses && tracer->recapture.snapshot &&
        task->place.activity >= ASCOPE_PROBED_WAITING && task->since < tracer->last_capture)
        tracer_check(reading->tracer, word_map_set(&reading->settled, load_word(key), task->since));
    else if (task->place.activity != ASCOPE_PROBED_GONE && task->since < reading->end)
        take_total(reading, &task->place, &(uint64_t){reading->end - task->since});
    tracer_check(reading->tracer,
                 word_map_set(&reading->first_events, load_word(key), MAX(task->first_event, 1)));
}

static void add_frame(struct builder *builder, struct frame_state *state, uint32_t parent,
                      uint16_t marks)
{
    arena_check(builder->arena,
                state && vector_push(&builder->frames, {.site = builder_state_site(builder, state),
                                                        .parent = parent,
                                                        .marks = marks}));
}

static void add_wait(struct builder *builder, uint64_t word)
{
    enum { LONGEST_REASON = 4096 };
    uint64_t kind = word >> ASCOPE_WAIT_KIND_SHIFT, value = low_bits(word, ASCOPE_WAIT_KIND_SHIFT);
    struct ascope_wait wait = {kind < ASCOPE_WAIT_KIND_COUNT ? kind : ASCOPE_WAIT_UNKNOWN,
                               ASCOPE_NONE, ASCOPE_NONE};
    if (wait.kind == ASCOPE_WAIT_REASON &&
        !(wait.reason = program_read_string(&builder->walker->program, value, LONGEST_REASON,
                                            builder->arena)))
        wait.kind = ASCOPE_WAIT_UNKNOWN;
    builder_add_wait(builder, wait, value);
}

static struct frame_state *bare_root(struct builder *builder, uint64_t key)
{
    struct catalog *catalog = &builder->walker->catalog;
    struct frame_type *type = catalog_keyed_type(catalog, key);
    return type ? catalog_bare_state(catalog, type, ASCOPE_SITE_RUNNING) : NULL;
}

static void take_tree(void *context, const void *key, const void *value)
{
    struct reading *reading = context;
    struct builder *builder = &reading->builder;
    const struct ascope_probed_tree *tree = value;
    struct ascope_task_details *details = arena_allocate(builder->arena, sizeof *details);
    if (!details || tree->kind == ASCOPE_TREE_READING)
        return;
    bool is_ascent = tree->kind == ASCOPE_TREE_ASCENT;
    uint32_t first = builder->frames.count;
    if (!tree->count)
        add_frame(builder, bare_root(builder, tree->root_key), ASCOPE_NONE, ASCOPE_MARK_INCOMPLETE);
    for (uint32_t i = 0; i < tree->count; i++) {
        struct ascope_probed_frame frame = tree->frames[is_ascent ? tree->count - 1 - i : i];
        add_frame(builder,
                  catalog_state(&builder->walker->catalog,
                                reading->tracer->plan.frame_types.items[frame.type], frame.state,
                                false),
                  i ? first + (is_ascent ? i - 1 : frame.parent) : ASCOPE_NONE,
                  tree->is_incomplete ? ASCOPE_MARK_INCOMPLETE : 0);
    }
    details->waits_for_all = tree->waits_for_all;
    details->waits = (struct ascope_span){builder->waits.count, tree->wait_count};
    for (uint32_t i = 0; i < tree->wait_count; i++)
        add_wait(builder, tree->waits[i]);
    arena_check(builder->arena,
                vector_push(&builder->tasks, {.frames = {first, builder->frames.count - first},
                                              .details = is_ascent ? NULL : details}) &&
                    word_map_set(&reading->trees, load_word(key), builder->tasks.count));
}

static void name_resource(struct builder *builder, uint64_t address, const char *name)
{
    uint64_t known = word_map_get(&builder->resource_at, address);
    if (known && name)
        builder->resources.items[known - 1].name = name;
}

/// By the tables as they are now, or for a target that has ended as they were at the start.
static void name_resources(struct reading *reading)
{
    struct builder *builder = &reading->builder;
    const struct ascope_snapshot *baseline = reading->tracer->baseline;
    for (size_t i = 0; i < baseline->resource_count; i++)
        name_resource(builder, baseline->resources[i].address, baseline->resources[i].name);
    struct walker *walker = builder->walker;
    AUTO_VECTOR entry_list entries = {0};
    if (!reading->tracer->trace->has_target_ended && !reading->tracer->trace->has_addresses)
        tables_read(&walker->recorded->tables, ASCOPE_TABLE_RESOURCES, &entries);
    struct arena *kept = walker->kept;
    walker->kept = builder->arena;
    VECTOR_EACH (entry, &entries)
        if (entry->resource.name && word_map_get(&builder->resource_at, entry->resource.address))
            name_resource(builder, entry->resource.address,
                          recorded_read_name(walker, entry->resource.name));
    walker->kept = kept;
    builder_finish_resources(builder);
}

/// A run may pass through any of a task's functions, so it goes to the outermost alone.
static void add_to_root(struct reading *reading, const struct total *total)
{
    struct stack_profile *wall = &reading->tracer->trace->wall;
    const char *function = follower_name_type(reading->tracer, total->place.where);
    struct ascope_site root = {function ? function : "[an unknown task]", .state = ASCOPE_NONE};
    // A finished frame is resumed only to be destroyed.
    if (!total->place.where)
        return;
    const char *activity = total->place.activity == ASCOPE_PROBED_NEW ? "ready" : "running";
    stack_profile_add(wall, stack_profile_push(wall, ASCOPE_NONE, &root),
                      (struct profile_activity){activity}, total->time);
}

static int compare_totals(const void *left, const void *right)
{
    return memcmp(left, right, sizeof(struct ascope_probed_place));
}

static void weigh(struct reading *reading, const struct ascope_snapshot *snapshot,
                  struct ascope_task task, const struct total *total)
{
    task.state = !task.details                                  ? ASCOPE_TASK_SUSPENDED
                 : total->place.activity == ASCOPE_PROBED_READY ? ASCOPE_TASK_READY
                                                                : ASCOPE_TASK_WAITING;
    tracer_weigh_task(reading->tracer, snapshot, &task, total->time);
}

static void add_totals(struct reading *reading, const struct ascope_snapshot *trees,
                       const struct ascope_snapshot *replayed)
{
    snapshot_pool_unnamed_resources(trees);
    vector_sort(&reading->totals, compare_totals);
    VECTOR_EACH (total, &reading->totals) {
        if (total != vector_last(&reading->totals) && !compare_totals(total, total + 1)) {
            total[1].time += total->time;
            continue;
        }
        uint64_t tree = word_map_get(&reading->trees, total->place.where);
        const struct ascope_task *task = replayed
                                             ? keyed_floor(replayed->tasks, replayed->task_count,
                                                           sizeof *task, total->place.where)
                                             : NULL;
        if (total->place.activity < ASCOPE_PROBED_WAITING)
            add_to_root(reading, total);
        else if (tree)
            weigh(reading, trees, trees->tasks[tree - 1], total);
        else if (task && task->id == total->place.where)
            weigh(reading, replayed, *task, total);
    }
}

static void add_settled(struct reading *reading)
{
    const struct ascope_snapshot *last = reading->tracer->recapture.snapshot;
    for (size_t i = 0; reading->settled.count && i < last->task_count; i++) {
        uint64_t since =
            word_map_get(&reading->settled, tracer_key_of(reading->tracer, &last->tasks[i]));
        if (since && since < reading->end)
            tracer_weigh_task(reading->tracer, last, &last->tasks[i], reading->end - since);
    }
}

/// Until its first event, a task was where the baseline has it.
static void add_baseline(struct reading *reading)
{
    struct tracer *tracer = reading->tracer;
    const struct ascope_snapshot *baseline = tracer->baseline;
    uint64_t start = tracer->trace->start;
    AUTO_VECTOR task_list unmoved = {0};
    for (const struct ascope_task *task = baseline->tasks;
         task < baseline->tasks + baseline->task_count; task++) {
        uint64_t first_event = tracer->trace->has_addresses
                                   ? accounts_rest_until(tracer, task)
                                   : word_map_get(&reading->first_events, task->id);
        if (!first_event)
            tracer_check(tracer, vector_push(&unmoved, task));
        else if (first_event > start)
            tracer_weigh_task(tracer, baseline, task, MIN(first_event, reading->end) - start);
    }
    tracer_weigh_tasks(tracer, baseline, &unmoved, reading->end - start, NULL);
}

void tracer_add_probe_totals(struct tracer *tracer, uint64_t end)
{
    struct stored_snapshot trees = {0};
    struct reading reading = {tracer, {tracer->recapture.walker, &trees.arena}, end};
    struct builder *builder = &reading.builder;
    tracer->operations->read_map(tracer->probes, ASCOPE_MAP_TOTALS, take_total, &reading);
    tracer->operations->read_map(tracer->probes, ASCOPE_MAP_TASKS, take_task, &reading);
    tracer->operations->read_map(tracer->probes, ASCOPE_MAP_TREES, take_tree, &reading);
    name_resources(&reading);
    builder_hand_over(builder, &trees);
    bool has_readings = tracer->trace->has_addresses && builder->walker->catalog.task_kinds.count;
    struct ascope_snapshot *replayed = has_readings ? tracer_replay_readings(tracer) : NULL;
    if (tracer_check(tracer, !trees.arena.failed))
        add_totals(&reading, &trees.snapshot, replayed);
    ascope_snapshot_destroy(replayed);
    add_settled(&reading);
    add_baseline(&reading);

    arena_deinit(&trees.arena);
    free(reading.totals.items);
    word_map_deinit(&reading.first_events);
    word_map_deinit(&reading.settled);
    word_map_deinit(&reading.trees);
}
