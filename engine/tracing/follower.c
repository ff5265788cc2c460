/// Follows tasks through their events, whichever source those have: latencies, wakers, slow polls
/// and the timeline. Nothing is measured across a gap in the events.
#include "dialects/rustc/rustc.h"
#include "tracing/tracer.h"

enum { TASK_BITS = 17, LONGEST_TIMELINE = 2 << 20 };

void follower_deinit(struct follower *follower)
{
    free(follower->tasks);
    free(follower->threads.items);
    free(follower->pending.items);
    struct word_map *maps[] = {&follower->thread_index, &follower->latency_index,
                               &follower->wake_index, &follower->slow_index, &follower->functions};
    for (size_t i = 0; i < COUNT_OF(maps); i++)
        word_map_deinit(maps[i]);
}

/// NULL if out of memory.
static struct followed_task *follow_task(struct tracer *tracer, uint64_t key)
{
    struct follower *follower = &tracer->follower;
    if (!follower->tasks)
        follower->tasks = calloc(1 << TASK_BITS, sizeof *follower->tasks);
    if (!tracer_check(tracer, follower->tasks))
        return NULL;
    // Numbers that follow each other stay on a few pages.
    uint64_t place = key >> 32 ? mix_hash(0, key) >> (64 - TASK_BITS) : low_bits(key, TASK_BITS);
    struct followed_task *task = &follower->tasks[place];
    if (task->key != key)
        *task = (struct followed_task){key, key, .has_number = !tracer->trace->has_addresses};
    return task;
}

/// The item of a vector that a map has for a key, which is added, zeroed, if it is new; or NULL.
#define find_or_add(tracer, map, key, vector)                                                      \
    ({                                                                                             \
        uint64_t key_ = key, known_ = word_map_get(map, key_);                                     \
        if (!known_ && tracer_check(tracer, vector_append(vector) &&                               \
                                                word_map_set(map, key_, (vector)->count)))         \
            known_ = (vector)->count;                                                              \
        known_ ? &(vector)->items[known_ - 1] : NULL;                                              \
    })

const char *follower_name_type(struct tracer *tracer, uint64_t key)
{
    const char *function = word_map_get_pointer(&tracer->follower.functions, key);
    if (function || !key)
        return function;
    struct catalog *catalog = &tracer->recapture.walker->catalog;
    // A process that ends while its program is loaded afresh leaves an empty catalog.
    if (!catalog->program)
        return NULL;
    struct frame_type *type = tracer->trace->has_addresses
                                  ? word_map_get_pointer(&tracer->plan.types_by_key, key)
                                  : catalog_keyed_type(catalog, key);
    // What wraps the future of a Rust task may be its executor's, and then only a snapshot tells.
    if (type && type->is_plain &&
        ((type = rustc_outermost_type(catalog, type))->is_library || type->is_plain))
        return NULL;
    function = type ? stack_profile_text(&tracer->trace->wall, type->function) : NULL;
    if (function)
        tracer_check(tracer, word_map_set(&tracer->follower.functions, key, (uintptr_t)function));
    return function;
}

static void count_latency(struct tracer *tracer, const struct followed_task *task, uint64_t time)
{
    struct latencies *latencies = find_or_add(tracer, &tracer->follower.latency_index,
                                              (uintptr_t)task->function, &tracer->trace->latencies);
    if (!latencies)
        return;
    uint64_t microseconds = time / MICROSECOND;
    latencies->function = task->function;
    latencies->count++;
    latencies->total_ns += time;
    latencies->longest_ns = MAX(latencies->longest_ns, time);
    latencies
        ->buckets[MIN(microseconds ? 64 - __builtin_clzl(microseconds) : 0, LATENCY_BUCKETS - 1)]++;
}

static void count_wake(struct tracer *tracer, const char *woken, uint64_t by)
{
    const struct followed_task *task = by ? follow_task(tracer, by) : NULL;
    const char *waker = task ? task->function : NULL;
    struct wake_count *wakes = find_or_add(
        tracer, &tracer->follower.wake_index,
        mix_hash(mix_hash(!by, (uintptr_t)waker), (uintptr_t)woken), &tracer->trace->wakes);
    if (wakes)
        *wakes = (struct wake_count){wakes->count + 1, waker, woken, by};
}

/// The last stack that was seen in a run that lasted until `end`, or ASCOPE_NONE.
static uint32_t stack_until(const struct followed_task *task, uint64_t end)
{
    return task->sighting != ASCOPE_NONE && task->stack_time <= end ? task->sighting : task->stack;
}

static void count_slow_poll(struct tracer *tracer, const struct followed_task *task, uint64_t end,
                            bool is_unfinished)
{
    struct ascope_site root = {task->function ? task->function : "??", .state = ASCOPE_NONE};
    uint32_t stack = stack_until(task, end);
    uint32_t node =
        stack != ASCOPE_NONE ? stack : stack_profile_push(&tracer->trace->wall, ASCOPE_NONE, &root);
    struct slow_polls *polls =
        find_or_add(tracer, &tracer->follower.slow_index, node, &tracer->trace->slow_polls);
    if (!polls)
        return;
    uint64_t time = end - task->running;
    polls->node = node;
    polls->has_stack = stack != ASCOPE_NONE;
    polls->is_unfinished |= is_unfinished;
    polls->count++;
    polls->total_ns += time;
    if (time > polls->longest_ns) {
        polls->longest_ns = time;
        polls->task = task->id;
        polls->has_number = task->has_number;
        // The recorder has the ids of the target's pid namespace.
        const struct walker *walker = tracer->recapture.walker;
        uint32_t thread = walker_thread_index(walker, task->thread);
        polls->thread =
            thread == ASCOPE_NONE ? task->thread : walker->stacks.items[thread].thread->id;
    }
}

static void end_run(struct tracer *tracer, const struct followed_task *task, uint64_t end,
                    bool is_unfinished)
{
    struct ascope_trace *trace = tracer->trace;
    if (end < trace->start || end < task->running)
        return;
    if (tracer->options->slow_poll_ns && end - task->running >= tracer->options->slow_poll_ns)
        count_slow_poll(tracer, task, end, is_unfinished);
    if (!tracer->options->format->needs_timeline)
        return;
    if (trace->timeline.count == LONGEST_TIMELINE)
        trace->lost_events++;
    else
        tracer_check(tracer,
                     vector_push(&trace->timeline,
                                 {task->key, task->function, task->suspended, task->ready,
                                  task->running, end, task->waker, task->thread, task->wait}));
}

static void begin_run(struct tracer *tracer, struct followed_task *task,
                      const struct recorded_event *event)
{
    uint64_t whole_since = tracer->follower.whole_since;
    if (task->running || task->ready < whole_since || task->ready > event->time)
        task->ready = task->waker = 0;
    if (task->running || task->suspended < whole_since)
        task->suspended = 0;
    if (task->ready && event->time >= tracer->trace->start)
        count_latency(tracer, task, event->time - task->ready);
    task->running = event->time;
    task->thread = event->thread;
    task->is_woken = false;
    task->stack = task->sighting = ASCOPE_NONE;
    task->stack_time = 0;
}

static void follow_event(struct tracer *tracer, const struct recorded_event *event)
{
    struct follower *follower = &tracer->follower;
    struct followed_thread *thread =
        find_or_add(tracer, &follower->thread_index, event->thread, &follower->threads);
    struct followed_task *task = event->task ? follow_task(tracer, event->task) : NULL;
    if (!thread || !task)
        return;
    if (event->follows_gap)
        thread->whole_since = event->time;
    bool is_traced = event->time >= tracer->trace->start;
    tracer->trace->events += is_traced;
    if (event->kind == ASCOPE_EVENT_SPAWN || event->kind == ASCOPE_EVENT_RUN) {
        // An address may be another task's by now.
        if (!task->function || (task->type && task->type != event->detail))
            task->function = follower_name_type(tracer, event->detail);
        task->type = event->detail;
    }
    if (event->kind == ASCOPE_EVENT_SPAWN) {
        task->ready = event->time;
    } else if (event->kind == ASCOPE_EVENT_RUN) {
        begin_run(tracer, task, event);
        thread->task = task;
    } else if (event->kind == ASCOPE_EVENT_WAKE) {
        // A waker's function may call another, and may find the task woken already.
        is_traced &= !task->is_woken || !tracer->trace->has_addresses;
        task->is_woken = true;
        if (!task->running && (!task->ready || task->ready < follower->whole_since)) {
            task->ready = event->time;
            task->waker = event->detail;
        }
        if (is_traced)
            count_wake(tracer, task->function, event->detail);
    } else {
        if (task->running && task->running >= thread->whole_since && task->thread == event->thread)
            end_run(tracer, task, event->time, false);
        bool is_ready = event->kind == ASCOPE_EVENT_YIELD || (task->running && task->is_woken);
        uint64_t wait = event->detail >> ASCOPE_WAIT_KIND_SHIFT;
        task->wait = event->kind == ASCOPE_EVENT_PARK && wait < ASCOPE_WAIT_KIND_COUNT ? wait : 0;
        task->suspended = event->time;
        task->ready = is_ready ? event->time : 0;
        task->running = task->waker = 0;
    }
}

void follower_note_gap(struct follower *follower, uint64_t until)
{
    follower->whole_since = until;
    VECTOR_EACH (thread, &follower->threads)
        thread->whole_since = until;
}

void follower_advance(struct tracer *tracer, uint64_t until)
{
    struct follower *follower = &tracer->follower;
    event_list *events = &follower->pending;
    bool is_sorted = true;
    for (size_t i = 0; i < events->count; i++) {
        const struct recorded_event *event = &events->items[i];
        is_sorted &= !i || event[-1].time <= event->time;
        if (event->follows_gap)
            follower->whole_since = MAX(follower->whole_since, event->time);
        // So that no event is held twice, whatever the target's clock says.
        if (i < follower->held)
            until = MAX(until, event->time);
    }
    if (!is_sorted && !tracer_check(tracer, vector_sort_by_key(events)))
        return;
    size_t taken = 0;
    while (taken < events->count && events->items[taken].time <= until)
        follow_event(tracer, &events->items[taken++]);
    follower->advanced_to = until;
    follower->held = events->count -= taken;
    if (follower->held)
        memmove(events->items, events->items + taken, events->count * sizeof *events->items);
}

/// The run that a thread is in, or NULL.
static struct followed_task *open_run(const struct followed_thread *thread)
{
    struct followed_task *task = thread->task;
    return task && task->running && task->running >= thread->whole_since ? task : NULL;
}

bool follower_wants_stack(const struct tracer *tracer, uint64_t now)
{
    uint64_t limit = tracer->options->slow_poll_ns;
    VECTOR_EACH (thread, &tracer->follower.threads) {
        const struct followed_task *task = limit ? open_run(thread) : NULL;
        // A second look, once the poll has lasted four times as long, is nearer to its cause.
        if (task && now >= task->running + limit / 2 &&
            (!task->stack_time || now - task->running > 4 * (task->stack_time - task->running)))
            return true;
    }
    return false;
}

static void find_stack(struct tracer *tracer, struct followed_task *task)
{
    const struct ascope_snapshot *snapshot = tracer->recapture.snapshot;
    if (task->stack_time > tracer->follower.advanced_to)
        return;
    uint32_t top = ASCOPE_NONE;
    for (size_t i = 0; i < snapshot->thread_count; i++) {
        const struct ascope_thread *thread = &snapshot->threads[i];
        bool has_task = thread->task != ASCOPE_NONE;
        if ((has_task && tracer_key_of(tracer, &snapshot->tasks[thread->task]) == task->key) ||
            (tracer->trace->has_addresses && has_task && thread->id == task->thread))
            top = thread->top;
    }
    task->stack = stack_until(task, tracer->follower.advanced_to);
    task->sighting = stack_profile_stack(&tracer->trace->wall, snapshot, top, true);
    task->stack_time = clock_now();
}

static void name_task(struct tracer *tracer, const struct ascope_task *task, const char **names)
{
    const struct ascope_snapshot *snapshot = tracer->recapture.snapshot;
    uint32_t site = snapshot->frames[task->frames.first].site;
    for (uint32_t i = 1; i < task->frames.count && snapshot->sites[site].library; i++)
        site = snapshot->frames[task->frames.first + i].site;
    struct followed_task *followed = follow_task(tracer, tracer_key_of(tracer, task));
    if (!followed)
        return;
    if (!names[site])
        names[site] = stack_profile_text(&tracer->trace->wall, snapshot->sites[site].function);
    followed->id = task->id;
    followed->has_number = task_has_number(task);
    followed->function = names[site];
    if (followed->type && !follower_name_type(tracer, followed->type))
        tracer_check(tracer, word_map_set(&tracer->follower.functions, followed->type,
                                          (uintptr_t)names[site]));
}

void follower_learn_from_snapshot(struct tracer *tracer)
{
    const struct ascope_snapshot *snapshot = tracer->recapture.snapshot;
    if (!tracer->trace->event_source)
        return;
    VECTOR_EACH (thread, &tracer->follower.threads)
        if (tracer->options->slow_poll_ns && open_run(thread))
            find_stack(tracer, thread->task);
    AUTO_FREE const char **names = calloc(snapshot->site_count + 1, sizeof *names);
    for (size_t i = 0; i < snapshot->task_count && tracer_check(tracer, names); i++)
        name_task(tracer, &snapshot->tasks[i], names);
}

static int compare_descending(const void *left, const void *right)
{
    return keyed_compare(right, left);
}

void follower_finish(struct tracer *tracer)
{
    struct ascope_trace *trace = tracer->trace;
    follower_advance(tracer, trace->end);
    // Only a stack shows that a run is still going on, and has not ended unseen.
    VECTOR_EACH (thread, &tracer->follower.threads)
        if (open_run(thread) && stack_until(thread->task, trace->end) != ASCOPE_NONE)
            end_run(tracer, thread->task, trace->end, true);
    vector_sort(&trace->latencies, compare_descending);
    vector_sort(&trace->wakes, compare_descending);
    vector_sort(&trace->slow_polls, compare_descending);
}
