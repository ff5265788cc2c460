#include "diagnosis/leaks.h"

#include "analysis/stack_tree.h"
#include "base/bytes.h"
#include "base/text.h"

#include <inttypes.h>

enum {
    LEAST_GROWTH = 8,
    /// Of tasks that may be at work, between just two snapshots. Few pools are larger.
    LEAST_GROWTH_OF_WORKERS = 100,
    LEAST_PERCENT = 5,     // likewise: less is the noise of a steady load
    LEAST_PAUSE_MS = 2000, // without a newcomer, for growth to count as over
    MOST_STACKS = 64,
    MOST_LISTED_COUNTS = 8,
};

/// What the tasks of one shape do.
struct habits {
    uint32_t queued;    ///< are ready, or in line for what they share
    uint32_t connected; ///< wait for a descriptor
    int64_t shortest_age_ms;
    uint64_t spawner; ///< of them all, or 0
};

static bool is_in_line(const struct ascope_snapshot *snapshot, const struct ascope_wait *wait)
{
    bool has_turns = wait->kind >= ASCOPE_WAIT_MUTEX && wait->kind <= ASCOPE_WAIT_RECEIVE;
    return has_turns && wait->resource != ASCOPE_NONE &&
           snapshot->resources[wait->resource].waiter_count >= LEAST_GROWTH;
}

static void note_task(const struct ascope_snapshot *snapshot, const struct ascope_task *task,
                      struct habits *habits)
{
    const struct ascope_task_details *details = task->details;
    bool is_queued = task->state == ASCOPE_TASK_READY || task->state == ASCOPE_TASK_RUNNING;
    bool is_connected = false;
    for (uint32_t i = 0; details && i < details->waits.count; i++) {
        const struct ascope_wait *wait = &snapshot->waits[details->waits.first + i];
        is_queued |= is_in_line(snapshot, wait);
        is_connected |= wait->kind == ASCOPE_WAIT_READABLE || wait->kind == ASCOPE_WAIT_WRITABLE;
    }
    habits->queued += is_queued;
    habits->connected += is_connected;
    habits->shortest_age_ms = MIN(habits->shortest_age_ms, details ? details->age_ms : -1);
    if (!details || details->spawner != habits->spawner)
        habits->spawner = 0;
}

static bool waits_for_socket(const struct ascope_site *site)
{
    return text_contains(site->wait, "socket");
}

static bool is_named_for_pool(const struct ascope_site *site)
{
    return !site->library &&
           (strcasestr(site->function, "pool") || strcasestr(site->function, "worker"));
}

static bool has_site(const struct ascope_snapshot *snapshot, const struct ascope_task *task,
                     bool (*test)(const struct ascope_site *site))
{
    for (uint32_t i = task->frames.first; i < task->frames.first + task->frames.count; i++)
        if (test(&snapshot->sites[snapshot->frames[i].site]))
            return true;
    return false;
}

static void learn_habits(const struct census *census, struct habits *habits)
{
    const struct ascope_snapshot *snapshot = census->snapshot;
    for (size_t i = 0; i < census->shapes.count; i++) {
        const struct ascope_task_details *details = census->shapes.items[i].task->details;
        habits[i] = (struct habits){.shortest_age_ms = INT64_MAX, details ? details->spawner : 0};
    }
    for (size_t i = 0; i < snapshot->task_count; i++)
        note_task(snapshot, &snapshot->tasks[i], &habits[census->task_shapes[i]]);
    for (size_t i = 0; i < census->shapes.count; i++)
        if (has_site(snapshot, census->shapes.items[i].task, waits_for_socket))
            habits[i].connected = census->shapes.items[i].count;
}

static int64_t count_at(const struct growth *growth, const struct task_shape *shape, size_t sample)
{
    return (int64_t)word_map_get(&growth->samples->items[sample].counts, shape->key);
}

static int64_t gain_of(const struct growth *growth, const struct task_shape *shape)
{
    return shape->count - count_at(growth, shape, 0);
}

/// A pool levels off. A leak grows in most steps, and in the last at half its pace or more.
static bool grows_steadily(const struct growth *growth, const struct task_shape *shape)
{
    size_t steps = growth->samples->count - 1, rises = 0;
    for (size_t i = 0; i < steps; i++)
        rises += count_at(growth, shape, i + 1) > count_at(growth, shape, i);
    const struct sample *last = vector_last(growth->samples);
    double share = 1 / (double)steps;
    if (last->elapsed_ms > 0 && last[-1].elapsed_ms >= 0)
        share = MIN(share, 1 - (double)last[-1].elapsed_ms / (double)last->elapsed_ms);
    int64_t last_gain = shape->count - count_at(growth, shape, steps - 1);
    return 4 * rises >= 3 * steps && last_gain > 0 &&
           (double)(2 * last_gain) >= share * (double)gain_of(growth, shape);
}

/// Two snapshots show no trend, so the tasks themselves must show that they are left behind.
static bool seems_left_behind(const struct growth *growth, const struct task_shape *shape,
                              const struct habits *habits, int64_t new_connections)
{
    int64_t first = count_at(growth, shape, 0), gain = gain_of(growth, shape);
    int64_t elapsed = vector_last(growth->samples)->elapsed_ms;
    bool has_stopped =
        elapsed != ASCOPE_NO_TIME && habits->shortest_age_ms > MAX(LEAST_PAUSE_MS, elapsed / 2);
    bool is_like_pool = has_site(growth->census->snapshot, shape->task, is_named_for_pool);
    // With none at first, only their ages can show that they are not just passing through.
    int64_t lasting_ms = elapsed == ASCOPE_NO_TIME ? LEAST_PAUSE_MS : elapsed / 4;
    if (!first &&
        (is_like_pool || (shape->longest_age_ms >= 0 && shape->longest_age_ms < lasting_ms)))
        return false;
    bool may_be_at_work =
        !first || !growth->follows_tasks || shape->unmoved < shape->stayed || is_like_pool;
    // A connection that is open may have any number of tasks beside the one that reads it.
    return 100 * gain >= LEAST_PERCENT * first && !has_stopped && 2 * new_connections <= gain &&
           (!may_be_at_work || gain >= LEAST_GROWTH_OF_WORKERS);
}

static bool is_leak(const struct growth *growth, const struct task_shape *shape,
                    const struct habits *habits, int64_t new_connections)
{
    const struct ascope_snapshot *snapshot = growth->census->snapshot;
    int64_t first = count_at(growth, shape, 0);
    // A few of the first may have been passing through.
    bool do_tasks_end = growth->follows_tasks && 10 * (int64_t)shape->stayed < 9 * first;
    if (gain_of(growth, shape) < LEAST_GROWTH || do_tasks_end ||
        habits->queued > shape->count / 2 ||
        snapshot->frames[shape->task->frames.first].marks & ASCOPE_MARK_UNVERIFIED)
        return false;
    return growth->samples->count > 2
               ? grows_steadily(growth, shape)
               : shape->task->state == ASCOPE_TASK_FINISHED ||
                     seems_left_behind(growth, shape, habits, new_connections);
}

/// A frame that lies inside its parent is part of that one's size. 0 if any size is unknown.
static uint64_t bytes_of_task(const struct ascope_snapshot *snapshot,
                              const struct ascope_task *task)
{
    uint64_t bytes = 0;
    for (uint32_t i = task->frames.first; i < task->frames.first + task->frames.count; i++) {
        const struct ascope_frame *frame = &snapshot->frames[i];
        const struct ascope_frame *host = frame;
        while (host->parent != ASCOPE_NONE &&
               (host == frame || !snapshot->sites[host->site].frame_size))
            host = &snapshot->frames[host->parent];
        uint32_t size = snapshot->sites[frame->site].frame_size;
        if (host != frame &&
            frame->address - host->address < snapshot->sites[host->site].frame_size)
            continue;
        if (!size && host == frame)
            return 0;
        bytes += size;
    }
    return bytes;
}

static void label_append_bytes(struct label_text *label, uint64_t bytes)
{
    static const char *const units[] = {"bytes", "kB", "MB", "GB"};
    size_t unit = 0;
    for (; bytes >= 10000 && unit + 1 < COUNT_OF(units); unit++)
        bytes = (bytes + 500) / 1000;
    label_append_count(label, bytes, units[unit], units[unit]);
}

static const char *summarize(const struct growth *growth, const struct task_shape *shape,
                             uint64_t bytes, struct arena *arena)
{
    struct label_text label = {.length = 0};
    label_append_count(&label, shape->count, NULL, NULL);
    label_append(&label, shape->task->state == ASCOPE_TASK_FINISHED
                             ? " finished tasks are kept and never joined, "
                             : " tasks have piled up in one place, ");
    label_append_count(&label, gain_of(growth, shape), "more", "more");
    int64_t elapsed = vector_last(growth->samples)->elapsed_ms;
    label_append(&label, elapsed == ASCOPE_NO_TIME ? " than at first" : " in ");
    if (elapsed != ASCOPE_NO_TIME)
        label_append_duration(&label, elapsed);
    if (bytes) {
        label_append(&label, ", and their frames retain ");
        label_append_bytes(&label, bytes);
    }
    return arena_string(arena, label.text);
}

static void name_keeper(const struct census *census, const struct task_shape *shape,
                        const struct habits *habits, struct label_text *label)
{
    const struct ascope_snapshot *snapshot = census->snapshot;
    uint32_t site = snapshot->frames[shape->task->frames.first].site;
    for (size_t i = 0; i < snapshot->symptom_count; i++) {
        const struct ascope_symptom *symptom = &snapshot->symptoms[i];
        if (symptom->kind == ASCOPE_FINDING_TASK_LEAK && symptom->site == site) {
            label_append(label, "; they are kept by %s", symptom->summary);
            return;
        }
    }
    for (size_t i = 0; habits->spawner && i < snapshot->task_count; i++) {
        const struct ascope_task *task = &snapshot->tasks[i];
        if (task->id == habits->spawner)
            label_append(label,
                         task_has_number(task) ? "; their handles went to task %" PRIu64 ", %s"
                                               : "; their handles went to task 0x%" PRIx64 ", %s",
                         task->id,
                         snapshot->sites[snapshot->frames[task->frames.first].site].function);
    }
}

static const char *give_evidence(const struct growth *growth, const struct task_shape *shape,
                                 const struct habits *habits, struct arena *arena)
{
    struct label_text label = {.length = 0};
    size_t count = growth->samples->count, listed = MIN(count, MOST_LISTED_COUNTS);
    for (size_t i = 0; i < listed; i++) {
        label_append(&label, i ? ", then " : "there were ");
        label_append_count(&label, count_at(growth, shape, i * (count - 1) / (listed - 1)), NULL,
                           NULL);
    }
    if (shape->stayed) {
        label_append(&label, "; ");
        label_append_count(&label, shape->stayed, "of the first is", "of the first are");
        label_append(&label, " still there");
    }
    if (shape->task->state == ASCOPE_TASK_FINISHED)
        name_keeper(growth->census, shape, habits, &label);
    return arena_string(arena, label.text);
}

static void add_stacks(const struct ascope_snapshot *snapshot, const struct task_shape *shape,
                       struct arena *arena, struct ascope_finding *finding)
{
    struct ascope_finding_stack stacks[MOST_STACKS];
    struct ascope_frame_tree tree = shape->task->frames;
    size_t count = 0;
    for (uint32_t i = tree.first; i < tree.first + tree.count && count < MOST_STACKS; i++)
        if (frame_is_leaf(snapshot, tree, i))
            stacks[count++] = (struct ascope_finding_stack){
                i, ASCOPE_NONE, shape->task - snapshot->tasks, shape->count,
                .has_mixed_waits = shape->has_mixed_waits};
    finding->stacks = arena_copy(arena, stacks, count * sizeof *stacks);
    finding->stack_count = count;
}

static struct ascope_finding describe_leak(const struct growth *growth,
                                           const struct task_shape *shape,
                                           const struct habits *habits, struct arena *arena)
{
    const struct ascope_snapshot *snapshot = growth->census->snapshot;
    uint64_t bytes = shape->count * bytes_of_task(snapshot, shape->task);
    struct ascope_finding finding = {
        ASCOPE_FINDING_TASK_LEAK,
        .summary = summarize(growth, shape, bytes, arena),
        .evidence = give_evidence(growth, shape, habits, arena),
        .to_settle =
            "watch for longer, or take the load away: a leak neither levels off nor drains",
        .instances = 1,
        .growth = gain_of(growth, shape),
        .bytes_retained = bytes};
    add_stacks(snapshot, shape, arena, &finding);
    return finding;
}

static int compare_leaks(const void *left, const void *right)
{
    const struct ascope_finding *a = left, *b = right;
    return a->growth != b->growth ? (a->growth < b->growth) - (a->growth > b->growth)
                                  : strcmp(a->summary, b->summary);
}

bool find_leaks(const struct growth *growth, struct arena *arena, finding_list *findings)
{
    const struct census *census = growth->census;
    const struct task_shape *shapes = census->shapes.items;
    AUTO_FREE struct habits *habits = calloc(census->shapes.count + 1, sizeof *habits);
    if (!habits)
        return false;
    learn_habits(census, habits);
    int64_t new_connections = 0;
    for (size_t i = 0; i < census->shapes.count; i++)
        if (habits[i].connected > shapes[i].count / 2)
            new_connections += MAX(0, gain_of(growth, &shapes[i]));
    size_t known = findings->count;
    for (size_t i = 0; i < census->shapes.count; i++)
        if (is_leak(growth, &shapes[i], &habits[i], new_connections))
            arena_check(
                arena, vector_push(findings, describe_leak(growth, &shapes[i], &habits[i], arena)));
    if (findings->count > known && !arena->failed)
        qsort(findings->items + known, findings->count - known, sizeof *findings->items,
              compare_leaks);
    return !arena->failed;
}
