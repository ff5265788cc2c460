/// Faults that only the order and the ages of events show.
#include "analysis/stack_tree.h"
#include "base/clock.h"
#include "snapshot/recorded/history.h"

#include <inttypes.h>

/// No working runtime takes so long to queue a task, or lets another overtake it so often.
#define LONG_WAIT SECOND
enum { MANY_RUNS = 256 };

/// How long a task of a live process must go on being passed over.
#define SECOND_LOOK (250 * MILLISECOND)

static const struct ascope_task *find_task(const struct builder *builder, uint64_t id)
{
    VECTOR_EACH (task, &builder->tasks)
        if (task->details && task->id == id)
            return task;
    return NULL;
}

static uint32_t first_leaf(const struct builder *builder, const struct ascope_task *task)
{
    const struct ascope_snapshot frames = {.frames = builder->frames.items};
    uint32_t frame = task->frames.first;
    while (!frame_is_leaf(&frames, task->frames, frame))
        frame++;
    return frame;
}

/// Such as `task 7 (serve)`.
static const char *name_task(struct builder *builder, uint64_t id)
{
    const struct ascope_task *task = find_task(builder, id);
    const char *name =
        task ? arena_format(
                   builder->arena, "task %" PRIu64 " (%s)", id,
                   builder->sites.items[builder->frames.items[task->frames.first].site].function)
             : arena_format(builder->arena, "task %" PRIu64 " (since ended)", id);
    return name ? name : "";
}

static void add_symptom(struct builder *builder, struct ascope_symptom symptom)
{
    arena_check(builder->arena, vector_push(&builder->symptoms, symptom));
}

static bool do_all_threads_rest(const struct builder *builder)
{
    const struct ascope_target *target = builder->walker->target;
    bool all = !target->motion || target->motion->has_rested(builder->walker->target);
    VECTOR_EACH (thread, &builder->threads)
        all &= thread->is_blocked;
    return all;
}

static void find_undelivered_wakes(struct builder *builder)
{
    bool is_at_rest = do_all_threads_rest(builder);
    uint64_t named = 0;
    const char *waker = NULL;
    VECTOR_EACH (task, &builder->tasks) {
        const struct ascope_task_details *details = task->details;
        const struct ascope_event *last = details ? details->history : NULL;
        if (!last || !details->is_woken || last->kind != ASCOPE_EVENT_WAKE ||
            (!is_at_rest && last->age_ns < LONG_WAIT))
            continue;
        if (!waker || named != last->waker)
            waker = (named = last->waker) ? name_task(builder, named) : "code outside any task";
        add_symptom(builder,
                    (struct ascope_symptom){
                        .kind = ASCOPE_FINDING_LOST_WAKEUP,
                        .frame = first_leaf(builder, task),
                        .site = ASCOPE_NONE,
                        .summary = "it was woken, but never put in a queue",
                        .evidence = arena_format(builder->arena,
                                                 "task %" PRIu64 " was woken by %s on thread %d",
                                                 task->id, waker, last->thread),
                    });
    }
}

static uint32_t site_of_key(struct builder *builder, uint64_t key)
{
    struct catalog *catalog = &builder->walker->catalog;
    struct frame_type *type = key ? catalog_keyed_type(catalog, key) : NULL;
    struct frame_state *state = type ? catalog_bare_state(catalog, type, ASCOPE_SITE_DONE) : NULL;
    return state ? builder_state_site(builder, state) : ASCOPE_NONE;
}

/// Who last woke a run's task, if the rings still say. Freed records have no ids to go by.
static const char *name_last_waker(struct builder *builder, const event_list *events,
                                   const struct recorded_event *run)
{
    for (const struct recorded_event *event = run; run->task && event-- != events->items;) {
        if (event->task != run->task || event->kind == ASCOPE_EVENT_YIELD)
            continue;
        if (event->kind != ASCOPE_EVENT_WAKE)
            break;
        return arena_format(builder->arena, ", woken by %s on thread %d",
                            event->detail ? name_task(builder, event->detail)
                                          : "code outside any task",
                            event->thread);
    }
    return NULL;
}

static void find_dangling_resumes(struct builder *builder, const event_list *events)
{
    enum { MOST_REPORTED = 64 };
    size_t reported = 0;
    VECTOR_EACH (event, events) {
        bool is_over = event->state == ASCOPE_RECORD_FINISHED || event->state == ASCOPE_RECORD_FREE;
        if (event->kind != ASCOPE_EVENT_RUN || !is_over || reported++ >= MOST_REPORTED)
            continue;
        const char *waker = name_last_waker(builder, events, event);
        const char *task = event->task ? name_task(builder, event->task) : "it";
        add_symptom(builder, (struct ascope_symptom){
                                 .kind = ASCOPE_FINDING_DANGLING_RESUME,
                                 .is_proven = true,
                                 .frame = ASCOPE_NONE,
                                 .site = site_of_key(builder, event->detail),
                                 .summary = event->task ? "it was resumed after it had finished"
                                                        : "it was resumed after it was destroyed",
                                 .evidence = arena_format(builder->arena, "thread %d ran %s%s",
                                                          event->thread, task, waker ? waker : ""),
                             });
    }
}

/// The task that the rings show to have run most often.
struct hog {
    uint64_t task;
    uint64_t runs;
    uint64_t queue; ///< the number of the one that it last yielded to, or 0
    int thread;
};

static struct hog find_hog(struct builder *builder, const event_list *events)
{
    CLEANUP(word_map_deinit) struct word_map runs = {0};
    struct hog hog = {0};
    VECTOR_EACH (event, events) {
        if (event->kind != ASCOPE_EVENT_RUN)
            continue;
        uint64_t count = word_map_get(&runs, event->task) + 1;
        arena_check(builder->arena, word_map_set(&runs, event->task, count));
        if (count > hog.runs)
            hog = (struct hog){event->task, count, .thread = event->thread};
    }
    VECTOR_EACH (event, events)
        if (event->task == hog.task && event->kind == ASCOPE_EVENT_YIELD)
            hog.queue = event->detail >> ASCOPE_QUEUE_NUMBER_SHIFT;
    return hog;
}

/// When the hog began the last MANY_RUNS of its runs, by age.
static uint64_t streak_age(const event_list *events, const struct ascope_task *hog)
{
    uint64_t runs = 0, last = 0;
    for (size_t i = events->count; i--;) {
        const struct recorded_event *event = &events->items[i];
        last = !last && event->task == hog->id ? event->time : last;
        if (event->task == hog->id && event->kind == ASCOPE_EVENT_RUN && ++runs == MANY_RUNS)
            return hog->details->history->age_ns + (last - event->time);
    }
    return UINT64_MAX;
}

static struct table_entry *entry_of(const struct builder *builder, const struct ascope_task *task)
{
    struct recorded *recorded = builder->walker->recorded;
    return &recorded->entries.items[task->details - recorded->details];
}

static bool has_hog_gone_on(struct builder *builder, const struct ascope_task *hog)
{
    struct recorded *recorded = builder->walker->recorded;
    struct table_entry entry = *entry_of(builder, hog);
    tables_read_again(&recorded->tables, ASCOPE_TABLE_TASKS, &entry, NULL, 1);
    clock_sleep(SECOND_LOOK);
    tables_read_again(&recorded->tables, ASCOPE_TABLE_TASKS, &entry, NULL, 1);
    return entry.has_changed && !entry.is_gone;
}

static bool is_unmoved(struct builder *builder, const struct ascope_task *task)
{
    struct table_entry entry = *entry_of(builder, task);
    tables_read_again(&builder->walker->recorded->tables, ASCOPE_TABLE_TASKS, &entry, NULL, 1);
    return !entry.has_changed;
}

static void find_starved(struct builder *builder, const event_list *events)
{
    struct hog hog = find_hog(builder, events);
    const struct ascope_task *hogs = hog.runs >= MANY_RUNS ? find_task(builder, hog.task) : NULL;
    if (!hogs || !hogs->details->history ||
        (hogs->state != ASCOPE_TASK_RUNNING && hogs->state != ASCOPE_TASK_READY))
        return;
    // A task that waits behind another's long run is not this one's victim.
    bool do_others_run = false;
    VECTOR_EACH (task, &builder->tasks)
        do_others_run |= task != hogs && task->state == ASCOPE_TASK_RUNNING;
    uint64_t streak = streak_age(events, hogs);
    const char *summary = NULL;
    bool is_moving = builder->walker->target->motion;
    VECTOR_EACH (task, &builder->tasks) {
        if (task == hogs || !task->details || task->details->queue == ASCOPE_NONE)
            continue;
        const struct ascope_event *last = task->details->history;
        bool shares_queue =
            entry_of(builder, task)->task.queued >> ASCOPE_QUEUE_NUMBER_SHIFT == hog.queue;
        bool has_waited_long = last ? last->age_ns >= LONG_WAIT : is_moving;
        if ((last && last->age_ns <= streak) ||
            !(shares_queue || (has_waited_long && !do_others_run)))
            continue;
        if (!summary && is_moving && !has_hog_gone_on(builder, hogs))
            return;
        if (!summary)
            summary = arena_format(builder->arena, "it is ready, but %s is run again and again",
                                   name_task(builder, hog.task));
        if (is_moving && !is_unmoved(builder, task))
            continue;
        add_symptom(builder, (struct ascope_symptom){
                                 .kind = ASCOPE_FINDING_STARVATION,
                                 .frame = first_leaf(builder, task),
                                 .site = ASCOPE_NONE,
                                 .summary = summary,
                                 .evidence = arena_format(
                                     builder->arena,
                                     "thread %d has run task %" PRIu64
                                     " at least %d times since task %" PRIu64 " became ready",
                                     hog.thread, hog.task, MANY_RUNS, task->id),
                             });
    }
}

void history_add_symptoms(struct builder *builder, const event_list *events)
{
    find_undelivered_wakes(builder);
    find_dangling_resumes(builder, events);
    find_starved(builder, events);
}
