/// What has changed between two snapshots, as text.
#include "export/text_writer.h"

static const char replacement_caveat[] = ", unless replaced at the same address";

static void write_summary(const struct text_writer writers[SIDES], const struct changes *changes)
{
    FILE *out = writers->out;
    int64_t elapsed = snapshots_elapsed_ms(writers[BEFORE].snapshot, writers[AFTER].snapshot);
    struct label_text label = {.length = 0};
    text_target(&writers[BEFORE]);
    label_append(&label, ": ");
    label_append_count(&label, changes->totals[BEFORE], "task", "tasks");
    label_append(&label, ", and ");
    label_append_count(&label, changes->totals[AFTER], NULL, NULL);
    if (elapsed != ASCOPE_NO_TIME) {
        label_append(&label, " taken ");
        label_append_duration(&label, llabs(elapsed));
        label_append(&label, elapsed < 0 ? " earlier" : " later");
    }
    fputs(label.text, out);
    if (changes->follows_tasks) {
        fputs("; ", out);
        text_count(writers, changes->unmoved, "has not moved", "have not moved");
        fprintf(out, "%s\n", changes->may_be_replaced ? replacement_caveat : "");
    } else {
        fputs(" in ", out);
        text_target(&writers[AFTER]);
        fputs("\nOnly counts are compared, since no task can be followed from one to the other.\n",
              out);
    }
}

static void write_heading(const struct text_writer *writer, const struct group_change *group)
{
    struct label_text label = {.length = 0};
    label_append(&label, "%s", group_change_name(group));
    bool is_in_both = group->counts[BEFORE] && group->counts[AFTER];
    if (is_in_both && group_growth(group)) {
        label_append(&label, " by ");
        label_append_count(&label, llabs(group_growth(group)), NULL, NULL);
        label_append(&label, ": from ");
        label_append_count(&label, group->counts[BEFORE], "to ", "to ");
    } else {
        label_append(&label, ": ");
    }
    label_append_count(&label, group->counts[group->side], group->has_siblings ? "branch" : "task",
                       group->has_siblings ? "branches" : "tasks");
    if (group->unmoved) {
        bool is_recorded = task_has_run_time(writer->snapshot, group->shape->task);
        label_append(&label, ", of which ");
        label_append_count(&label, group->unmoved, "has", "have");
        label_append(&label, is_recorded ? " not run" : " not moved");
        if (task_may_be_replacement(writer->snapshot, group->shape->task))
            label_append(&label, "%s", replacement_caveat);
    }
    fputs(label.text, writer->out);
}

static void write_group(struct text_writer *writer, const struct group_change *group)
{
    const struct ascope_task *task = group->shape->task;
    struct branches branches = branches_of_change(group);
    enum ascope_task_state state = branch_state(writer->snapshot, task, group->leaf);
    bool is_told = state == ASCOPE_TASK_FINISHED ||
                   (branches.task && (state == ASCOPE_TASK_RUNNING || state == ASCOPE_TASK_READY));
    fputc('\n', writer->out);
    text_style(writer, STYLE_HEADING);
    write_heading(writer, group);
    text_stack(
        writer,
        (struct tags){branches, is_told ? report_state_name(state) : NULL, group->longest_age_ms},
        false);
    text_spawn_site(writer, task);
    const char *heading = task_may_be_replacement(writer->snapshot, task)
                              ? "  at the same address: "
                              : "  not moved: ";
    VECTOR_EACH (unmoved, &group->unmoved_tasks)
        fprintf(writer->out, "%s%s", unmoved == group->unmoved_tasks.items ? heading : " ",
                report_task_id(*unmoved, (char[TASK_ID_SIZE]){0}));
    fputs(group->unmoved_tasks.count ? "\n" : "", writer->out);
}

bool text_write_changes(const struct change_report *report)
{
    struct text_writer writers[SIDES];
    bool fits = true;
    for (enum side side = BEFORE; side < SIDES; side++)
        fits &= text_writer_init(&writers[side], &report->sides[side]);
    if (fits)
        write_summary(writers, &report->changes);
    size_t steady = 0;
    VECTOR_EACH (group, &report->changes.groups) {
        if (!group_growth(group) && !group->unmoved)
            steady++;
        else if (fits)
            write_group(&writers[group->side], group);
    }
    if (steady) {
        fputc('\n', writers->out);
        text_count(writers, steady, "group is the same size, and is not shown.\n",
                   "groups are the same size, and are not shown.\n");
    }
    for (enum side side = BEFORE; side < SIDES; side++) {
        fits &= !writers[side].arena.failed;
        text_writer_deinit(&writers[side]);
    }
    return fits;
}
