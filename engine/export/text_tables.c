/// The views that have a line for each task: all of them, those in queues, and those that are
/// parked.
#include "export/text_writer.h"

#include <inttypes.h>

enum { STATE_WIDTH = 9 };

struct row {
    uint64_t order;
    const struct ascope_task *task;
};

typedef VECTOR(struct row) row_list;

/// The innermost frame of the branch that runs, or else of the first, that is not a library's.
static uint32_t telling_frame(const struct text_writer *writer, const struct ascope_task *task,
                              uint32_t *leaf)
{
    const struct ascope_snapshot *snapshot = writer->snapshot;
    *leaf = ASCOPE_NONE;
    for (uint32_t i = task->frames.first; i < task->frames.first + task->frames.count; i++)
        if (frame_is_leaf(snapshot, task->frames, i) &&
            (*leaf == ASCOPE_NONE || branch_state(snapshot, task, i) == ASCOPE_TASK_RUNNING))
            *leaf = i;
    return text_shown_frame(writer, *leaf);
}

static int id_width(const struct text_writer *writer)
{
    size_t width = strlen("Id");
    VECTOR_EACH (task, &writer->report->tasks) {
        size_t own = strlen(report_task_id(*task, (char[TASK_ID_SIZE]){0}));
        width = MAX(width, own);
    }
    return (int)width;
}

static void write_row(struct text_writer *writer, const struct ascope_task *task, int width)
{
    fprintf(writer->out, "%c %-*s  %-*s  ",
            task->id == writer->report->options->marked_task ? '*' : ' ', width,
            report_task_id(task, (char[TASK_ID_SIZE]){0}), STATE_WIDTH,
            report_state_name(task->state));
    if (task->details && task->details->name) {
        text_quoted(writer, task->details->name);
        fputc(' ', writer->out);
    }
    uint32_t leaf, frame = telling_frame(writer, task, &leaf);
    text_frame(writer, frame, 0, false);
    text_tags(writer,
              (struct tags){{task, 1, leaf, writer->snapshot->frames[task->frames.first].marks},
                            .age_ms = task->details ? task->details->age_ms : -1});
    fputc('\n', writer->out);
}

void text_write_list(struct text_writer *writer)
{
    int width = id_width(writer);
    text_style(writer, STYLE_HEADING);
    fprintf(writer->out, "  %-*s  %-*s  Frame", width, "Id", STATE_WIDTH, "State");
    text_style(writer, STYLE_PLAIN);
    fputc('\n', writer->out);
    VECTOR_EACH (task, &writer->report->tasks)
        write_row(writer, *task, width);
}

static void write_heading(struct text_writer *writer, const char *label, size_t count)
{
    fputc('\n', writer->out);
    text_style(writer, STYLE_HEADING);
    ascope_write_escaped(writer->out, label);
    fputs(": ", writer->out);
    text_count(writer, count, "task", "tasks");
    text_style(writer, STYLE_PLAIN);
    fputc('\n', writer->out);
}

/// How many rows from `first` on have the same upper half of their order.
static size_t section_length(const row_list *rows, size_t first, uint32_t section)
{
    size_t end = first;
    while (end < rows->count && rows->items[end].order >> 32 == section)
        end++;
    return end - first;
}

static bool has_runtime(struct text_writer *writer)
{
    bool is_known = writer->snapshot->queue_count;
    for (size_t i = 0; i < writer->snapshot->task_count && !is_known; i++)
        is_known = writer->snapshot->tasks[i].details;
    if (!is_known)
        fputs("\nNo runtime here says which tasks are ready and which are parked.\n", writer->out);
    return is_known;
}

void text_write_queues(struct text_writer *writer)
{
    const struct ascope_snapshot *snapshot = writer->snapshot;
    if (!has_runtime(writer))
        return;
    AUTO_VECTOR row_list rows = {0};
    VECTOR_EACH (task, &writer->report->tasks) {
        const struct ascope_task_details *details = (*task)->details;
        uint64_t queue = MIN(details ? details->queue : ASCOPE_NONE, snapshot->queue_count);
        if ((*task)->state == ASCOPE_TASK_READY)
            arena_check(
                &writer->arena,
                vector_push(&rows, {queue << 32 | (details ? details->queue_position : 0), *task}));
    }
    arena_check(&writer->arena, vector_sort_by_key(&rows));
    int width = id_width(writer);
    for (size_t queue = 0, at = 0; queue <= snapshot->queue_count; queue++) {
        size_t count = section_length(&rows, at, queue);
        struct label_text label = {.length = 0};
        if (queue < snapshot->queue_count)
            report_queue_label(snapshot, queue, &label);
        if (label.length || count)
            write_heading(writer, label.length ? label.text : "ready, in no known queue", count);
        while (count--)
            write_row(writer, rows.items[at++].task, width);
    }
}

/// A resource's waiters, in the order of the resources, and then each other kind of wait.
static void list_parked(struct text_writer *writer, row_list *rows)
{
    const struct ascope_snapshot *snapshot = writer->snapshot;
    VECTOR_EACH (task, &writer->report->tasks) {
        struct ascope_span waits = (*task)->state == ASCOPE_TASK_WAITING ? (*task)->details->waits
                                                                         : (struct ascope_span){0};
        uint64_t last = UINT64_MAX;
        for (uint32_t i = 0; (*task)->state == ASCOPE_TASK_WAITING && i < MAX(waits.count, 1);
             i++) {
            struct ascope_wait wait = waits.count ? snapshot->waits[waits.first + i]
                                                  : (struct ascope_wait){.resource = ASCOPE_NONE};
            uint64_t section =
                wait.resource == ASCOPE_NONE ? snapshot->resource_count + wait.kind : wait.resource;
            if (section != last)
                arena_check(&writer->arena, vector_push(rows, {section << 32, *task}));
            last = section;
        }
    }
    arena_check(&writer->arena, vector_sort_by_key(rows));
}

void text_write_parked(struct text_writer *writer)
{
    const struct ascope_snapshot *snapshot = writer->snapshot;
    if (!has_runtime(writer))
        return;
    AUTO_VECTOR row_list rows = {0};
    list_parked(writer, &rows);
    int width = id_width(writer);
    for (size_t at = 0; at < rows.count;) {
        uint32_t section = rows.items[at].order >> 32;
        const struct ascope_resource *resource =
            section < snapshot->resource_count ? &snapshot->resources[section] : NULL;
        struct label_text label = {.length = 0};
        if (resource)
            resource_label(resource, resource->kind, &label);
        size_t count = section_length(&rows, at, section);
        write_heading(writer,
                      resource ? label.text : wait_kind_name(section - snapshot->resource_count),
                      count);
        if (resource)
            text_holders(writer, resource);
        while (count--)
            write_row(writer, rows.items[at++].task, width);
    }
}
