/// Threads with what they run, and then the run queues.
#include "browsing/state.h"

enum { WORKER, DOING, FUNCTION, PLACE };
enum { MOST_LISTED_TASKS = 50 };

static size_t count(const struct ascope_browser *browser)
{
    return browser->scene->snapshot->thread_count + browser->scene->snapshot->queue_count;
}

static uint64_t key(const struct ascope_browser *browser, size_t row)
{
    const struct ascope_snapshot *snapshot = browser->scene->snapshot;
    return row < snapshot->thread_count ? (uint32_t)snapshot->threads[row].id
                                        : ~(uint64_t)(row - snapshot->thread_count);
}

static struct ascope_span queued_in(const struct ascope_scene *scene, uint64_t queue)
{
    return entries_between(&scene->queued, queue << 32, queue << 32 | UINT32_MAX);
}

static uint32_t top_of(const struct ascope_thread *thread)
{
    return thread->top == ASCOPE_NONE ? report_native_top(thread) : thread->top;
}

static void name_worker(struct line *line, const struct ascope_snapshot *snapshot, size_t row)
{
    struct label_text label = {.length = 0};
    if (row < snapshot->thread_count)
        label_append(&label, "thread %d", snapshot->threads[row].id);
    else
        report_queue_label(snapshot, row - snapshot->thread_count, &label);
    line_add(line, ASCOPE_INK_STRONG, label.text);
}

static void tell_activity(struct line *line, const struct ascope_snapshot *snapshot, size_t row)
{
    if (row >= snapshot->thread_count) {
        uint32_t length = snapshot->queues[row - snapshot->thread_count].length;
        line_add_count(line, length ? ASCOPE_INK_CAUTION : ASCOPE_INK_QUIET, length, "task ready",
                       "tasks ready");
        return;
    }
    const struct ascope_thread *thread = &snapshot->threads[row];
    struct label_text label = {.length = 0};
    char id[TASK_ID_SIZE];
    if (snapshot->crash.signal && snapshot->crash.thread == row)
        line_format(line, ASCOPE_INK_ALERT, "%s, ",
                    report_signal_name(snapshot->crash.signal, (char[32]){0}));
    if (thread->task != ASCOPE_NONE)
        line_format(line, ASCOPE_INK_GOOD, "runs task %s",
                    report_task_id(&snapshot->tasks[thread->task], id));
    else if (snapshot->has_causes && thread->joined != ASCOPE_NONE)
        line_format(line, ASCOPE_INK_WAIT, "waits for task %s",
                    report_task_id(&snapshot->tasks[thread->joined], id));
    else
        line_add(line, ASCOPE_INK_QUIET, thread->is_idle_worker ? "idle" : "runs no task");
    if (snapshot->has_causes && thread->wanted != ASCOPE_NONE) {
        const struct ascope_resource *resource = &snapshot->resources[thread->wanted];
        resource_label(resource, resource->kind, &label);
        line_format(line, ASCOPE_INK_ALERT, ", blocked on %s", label.text);
    } else if (thread->is_blocked && thread->task != ASCOPE_NONE) {
        line_add(line, ASCOPE_INK_ALERT, ", blocked");
    }
}

static void fill(struct ascope_browser *browser, size_t row, struct line *cells)
{
    struct ascope_scene *scene = browser->scene;
    const struct ascope_snapshot *snapshot = scene->snapshot;
    name_worker(&cells[WORKER], snapshot, row);
    tell_activity(&cells[DOING], snapshot, row);
    if (row < snapshot->thread_count && top_of(&snapshot->threads[row]) != ASCOPE_NONE)
        phrase_position(&cells[FUNCTION], scene, top_of(&snapshot->threads[row]));
}

static void describe_thread(struct detail *detail, const struct ascope_thread *thread)
{
    const struct ascope_snapshot *snapshot = detail->scene->snapshot;
    uint32_t top = top_of(thread);
    detail->task = thread->task;
    detail_add_stack(detail, top,
                     thread->task != ASCOPE_NONE &&
                         snapshot->tasks[thread->task].id == detail->query->locals_task);
    if (top == ASCOPE_NONE || marks_above(snapshot, top) & ASCOPE_MARK_INCOMPLETE)
        detail_add(detail, ASCOPE_INK_CAUTION,
                   top == ASCOPE_NONE ? "its stack is not known" : "the stack is incomplete");
    if (snapshot->has_causes && thread->wanted != ASCOPE_NONE)
        detail_add_holders(detail, &snapshot->resources[thread->wanted], "what it wants is ");
    if (snapshot->has_causes && thread->joined != ASCOPE_NONE)
        detail_add_task_link(detail, "waits for ", thread->joined)->is_onward = true;
    if (thread->task != ASCOPE_NONE)
        detail_add_task_link(detail, "runs ", thread->task);
}

static void describe(struct ascope_browser *browser, size_t row)
{
    const struct ascope_scene *scene = browser->scene;
    const struct ascope_snapshot *snapshot = scene->snapshot;
    struct detail *detail = &browser->detail;
    name_worker(&detail->title, snapshot, row);
    line_add(&detail->title, ASCOPE_INK_QUIET, ", ");
    tell_activity(&detail->title, snapshot, row);
    if (row < snapshot->thread_count) {
        describe_thread(detail, &snapshot->threads[row]);
        return;
    }
    line_add(&detail->subject, ASCOPE_INK_QUIET, " in ");
    name_worker(&detail->subject, snapshot, row);
    struct ascope_span span = queued_in(scene, row - snapshot->thread_count);
    for (uint32_t i = 0; i < MIN(span.count, MOST_LISTED_TASKS); i++)
        detail_add_task_link(detail, i ? "then " : "next ",
                             scene->queued.items[span.first + i].item);
    if (span.count > MOST_LISTED_TASKS)
        detail_add(detail, ASCOPE_INK_QUIET, "all of them")->link =
            (struct link){LINK_SCOPE, SCOPE_QUEUE, row - snapshot->thread_count};
}

static const char *why_empty(const struct ascope_browser *browser)
{
    (void)browser;
    return "No thread or queue is known.";
}

const struct view workers_view = {
    "Workers",
    "detail",
    {
        [WORKER] = {"WORKER", .least_width = 16},
        [DOING] = {"STATE", .least_width = 20},
        [FUNCTION] = {"FUNCTION", .least_width = 18, .spareness = 1, .keeps_end = true},
        [PLACE] = {"LINE", .least_width = 20, .spareness = 2, .keeps_end = true},
    },
    why_empty,
    count,
    key,
    describe,
    .fill = fill,
};
