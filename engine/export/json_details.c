/// What a runtime knows of tasks, queues and resources, as JSON.
#include "base/text.h"
#include "export/json_writer.h"

#include <inttypes.h>

static void write_name(const struct json_writer *writer, const char *name)
{
    fputs(", \"", writer->out);
    fputs(name, writer->out);
    fputs("\": ", writer->out);
}

static void write_site(struct json_writer *writer, const char *name, uint32_t site)
{
    write_name(writer, name);
    if (site == ASCOPE_NONE)
        fputs("null", writer->out);
    else
        fprintf(writer->out, "{%s}", json_site_members(writer, site));
}

static void write_id(struct json_writer *writer, const char *name, uint64_t id)
{
    write_name(writer, name);
    json_write_text(
        writer, id ? report_task_reference(writer->snapshot, id, (char[TASK_ID_SIZE]){0}) : NULL);
}

/// What is not known is negative.
static void write_number(const struct json_writer *writer, const char *name, int64_t number)
{
    write_name(writer, name);
    if (number < 0)
        fputs("null", writer->out);
    else
        text_write_decimal(writer->out, number);
}

void json_write_spawn_site(struct json_writer *writer, const struct ascope_task *task)
{
    write_site(writer, "spawn_site",
               task && task->details ? task->details->spawn_site : ASCOPE_NONE);
}

void json_write_cohorts(struct json_writer *writer, const struct stack_node *group)
{
    const struct cohort *cohorts = writer->report->tree.cohorts.items;
    fputs(", \"cohorts\": [", writer->out);
    for (uint32_t i = group->first_cohort; i != ASCOPE_NONE; i = cohorts[i].next) {
        const struct ascope_task *task = cohorts[i].task;
        fprintf(writer->out, "%s{\"count\": %" PRIu32 ", \"state\": \"%s\", \"wait\": ",
                i == group->first_cohort ? "" : ", ", cohorts[i].count,
                report_state_name(branch_state(writer->snapshot, task, cohorts[i].frame)));
        struct label_text label;
        struct branches branches = {task, cohorts[i].count, cohorts[i].frame, group->marks};
        json_write_text(writer, report_wait_reason(writer->report, branches, &label));
        write_number(writer, "longest_age_ms", cohorts[i].longest_age_ms);
        json_write_spawn_site(writer, task);
        fputc('}', writer->out);
    }
    fputc(']', writer->out);
}

void json_write_origin(struct json_writer *writer, const struct outline_row *root)
{
    const struct ascope_task *task = root->first_task;
    fprintf(writer->out, ", \"generation\": %d", root->generation);
    json_write_spawn_site(writer, task);
    if (writer->report->options->each_task)
        fprintf(writer->out, ", \"task\": \"%s\"", report_task_id(task, (char[TASK_ID_SIZE]){0}));
}

static void write_identity(struct json_writer *writer, const struct ascope_resource *resource)
{
    fprintf(writer->out, "\"address\": \"0x%" PRIx64 "\", \"name\": ", resource->address);
    json_write_text(writer, resource->name);
}

void json_write_wait(struct json_writer *writer, const struct ascope_wait *wait)
{
    fprintf(writer->out, "{\"kind\": \"%s\"", wait_kind_name(wait->kind));
    if (wait->resource != ASCOPE_NONE) {
        fputs(", ", writer->out);
        write_identity(writer, &writer->snapshot->resources[wait->resource]);
    } else if (wait->kind == ASCOPE_WAIT_REASON) {
        fputs(", \"reason\": ", writer->out);
        json_write_text(writer, wait->reason);
    } else if (wait->kind == ASCOPE_WAIT_TASK && wait->is_address) {
        fprintf(writer->out, ", \"task\": \"0x%" PRIx64 "\"", wait->task);
    } else if (wait->kind == ASCOPE_WAIT_TIMER && wait->time_left_ms == ASCOPE_NO_TIME) {
        fputs(", \"time_left_ms\": null", writer->out);
    } else if (wait->kind == ASCOPE_WAIT_TASK) {
        write_id(writer, "task", wait->task);
    } else if (wait->kind == ASCOPE_WAIT_TIMER) {
        fprintf(writer->out, ", \"time_left_ms\": %" PRId64, wait->time_left_ms);
    } else if (wait->kind == ASCOPE_WAIT_READABLE || wait->kind == ASCOPE_WAIT_WRITABLE) {
        write_number(writer, "fd", wait->descriptor);
    }
    fputc('}', writer->out);
}

void json_write_details(struct json_writer *writer, const struct ascope_task_details *details)
{
    const struct ascope_snapshot *snapshot = writer->snapshot;
    fputs(", \"name\": ", writer->out);
    json_write_text(writer, details->name);
    write_number(writer, "age_ms", details->age_ms);
    write_id(writer, "spawner", details->spawner);
    write_site(writer, "spawn_site", details->spawn_site);
    fputs(", \"context\": {", writer->out);
    for (uint32_t i = 0; i < details->context.count; i++) {
        const struct ascope_local *value = &snapshot->context_values[details->context.first + i];
        fputs(i ? ", " : "", writer->out);
        json_write_text(writer, value->name);
        fputs(": ", writer->out);
        json_write_text(writer, value->value);
    }
    fputs("}, \"queue\": ", writer->out);
    if (details->queue == ASCOPE_NONE) {
        fputs("null", writer->out);
    } else {
        fprintf(writer->out,
                "{\"index\": %" PRIu32 ", \"position\": %" PRIu32 ", \"name\": ", details->queue,
                details->queue_position);
        json_write_text(writer, snapshot->queues[details->queue].name);
        fputc('}', writer->out);
    }
    fprintf(writer->out, ", \"woken\": %s, \"waits_for\": \"%s\", \"waits\": [",
            json_truth(details->is_woken), details->waits_for_all ? "all" : "any");
    for (uint32_t i = 0; i < details->waits.count; i++) {
        fputs(i ? ", " : "", writer->out);
        json_write_wait(writer, &snapshot->waits[details->waits.first + i]);
    }
    fputc(']', writer->out);
}

void json_write_hold(struct json_writer *writer, const struct ascope_hold *hold)
{
    fprintf(writer->out, "{\"kind\": \"%s\", \"amount\": %" PRIu32 ", \"inferred\": %s, ",
            wait_kind_name(hold->kind), hold->amount, json_truth(hold->is_inferred));
    write_identity(writer, &writer->snapshot->resources[hold->resource]);
    write_id(writer, "task", !hold->is_inferred || writer->snapshot->is_heap_dump ? hold->task : 0);
    write_number(writer, "thread", hold->thread ? hold->thread : -1);
    write_site(writer, "site", hold->site);
    fputc('}', writer->out);
}

static void write_resource(struct json_writer *writer, const struct ascope_resource *resource)
{
    write_identity(writer, resource);
    write_number(writer, "capacity", resource->capacity ? (int64_t)resource->capacity : -1);
    fprintf(writer->out, ", \"waiters\": %" PRIu32 ", \"holders\": [", resource->waiter_count);
    for (uint32_t i = 0; i < resource->holds.count; i++) {
        fputs(i ? ", " : "", writer->out);
        json_write_hold(writer, &writer->snapshot->holds[resource->holds.first + i]);
    }
    fputc(']', writer->out);
}

void json_write_queues_and_resources(struct json_writer *writer)
{
    const struct ascope_snapshot *snapshot = writer->snapshot;
    fputs(",\n\"queues\": [", writer->out);
    for (size_t i = 0; i < snapshot->queue_count; i++) {
        fprintf(writer->out, "%s{\"length\": %" PRIu32 ", \"name\": ", i ? ",\n" : "\n",
                snapshot->queues[i].length);
        json_write_text(writer, snapshot->queues[i].name);
        fputc('}', writer->out);
    }
    fputs("],\n\"resources\": [", writer->out);
    const char *opening = "\n{";
    for (size_t i = 0; i < snapshot->resource_count; i++) {
        if (snapshot->resources[i].is_for_causes && !snapshot->has_causes)
            continue;
        fputs(opening, writer->out);
        opening = ",\n{";
        write_resource(writer, &snapshot->resources[i]);
        fputc('}', writer->out);
    }
    fputc(']', writer->out);
}
