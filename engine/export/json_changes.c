/// What has changed between two snapshots, as JSON.
#include "export/json_writer.h"

#include <inttypes.h>

static void write_head(struct json_writer writers[SIDES], const struct changes *changes)
{
    FILE *out = writers->out;
    fputs("{\"schema\": 1,\n\"before\": ", out);
    json_write_target(&writers[BEFORE]);
    fputs(",\n\"after\": ", out);
    json_write_target(&writers[AFTER]);
    int64_t elapsed = snapshots_elapsed_ms(writers[BEFORE].snapshot, writers[AFTER].snapshot);
    fputs(",\n\"elapsed_ms\": ", out);
    fprintf(out, elapsed == ASCOPE_NO_TIME ? "null" : "%" PRId64, elapsed);
    fprintf(out, ",\n\"totals\": {\"before\": %zu, \"after\": %zu, \"unmoved\": ",
            changes->totals[BEFORE], changes->totals[AFTER]);
    fprintf(out, changes->follows_tasks ? "%zu}" : "null}", changes->unmoved);
}

static void write_group(struct json_writer *writer, const struct group_change *group,
                        bool follows_tasks)
{
    const struct ascope_task *task = group->shape->task;
    fprintf(writer->out,
            "{\"change\": \"%s\", \"before\": %" PRIu32 ", \"after\": %" PRIu32 ", \"unmoved\": ",
            group_change_name(group), group->counts[BEFORE], group->counts[AFTER]);
    fprintf(writer->out, follows_tasks ? "%" PRIu32 : "null", group->unmoved);
    fprintf(writer->out, ", \"runs_are_recorded\": %s, \"finished\": %s, \"unverified\": %s, ",
            json_truth(task_has_run_time(writer->snapshot, task)),
            json_truth(task->state == ASCOPE_TASK_FINISHED),
            json_truth(group->marks & ASCOPE_MARK_UNVERIFIED));
    fprintf(writer->out, "\"may_be_replaced\": %s, ",
            json_truth(task_may_be_replacement(writer->snapshot, task)));
    json_write_stack(writer, branches_of_change(group), false);
    json_write_spawn_site(writer, task);
    if (writer->report->options->each_task) {
        fputs(", \"unmoved_tasks\": [", writer->out);
        VECTOR_EACH (unmoved, &group->unmoved_tasks)
            fprintf(writer->out, "%s\"%s\"", unmoved == group->unmoved_tasks.items ? "" : ", ",
                    report_task_id(*unmoved, (char[TASK_ID_SIZE]){0}));
        fputc(']', writer->out);
    }
    fputc('}', writer->out);
}

static void write_changes(struct json_writer writers[SIDES], const struct changes *changes)
{
    write_head(writers, changes);
    fputs(",\n\"groups\": [", writers->out);
    VECTOR_EACH (group, &changes->groups) {
        fputs(group == changes->groups.items ? "\n" : ",\n", writers->out);
        write_group(&writers[group->side], group, changes->follows_tasks);
    }
    fputs("]}\n", writers->out);
}

bool json_write_changes(const struct change_report *report)
{
    struct json_writer writers[SIDES];
    bool fits = true;
    for (enum side side = BEFORE; side < SIDES; side++)
        fits &= json_writer_init(&writers[side], &report->sides[side]);
    if (fits)
        write_changes(writers, &report->changes);
    for (enum side side = BEFORE; side < SIDES; side++) {
        fits &= !writers[side].failed;
        json_writer_deinit(&writers[side]);
    }
    return fits;
}
