/// What a runtime knows of a task, as text.
#include "export/text_writer.h"

#include <inttypes.h>

enum { MOST_LISTED_HOLDERS = 4 };

void text_task_heading(const struct text_writer *writer, const struct ascope_task *task)
{
    fprintf(writer->out, "task %s", report_task_id(task, (char[TASK_ID_SIZE]){0}));
    if (task->details && task->details->name) {
        fputc(' ', writer->out);
        text_quoted(writer, task->details->name);
    }
    if (task->thread != ASCOPE_NONE)
        fprintf(writer->out, " on thread %d", writer->snapshot->threads[task->thread].id);
    else if (task->details && task->details->blocked_thread)
        fprintf(writer->out, " of thread %d", task->details->blocked_thread);
}

void text_place(struct text_writer *writer, uint32_t site)
{
    const struct site_text *text = text_site(writer, site);
    fprintf(writer->out, "%s%s%s", text->function, *text->place ? "  " : "", text->place);
}

void text_spawner(struct text_writer *writer, const struct ascope_task_details *details,
                  bool has_id)
{
    text_style(writer, STYLE_QUIET);
    fputs("spawned by ", writer->out);
    if (has_id && details->spawner)
        fprintf(writer->out, "task %s%s",
                report_task_reference(writer->snapshot, details->spawner, (char[TASK_ID_SIZE]){0}),
                details->spawn_site == ASCOPE_NONE ? "" : " in ");
    if (details->spawn_site != ASCOPE_NONE)
        text_place(writer, details->spawn_site);
    text_style(writer, STYLE_PLAIN);
}

bool text_has_spawner(const struct ascope_task_details *details, bool has_id)
{
    return details && (details->spawn_site != ASCOPE_NONE || (has_id && details->spawner));
}

void text_spawn_site(struct text_writer *writer, const struct ascope_task *task)
{
    if (!text_has_spawner(task->details, false))
        return;
    fputs("  ", writer->out);
    text_spawner(writer, task->details, false);
    fputc('\n', writer->out);
}

void text_holders(struct text_writer *writer, const struct ascope_resource *resource)
{
    for (uint32_t i = 0; i < MIN(resource->holds.count, MOST_LISTED_HOLDERS + 1); i++) {
        const struct ascope_hold *hold = &writer->snapshot->holds[resource->holds.first + i];
        if (i == MOST_LISTED_HOLDERS) {
            fputs("  and ", writer->out);
            text_count(writer, resource->holds.count - i, "more holder", "more holders");
            fputc('\n', writer->out);
            return;
        }
        struct label_text label = {.length = 0};
        resource_label(resource, hold->kind, &label);
        if (hold->task)
            label_append(
                &label, " is held by task %s",
                report_task_reference(writer->snapshot, hold->task, (char[TASK_ID_SIZE]){0}));
        else
            label_append(&label, " is held by thread %d", hold->thread);
        fputs("  ", writer->out);
        ascope_write_escaped(writer->out, label.text);
        if (hold->site != ASCOPE_NONE) {
            fputs(", taken in ", writer->out);
            text_place(writer, hold->site);
        }
        fputc('\n', writer->out);
    }
}

void text_task_details(struct text_writer *writer, const struct ascope_task_details *details)
{
    const struct ascope_snapshot *snapshot = writer->snapshot;
    if (text_has_spawner(details, true)) {
        fputs("  ", writer->out);
        text_spawner(writer, details, true);
        fputc('\n', writer->out);
    }
    for (uint32_t i = 0; i < details->context.count; i++) {
        const struct ascope_local *value = &snapshot->context_values[details->context.first + i];
        fputs(i ? ", " : "  context: ", writer->out);
        ascope_write_escaped(writer->out, value->name);
        fputs(" = ", writer->out);
        text_quoted(writer, value->value);
        fputs(i + 1 == details->context.count ? "\n" : "", writer->out);
    }
    for (uint32_t i = 0; i < MIN(details->waits.count, MOST_LISTED_HOLDERS); i++) {
        uint32_t resource = snapshot->waits[details->waits.first + i].resource;
        if (resource != ASCOPE_NONE)
            text_holders(writer, &snapshot->resources[resource]);
    }
}
