/// The view that says why tasks are stuck, as JSON.
#include "export/history.h"
#include "export/json_writer.h"

#include <inttypes.h>

static void write_party(struct json_writer *writer, const struct ascope_party *party)
{
    const struct ascope_snapshot *snapshot = writer->snapshot;
    fprintf(writer->out, "{\"count\": %" PRIu32 ", \"task\": ", party->count);
    json_write_text(writer,
                    party->task == ASCOPE_NONE
                        ? NULL
                        : report_task_id(&snapshot->tasks[party->task], (char[TASK_ID_SIZE]){0}));
    fputs(", \"thread\": ", writer->out);
    json_write_value(writer, party->thread == ASCOPE_NONE
                                 ? json_null()
                                 : json_integer(snapshot->threads[party->thread].id));
    for (int is_hold = 1; is_hold >= 0; is_hold--) {
        const char *separator = "";
        fputs(is_hold ? ", \"holds\": [" : "], \"wants\": [", writer->out);
        for (const struct ascope_relation *relation = party->relations;
             relation < party->relations + party->relation_count; relation++) {
            if (!!relation->hold != is_hold)
                continue;
            fputs(separator, writer->out);
            separator = ", ";
            if (is_hold)
                json_write_hold(writer, relation->hold);
            else
                json_write_wait(writer, &relation->wait);
        }
    }
    fputs("]}", writer->out);
}

static void write_stack(struct json_writer *writer, const struct ascope_finding_stack *stack)
{
    fprintf(writer->out, "{\"count\": %" PRIu32 ", ", stack->count);
    if (stack->leaf == ASCOPE_NONE)
        fprintf(writer->out,
                "\"frames\": [{%s}], \"incomplete\": true, \"awaited\": false, \"damage\": null, "
                "\"wait\": null",
                json_site_members(writer, stack->site));
    else
        json_write_stack(writer, branches_of_finding(writer->snapshot, stack), stack->count == 1);
    const struct ascope_task *task =
        stack->task == ASCOPE_NONE ? NULL : &writer->snapshot->tasks[stack->task];
    if (task && task->details && task->details->history && stack->count == 1)
        json_write_history(writer, task->details);
    fputc('}', writer->out);
}

static void write_leak(struct json_writer *writer, const struct ascope_finding *finding)
{
    fprintf(writer->out, ", \"growth\": %" PRIu64 ", \"bytes_retained\": ", finding->growth);
    fprintf(writer->out, finding->bytes_retained ? "%" PRIu64 : "null", finding->bytes_retained);
    uint32_t task = finding->stack_count ? finding->stacks->task : ASCOPE_NONE;
    json_write_spawn_site(writer, task == ASCOPE_NONE ? NULL : &writer->snapshot->tasks[task]);
}

static void write_finding(struct json_writer *writer, const struct ascope_finding *finding)
{
    fprintf(writer->out, "{\"kind\": \"%s\", \"certainty\": \"%s\", \"summary\": ",
            ascope_finding_kind_name(finding->kind), finding_certainty(finding));
    json_write_text(writer, finding->summary);
    fputs(", \"evidence\": ", writer->out);
    json_write_text(writer, finding->evidence);
    fputs(", \"to_settle\": ", writer->out);
    json_write_text(writer, finding->to_settle);
    if (finding->kind == ASCOPE_FINDING_TASK_LEAK)
        write_leak(writer, finding);
    fprintf(writer->out,
            ", \"instances\": %" PRIu64 ", \"tasks_behind\": %" PRIu64 ", \"parties\": [",
            finding->instances, finding->tasks_behind);
    for (size_t i = 0; i < finding->party_count; i++) {
        fputs(i ? ",\n" : "\n", writer->out);
        write_party(writer, &finding->parties[i]);
    }
    fputs("], \"stacks\": [", writer->out);
    for (size_t i = 0; i < finding->stack_count; i++) {
        fputs(i ? ",\n" : "\n", writer->out);
        write_stack(writer, &finding->stacks[i]);
    }
    fputs("]}", writer->out);
}

void json_write_findings(struct json_writer *writer)
{
    fputs(",\n\"findings\": [", writer->out);
    for (size_t i = 0; i < writer->snapshot->finding_count; i++) {
        fputs(i ? ",\n" : "\n", writer->out);
        write_finding(writer, &writer->snapshot->findings[i]);
    }
    fputc(']', writer->out);
}
