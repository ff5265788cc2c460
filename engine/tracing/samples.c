/// From snapshots to the wall profile and the CPU profile.
#include "base/error.h"
#include "snapshot/polled/polled.h"
#include "snapshot/recorded/recorded.h"
#include "target/process.h"
#include "tracing/tracer.h"

void tracer_warn(struct tracer *tracer, const struct ascope_error *warning)
{
    uint64_t key = (uintptr_t)stack_profile_text(&tracer->trace->wall, warning->cause);
    if (!word_map_get(&tracer->warnings, key) &&
        tracer_check(tracer, word_map_set(&tracer->warnings, key, true)))
        tracer->options->warn(tracer->options->context, warning);
}

void snapshot_pool_unnamed_resources(const struct ascope_snapshot *snapshot)
{
    struct ascope_resource *resources = (struct ascope_resource *)snapshot->resources;
    for (size_t i = 0; i < snapshot->resource_count; i++)
        resources[i].waiter_count = resources[i].name ? resources[i].waiter_count : 0;
}

static struct ascope_error *list_no_threads(struct ascope_target *target)
{
    target->threads.count = 0;
    return NULL;
}

/// Threads take most of a small program's snapshot. The hooks say which tasks run, and a wall
/// profile gains more from many snapshots than from knowing where those are.
static bool can_skip_threads(const struct tracer *tracer)
{
    const struct walker *walker = tracer->recapture.walker;
    return tracer->recapture.is_loaded && walker->recorded->tables.registries.count &&
           !walker->catalog.signatures.count && !walker->polled->is_present &&
           !tracer->options->slow_poll_ns && !tracer->trace->is_cpu_from_snapshots;
}

static struct ascope_error *take_snapshot(struct tracer *tracer)
{
    struct ascope_target *target = tracer->recapture.target;
    const struct motion_operations *usual = target->motion;
    struct motion_operations motion = *usual;
    if (can_skip_threads(tracer))
        motion.sample_threads = list_no_threads;
    target->motion = &motion;
    struct ascope_error *err = recapture_take(&tracer->recapture);
    target->motion = usual;
    return err;
}

static struct ascope_error *capture(struct tracer *tracer)
{
    // The last good one is still of use once the process has ended.
    struct ascope_snapshot *last = tracer->recapture.snapshot;
    uint64_t start = clock_now();
    tracer->recapture.snapshot = NULL;
    struct ascope_error *err = take_snapshot(tracer);
    ascope_snapshot_destroy(err ? tracer->recapture.snapshot : last);
    if (err) {
        tracer->recapture.snapshot = last;
        return err;
    }
    tracer->last_capture = start;
    const struct ascope_snapshot *snapshot = tracer->recapture.snapshot;
    snapshot_pool_unnamed_resources(snapshot);
    for (size_t i = 0; i < snapshot->warning_count; i++)
        tracer_warn(tracer, &snapshot->warnings[i]);
    follower_learn_from_snapshot(tracer);
    return NULL;
}

struct ascope_error *tracer_capture(struct tracer *tracer)
{
    return tracer_guard_probes(tracer, capture);
}

/// No time passes for what has finished, or for what nothing awaits.
static bool takes_time(const struct ascope_task *task, uint16_t marks)
{
    return task->state != ASCOPE_TASK_FINISHED && !(marks & ASCOPE_MARK_NOT_AWAITED);
}

void tracer_weigh_task(struct tracer *tracer, const struct ascope_snapshot *snapshot,
                       const struct ascope_task *task, uint64_t weight)
{
    const struct wait_labeller labeller = {snapshot, .least_waiters = 1};
    for (uint32_t i = task->frames.first; i < task->frames.first + task->frames.count; i++) {
        if (!frame_is_leaf(snapshot, task->frames, i))
            continue;
        uint16_t marks = 0;
        for (uint32_t frame = i; frame != ASCOPE_NONE; frame = snapshot->frames[frame].parent)
            marks |= snapshot->frames[frame].marks;
        if (takes_time(task, marks))
            stack_profile_add_branch(&tracer->trace->wall, &labeller, task, i, marks, weight);
    }
}

void tracer_weigh_tasks(struct tracer *tracer, const struct ascope_snapshot *snapshot,
                        const task_list *tasks, uint64_t weight, census *rows)
{
    CLEANUP(stack_tree_deinit) struct stack_tree tree;
    struct ascope_error *err = stack_tree_init(&tree, snapshot, tasks);
    bool is_whole = tracer_check(tracer, !err);
    ascope_error_destroy(err);
    for (size_t i = 0; is_whole && i < tree.cohorts.count; i++) {
        const struct cohort *cohort = &tree.cohorts.items[i];
        if (!takes_time(cohort->task, tree.nodes.items[cohort->node].marks))
            continue;
        uint32_t entry = stack_profile_add_cohort(&tracer->trace->wall, &tree, cohort, weight);
        if (rows && entry != ASCOPE_NONE)
            tracer_check(tracer, vector_push(rows, {entry, cohort->count}));
    }
}

static void extend_last_census(struct tracer *tracer, uint64_t duration)
{
    VECTOR_EACH (row, &tracer->last_census)
        tracer->trace->wall.entries.items[row->entry].weight += row->count * duration;
}

static bool is_at_work(const struct ascope_thread *thread)
{
    return !thread->is_blocked && thread->top != ASCOPE_NONE;
}

/// A thread that is found at work gets all the CPU time that it has used since it last was. One
/// that only waits for a processor thus gets none.
static void add_cpu_sample(struct tracer *tracer)
{
    const struct ascope_snapshot *snapshot = tracer->recapture.snapshot;
    struct stack_profile *cpu = &tracer->trace->cpu;
    bool is_first = !tracer->thread_cpu.count;
    for (const struct ascope_thread *thread = snapshot->threads;
         thread < snapshot->threads + snapshot->thread_count; thread++) {
        if (!is_first && !is_at_work(thread))
            continue;
        uint64_t used =
            1 + process_run_time((struct process *)tracer->recapture.target, thread->id);
        uint64_t counted = word_map_get(&tracer->thread_cpu, thread->id);
        if (used <= counted ||
            !tracer_check(tracer, word_map_set(&tracer->thread_cpu, thread->id, used)) || is_first)
            continue;
        stack_profile_add(cpu, stack_profile_stack(cpu, snapshot, thread->top, true),
                          (struct profile_activity){0}, used - counted);
    }
}

void tracer_add_sample(struct tracer *tracer, uint64_t now)
{
    const struct ascope_snapshot *snapshot = tracer->recapture.snapshot;
    AUTO_VECTOR task_list tasks = {0};
    if (!tracer_check(tracer, vector_reserve(&tasks, snapshot->task_count)))
        return;
    for (size_t i = 0; i < snapshot->task_count; i++)
        tasks.items[tasks.count++] = &snapshot->tasks[i];
    if (tracer->baseline && tracer->trace->has_addresses)
        accounts_leave_sampled(tracer, &tasks, now);
    else if (tracer->baseline)
        tasks.count = 0;
    // Each of two samples stands for half of the time between them, and the first for all before.
    uint64_t interval = now - MIN(now, tracer->last_sample);
    uint64_t earlier_share = tracer->has_census ? interval / 2 : 0;
    tracer->trace->snapshots++;
    tracer->has_census = true;
    extend_last_census(tracer, earlier_share);
    tracer->last_census.count = 0;
    tracer_weigh_tasks(tracer, snapshot, &tasks, interval - earlier_share, &tracer->last_census);
    tracer->last_sample += interval;
    if (tracer->trace->is_cpu_from_snapshots)
        add_cpu_sample(tracer);
}

void tracer_end_samples(struct tracer *tracer, uint64_t end)
{
    if (end > tracer->last_sample)
        extend_last_census(tracer, end - tracer->last_sample);
    tracer->last_census.count = 0;
    tracer->has_census = false;
    tracer->last_sample = end;
}
