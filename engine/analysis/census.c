#include "analysis/census.h"

#include "base/bytes.h"
#include "base/pages.h"
#include "base/text.h"

/// A state's number tells sites apart only where no line does, since another build has others.
static uint64_t key_of_site(const struct ascope_site *site)
{
    uint64_t key = text_hash(text_hash(0, site->function), site->file ? basename(site->file) : "");
    bool has_place = site->line || site->kind == ASCOPE_SITE_DONE;
    return mix_hash(mix_hash(key, site->kind),
                    (uint64_t)site->line << 32 | (has_place ? 0 : site->state));
}

uint64_t census_spawn_key(const struct census *census, const struct ascope_task *task)
{
    return task->details && task->details->spawn_site != ASCOPE_NONE
               ? census->site_keys[task->details->spawn_site]
               : 0;
}

static uint64_t key_of_task(const struct census *census, const struct ascope_task *task)
{
    const struct ascope_frame *frames = &census->snapshot->frames[task->frames.first];
    uint64_t key = census_spawn_key(census, task) + (task->state == ASCOPE_TASK_FINISHED);
    for (uint32_t i = 0; i < task->frames.count; i++) {
        uint64_t parent = i ? frames[i].parent - task->frames.first : 0;
        key = mix_hash(key, census->site_keys[frames[i].site] + (parent << 16 | frames[i].marks));
    }
    return key;
}

static uint64_t waits_of(const struct census *census, const struct ascope_task *task)
{
    return task->details
               ? waits_signature(&census->labeller, waits_of_task(task->details)) + task->state
               : task->state;
}

static bool count_task(struct census *census, const struct ascope_task *task)
{
    uint64_t key = key_of_task(census, task), waits = waits_of(census, task);
    uint64_t known = word_map_get(&census->shape_by_key, key);
    if (!known &&
        !(vector_push(&census->shapes, {key, task, .waits = waits, .longest_age_ms = -1}) &&
          word_map_set(&census->shape_by_key, key, known = census->shapes.count)))
        return false;
    struct task_shape *shape = &census->shapes.items[known - 1];
    census->task_shapes[task - census->snapshot->tasks] = known - 1;
    shape->count++;
    shape->has_mixed_waits |= shape->waits != waits;
    if (task->details)
        shape->longest_age_ms = MAX(shape->longest_age_ms, task->details->age_ms);
    return true;
}

bool census_init(struct census *census, const struct ascope_snapshot *snapshot,
                 const task_list *tasks)
{
    *census = (struct census){
        snapshot, .site_keys = allocate_array(snapshot->site_count + 1, sizeof *census->site_keys),
        .task_shapes = allocate_array(snapshot->task_count + 1, sizeof *census->task_shapes)};
    if (!census->site_keys || !census->task_shapes)
        return false;
    wait_labeller_init(&census->labeller, snapshot);
    for (size_t i = 0; i < snapshot->site_count; i++)
        census->site_keys[i] = key_of_site(&snapshot->sites[i]);
    memset(census->task_shapes, 0xff, snapshot->task_count * sizeof *census->task_shapes);
    for (size_t i = 0; i < (tasks ? tasks->count : snapshot->task_count); i++)
        if (!count_task(census, tasks ? tasks->items[i] : &snapshot->tasks[i]))
            return false;
    return true;
}

void census_deinit(struct census *census)
{
    free(census->site_keys);
    free(census->shapes.items);
    word_map_deinit(&census->shape_by_key);
    free(census->task_shapes);
    free(census->is_unmoved);
}

bool can_follow_tasks(const struct ascope_snapshot *a, const struct ascope_snapshot *b)
{
    return !a->is_heap_dump && !b->is_heap_dump && a->pid == b->pid &&
           text_equals(a->program, b->program);
}

int64_t snapshots_elapsed_ms(const struct ascope_snapshot *before,
                             const struct ascope_snapshot *after)
{
    return before->taken_at_ms > 0 && after->taken_at_ms > 0
               ? after->taken_at_ms - before->taken_at_ms
               : ASCOPE_NO_TIME;
}

/// A snapshot's tasks in the order of their ids. It is empty where they are in that order already.
typedef VECTOR(struct {
    uint64_t id;
    const struct ascope_task *task;
}) roll;

static bool order_by_id(const struct ascope_snapshot *snapshot, roll *order)
{
    size_t sorted = 1;
    while (sorted < snapshot->task_count &&
           snapshot->tasks[sorted - 1].id <= snapshot->tasks[sorted].id)
        sorted++;
    if (sorted >= snapshot->task_count)
        return true;
    if (!vector_reserve(order, snapshot->task_count))
        return false;
    for (; order->count < snapshot->task_count; order->count++) {
        order->items[order->count].id = snapshot->tasks[order->count].id;
        order->items[order->count].task = &snapshot->tasks[order->count];
    }
    return vector_sort_by_key(order);
}

static const struct ascope_task *nth_task(const struct ascope_snapshot *snapshot, const roll *order,
                                          size_t place)
{
    return order->count ? order->items[place].task : &snapshot->tasks[place];
}

static bool has_moved(const struct ascope_snapshot *before, const struct ascope_task *old,
                      const struct ascope_snapshot *after, const struct ascope_task *task)
{
    if (task->state == ASCOPE_TASK_RUNNING || old->frames.count != task->frames.count)
        return true;
    for (uint32_t i = 0; i < task->frames.count; i++)
        if (before->frames[old->frames.first + i].address !=
            after->frames[task->frames.first + i].address)
            return true;
    return task_has_run_time(before, old) && task_has_run_time(after, task) &&
           (uint64_t)before->clock_ms - old->details->age_ms !=
               (uint64_t)after->clock_ms - task->details->age_ms;
}

static void match_task(struct census *census, const struct ascope_task *task,
                       const struct census *earlier, const struct ascope_task *old)
{
    uint32_t own = census->task_shapes[task - census->snapshot->tasks];
    uint32_t other = earlier->task_shapes[old - earlier->snapshot->tasks];
    if (own == ASCOPE_NONE || other == ASCOPE_NONE ||
        census->shapes.items[own].key != earlier->shapes.items[other].key ||
        (task->details && old->details && task->details->record != old->details->record))
        return;
    bool is_unmoved = !has_moved(earlier->snapshot, old, census->snapshot, task);
    census->is_unmoved[task - census->snapshot->tasks] = is_unmoved;
    census->shapes.items[own].stayed++;
    census->shapes.items[own].unmoved += is_unmoved;
}

bool census_match(struct census *census, const struct census *earlier)
{
    const struct ascope_snapshot *before = earlier->snapshot, *after = census->snapshot;
    if (!(census->is_unmoved = calloc(after->task_count + 1, sizeof *census->is_unmoved)))
        return false;
    if (!can_follow_tasks(before, after))
        return true;
    AUTO_VECTOR roll old_order = {0};
    AUTO_VECTOR roll order = {0};
    if (!order_by_id(before, &old_order) || !order_by_id(after, &order))
        return false;
    for (size_t i = 0, j = 0; i < before->task_count && j < after->task_count;) {
        const struct ascope_task *old = nth_task(before, &old_order, i);
        const struct ascope_task *task = nth_task(after, &order, j);
        if (old->id == task->id)
            match_task(census, task, earlier, old);
        i += old->id <= task->id;
        j += old->id >= task->id;
    }
    return true;
}
