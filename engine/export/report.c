/// Selects and groups tasks, or compares two snapshots, and hands the result to a format.
#include "base/bytes.h"
#include "base/error.h"
#include "export/formats.h"
#include "export/stack_profile.h"

#include <awaitscope/comparison.h>

/// Frames in all the stacks of one report, where that is more than the snapshot has.
enum { MOST_LISTED_FRAMES = 4 << 20, SHORTEST_LIMIT = 64 };

static size_t share_of_frames(uint64_t stacks, uint64_t wanted, uint64_t distinct)
{
    uint64_t allowed = MAX(MOST_LISTED_FRAMES, 8 * distinct);
    return wanted <= allowed ? SIZE_MAX : MAX(SHORTEST_LIMIT, allowed / stacks);
}

static size_t longest_stack(const struct report *report)
{
    uint64_t stacks = 0, frames = 0;
    VECTOR_EACH (group, &report->tree.groups) {
        uint64_t copies = report->options->each_task ? (*group)->leaves : 1;
        stacks += copies;
        frames += copies * ((*group)->depth + 1);
    }
    return share_of_frames(stacks, frames, report->snapshot->frame_count);
}

/// Each branch of a task counts once.
static bool write_as_profile(const struct report *report, const struct ascope_format *format)
{
    CLEANUP(stack_profile_deinit)
    struct stack_profile profile = {.unit = PROFILE_TASKS,
                                    .keeps_libraries = report->options->full,
                                    .is_like_go = report->options->is_like_go,
                                    .program = report->snapshot->program,
                                    .pid = report->snapshot->pid};
    VECTOR_EACH (cohort, &report->tree.cohorts)
        stack_profile_add_cohort(&profile, &report->tree, cohort, 1);
    stack_profile_finish(&profile);
    return !profile.arena.failed && format->write_profile(&profile, report->out);
}

struct ascope_error *ascope_report(const struct ascope_snapshot *snapshot,
                                   const struct ascope_format *format,
                                   const struct ascope_report_options *options, FILE *out)
{
    struct report report = {.snapshot = snapshot, .options = options, .out = out};
    struct ascope_error *err = format_check(format, ascope_view_content(options->view));
    if (!err)
        err = select_tasks(snapshot, &options->filter, &report.tasks);
    if (!err)
        err = stack_tree_init(&report.tree, snapshot, &report.tasks);
    if (!err) {
        report.longest_stack = longest_stack(&report);
        bool is_whole = format->write ? format->write(&report) : write_as_profile(&report, format);
        err = is_whole ? NULL : error_no_memory();
    }
    stack_tree_deinit(&report.tree);
    free(report.tasks.items);
    return err;
}

struct ascope_error *ascope_report_changes(const struct ascope_snapshot *before,
                                           const struct ascope_snapshot *after,
                                           const struct ascope_format *format,
                                           const struct ascope_report_options *options, FILE *out)
{
    struct ascope_error *err = format_check(format, ASCOPE_CONTENT_CHANGES);
    if (err)
        return err;
    const struct ascope_snapshot *const snapshots[] = {before, after};
    struct ascope_filter filter = options->filter;
    filter.task = 0;
    struct change_report report;
    err = changes_init(&report.changes, snapshots,
                       (struct change_options){&filter, format->folds_libraries && !options->full,
                                               options->each_task});
    uint64_t frames = 0;
    VECTOR_EACH (group, &report.changes.groups)
        frames += group->depth;
    size_t longest = share_of_frames(report.changes.groups.count, frames,
                                     before->frame_count + after->frame_count);
    for (enum side side = BEFORE; side < SIDES; side++)
        report.sides[side] = (struct report){
            snapshots[side], options, .tree.labeller = report.changes.censuses[side].labeller,
            .longest_stack = longest, .out = out};
    if (!err && !format->write_changes(&report))
        err = error_no_memory();
    changes_deinit(&report.changes);
    return err;
}
