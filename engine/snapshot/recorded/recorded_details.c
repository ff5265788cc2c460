/// What the tables say of tasks, queues and resources, in the snapshot's terms.
#include "base/clock.h"
#include "snapshot/builder.h"
#include "snapshot/recorded/recorded.h"

enum { LONGEST_STRING = 4096 };

struct ranked {
    uint64_t key;
    uint32_t index;
};

struct describer {
    struct builder *builder;
    struct walker *walker;
    int64_t now_ms;
    struct word_map places;       ///< by address, to a site plus one
    struct word_map reasons;      ///< by address
    struct word_map queues;       ///< by queue_key(), to an index plus one
    VECTOR(struct ranked) queued; ///< entries, by queue and order
};

static int64_t entry_time_ms(const struct table_entry *entry)
{
    uint64_t tick = entry->status >> ASCOPE_STATUS_TICK_SHIFT;
    uint64_t fraction = low_bits(tick, ASCOPE_TICK_SECONDS_SHIFT) << ASCOPE_TICK_NANOSECONDS_SHIFT;
    return (int64_t)((tick >> ASCOPE_TICK_SECONDS_SHIFT) * 1000 + fraction / MILLISECOND);
}

static const char *read_string(struct describer *describer, uint64_t address)
{
    return address ? program_read_string(&describer->walker->program, address, LONGEST_STRING,
                                         describer->builder->arena)
                   : NULL;
}

static uint32_t site_of_place(struct describer *describer, uint64_t address)
{
    uint64_t known = address ? word_map_get(&describer->places, address) : ASCOPE_NONE + 1UL;
    if (known)
        return known - 1;
    struct ascope_place place;
    uint32_t site = ASCOPE_NONE;
    if (program_read(&describer->walker->program, address, &place, sizeof place)) {
        const char *function = read_string(describer, (uintptr_t)place.function);
        const char *file = read_string(describer, (uintptr_t)place.file);
        site = builder_site(describer->builder,
                            (struct ascope_site){.function = function ? function : "??",
                                                 .file = place.line ? file : NULL,
                                                 .line = file ? place.line : 0,
                                                 .state = ASCOPE_NONE,
                                                 .kind = ASCOPE_SITE_PLACE});
    }
    arena_check(describer->builder->arena, word_map_set(&describer->places, address, site + 1UL));
    return site;
}

static const char *reason_at(struct describer *describer, uint64_t address)
{
    const char *reason = word_map_get_pointer(&describer->reasons, address);
    if (!reason && (reason = read_string(describer, address)))
        arena_check(describer->builder->arena,
                    word_map_set(&describer->reasons, address, (uintptr_t)reason));
    return reason;
}

static void add_wait(struct describer *describer, const struct table_entry *entry, uint64_t word)
{
    uint64_t kind = word >> ASCOPE_WAIT_KIND_SHIFT, value = low_bits(word, ASCOPE_WAIT_KIND_SHIFT);
    struct ascope_wait wait = {kind < ASCOPE_WAIT_KIND_COUNT ? kind : ASCOPE_WAIT_UNKNOWN,
                               ASCOPE_NONE, ASCOPE_NONE};
    if (wait.kind == ASCOPE_WAIT_REASON && !(wait.reason = reason_at(describer, value)))
        wait.kind = ASCOPE_WAIT_UNKNOWN;
    else if (wait.kind == ASCOPE_WAIT_TASK)
        wait.task = entry_task_id(entry, value);
    else if (wait.kind == ASCOPE_WAIT_TIMER)
        wait.time_left_ms = (int64_t)value / 1000 - describer->now_ms;
    else if (wait.kind == ASCOPE_WAIT_READABLE || wait.kind == ASCOPE_WAIT_WRITABLE)
        wait.descriptor = (int)value;
    builder_add_wait(describer->builder, wait, value);
}

static void add_waits(struct describer *describer, const struct table_entry *entry,
                      struct ascope_task_details *details, struct ascope_span listed)
{
    unsigned kind = entry->task.wait >> ASCOPE_WAIT_KIND_SHIFT;
    details->waits_for_all = kind == ASCOPE_WAIT_ALL_OF;
    details->waits.first = describer->builder->waits.count;
    for (uint32_t i = 0; i < listed.count; i++)
        add_wait(describer, entry,
                 describer->walker->recorded->listed_waits.items[listed.first + i]);
    if (kind != ASCOPE_WAIT_UNKNOWN && kind < ASCOPE_WAIT_ANY_OF)
        add_wait(describer, entry, entry->task.wait);
    details->waits.count = describer->builder->waits.count - details->waits.first;
}

static uint64_t queue_key(const struct table_entry *entry, uint64_t number)
{
    return (uint64_t)entry->copy << 32 | number;
}

static void note_queued(struct describer *describer, const struct table_entry *entry,
                        uint32_t index)
{
    uint64_t known = word_map_get(
        &describer->queues, queue_key(entry, entry->task.queued >> ASCOPE_QUEUE_NUMBER_SHIFT));
    // With its sign bit turned over, the order sorts as an unsigned number.
    uint64_t order = low_bits(entry->task.queued, ASCOPE_QUEUE_NUMBER_SHIFT) ^
                     UINT64_C(1) << (ASCOPE_QUEUE_NUMBER_SHIFT - 1);
    if (known && known <= UINT16_MAX)
        arena_check(describer->builder->arena,
                    vector_push(&describer->queued,
                                {(known - 1) << ASCOPE_QUEUE_NUMBER_SHIFT | order, index}));
}

static void set_state(struct describer *describer, uint32_t index, struct ascope_task *task,
                      struct ascope_span listed_waits)
{
    struct recorded *recorded = describer->walker->recorded;
    const struct table_entry *entry = &recorded->entries.items[index];
    const struct recorded_task *read = &recorded->tasks[index];
    struct ascope_task_details *details = &recorded->details[index];
    switch (entry_state(entry)) {
    case ASCOPE_RECORD_QUEUED:
        task->state = ASCOPE_TASK_READY;
        note_queued(describer, entry, index);
        break;
    case ASCOPE_RECORD_PARKED:
        details->is_woken = entry->task.is_woken;
        task->state = details->is_woken ? ASCOPE_TASK_READY : ASCOPE_TASK_WAITING;
        add_waits(describer, entry, details, listed_waits);
        break;
    case ASCOPE_RECORD_RUNNING:
        task->thread = read->is_scanned
                           ? ASCOPE_NONE
                           : walker_thread_index(describer->walker, entry->task.thread);
        // The child of a fork() has the records of the runs that it left behind.
        if (task->thread != ASCOPE_NONE || (!read->predates_sample && !read->is_scanned))
            task->state = ASCOPE_TASK_RUNNING;
        break;
    default:
        break;
    }
}

static void add_task(struct describer *describer, uint32_t index)
{
    struct recorded *recorded = describer->walker->recorded;
    const struct table_entry *entry = &recorded->entries.items[index];
    struct ascope_task *task = builder_add_task(describer->builder, recorded->tasks[index].root);
    if (!task)
        return;
    struct ascope_task_details *details = &recorded->details[index];
    struct ascope_span listed_waits = details->waits;
    task->id = entry_task_id(entry, entry->task.id);
    task->details = details;
    details->record = entry->address;
    details->waits = (struct ascope_span){0};
    details->age_ms = MAX(0, describer->now_ms - entry_time_ms(entry));
    details->spawner = entry_task_id(entry, entry->task.spawner);
    details->spawn_site = site_of_place(describer, entry->task.site);
    details->queue = ASCOPE_NONE;
    if (task->state == ASCOPE_TASK_SUSPENDED && !recorded->tasks[index].has_outrun_scan)
        set_state(describer, index, task, listed_waits);
}

/// The records of one kind, each with its name if `names` is given. One that has not held still
/// meanwhile is gone.
static void read_table(struct describer *describer, enum ascope_table_kind kind,
                       entry_list *entries, const char ***names)
{
    struct walker *walker = describer->walker;
    tables_read(&walker->recorded->tables, kind, entries);
    if (names &&
        !(*names = arena_allocate(&walker->program.arena, entries->count * sizeof **names + 1)))
        entries->count = 0;
    for (size_t i = 0; names && i < entries->count; i++) {
        const struct table_entry *entry = &entries->items[i];
        uint64_t name = kind == ASCOPE_TABLE_QUEUES ? entry->queue.name : entry->resource.name;
        bool is_used = kind == ASCOPE_TABLE_QUEUES ||
                       word_map_get(&describer->builder->resource_at, entry->resource.address);
        (*names)[i] = name && is_used ? recorded_read_name(walker, name) : NULL;
    }
    if (walker->target->motion)
        tables_read_again(&walker->recorded->tables, kind, entries->items, NULL, entries->count);
}

static void add_queues(struct describer *describer)
{
    struct builder *builder = describer->builder;
    AUTO_VECTOR entry_list entries = {0};
    const char **names;
    read_table(describer, ASCOPE_TABLE_QUEUES, &entries, &names);
    VECTOR_EACH (entry, &entries)
        if (!entry->is_gone)
            arena_check(builder->arena,
                        vector_push(&builder->queues, {names[entry - entries.items]}) &&
                            word_map_set(&describer->queues, queue_key(entry, entry->queue.number),
                                         builder->queues.count));
}

static void rank_queued(struct describer *describer)
{
    struct builder *builder = describer->builder;
    arena_check(builder->arena, vector_sort_by_key(&describer->queued));
    VECTOR_EACH (queued, &describer->queued) {
        struct ascope_task_details *details = &describer->walker->recorded->details[queued->index];
        details->queue = queued->key >> ASCOPE_QUEUE_NUMBER_SHIFT;
        details->queue_position = ++builder->queues.items[details->queue].length;
    }
}

static void add_holds(struct describer *describer)
{
    AUTO_VECTOR entry_list entries = {0};
    read_table(describer, ASCOPE_TABLE_HOLDS, &entries, NULL);
    VECTOR_EACH (entry, &entries) {
        const struct ascope_hold_record *hold = &entry->hold;
        uint64_t kind = hold->held >> ASCOPE_WAIT_KIND_SHIFT;
        if (!entry->is_gone)
            builder_add_hold(
                describer->builder,
                (struct ascope_hold){.task = entry_task_id(entry, hold->holder),
                                     .thread = (int)hold->thread,
                                     .kind = kind < ASCOPE_WAIT_KIND_COUNT ? kind : ASCOPE_WAIT_KEY,
                                     .amount = hold->amount,
                                     .site = site_of_place(describer, hold->site),
                                     .frame = ASCOPE_NONE},
                low_bits(hold->held, ASCOPE_WAIT_KIND_SHIFT));
    }
}

static void name_resources(struct describer *describer)
{
    struct builder *builder = describer->builder;
    AUTO_VECTOR entry_list entries = {0};
    const char **names;
    read_table(describer, ASCOPE_TABLE_RESOURCES, &entries, &names);
    VECTOR_EACH (entry, &entries) {
        uint64_t known =
            entry->is_gone ? 0 : word_map_get(&builder->resource_at, entry->resource.address);
        if (known) {
            builder->resources.items[known - 1].name = names[entry - entries.items];
            builder->resources.items[known - 1].capacity = entry->resource.capacity;
        }
    }
}

void recorded_build(struct builder *builder)
{
    struct walker *walker = builder->walker;
    struct recorded *recorded = walker->recorded;
    if (!recorded->tables.registries.count)
        return;
    struct describer describer = {builder, walker};
    AUTO_VECTOR VECTOR(struct ranked) by_id = {0};
    if (!arena_check(builder->arena, vector_reserve(&by_id, recorded->entries.count) &&
                                         vector_reserve(&builder->waits, recorded->entries.count)))
        return;
    page_warmer_expect(&walker->program.warmer, &builder->waits, recorded->entries.count);
    VECTOR_EACH (entry, &recorded->entries) {
        describer.now_ms = MAX(describer.now_ms, entry_time_ms(entry));
        if (!entry->is_gone)
            by_id.items[by_id.count++] = (struct ranked){entry_task_id(entry, entry->task.id),
                                                         entry - recorded->entries.items};
    }
    // A process in another time namespace may be ahead of us.
    int64_t own_ms = (int64_t)(clock_now() / MILLISECOND);
    builder->is_time_estimated = !walker->target->is_live || own_ms < describer.now_ms;
    if (!builder->is_time_estimated)
        describer.now_ms = own_ms;
    builder->clock_ms = describer.now_ms;

    add_queues(&describer);
    arena_check(builder->arena, vector_sort_by_key(&by_id));
    VECTOR_EACH (task, &by_id)
        add_task(&describer, task->index);
    rank_queued(&describer);
    add_holds(&describer);
    name_resources(&describer);
    word_map_deinit(&describer.places);
    word_map_deinit(&describer.reasons);
    word_map_deinit(&describer.queues);
    free(describer.queued.items);
}

void recorded_drop_stale_locals(struct builder *builder)
{
    struct recorded *recorded = builder->walker->recorded;
    if (!builder->walker->target->motion)
        return;
    tables_read_again(&recorded->tables, ASCOPE_TABLE_TASKS, recorded->entries.items, NULL,
                      recorded->entries.count);
    VECTOR_EACH (task, &builder->tasks) {
        size_t index =
            ((uintptr_t)task->details - (uintptr_t)recorded->details) / sizeof *task->details;
        bool has_moved =
            index < recorded->entries.count && recorded->entries.items[index].has_changed;
        if (has_moved)
            builder_drop_locals(builder, task);
    }
}
