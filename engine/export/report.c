#include "base/bytes.h"
#include "base/error.h"
#include "export/formats.h"

#include <awaitscope/comparison.h>
#include <inttypes.h>
#include <strings.h>

/// Frames in all the stacks of one report, where that is more than the snapshot has.
enum { MOST_LISTED_FRAMES = 4 << 20, SHORTEST_LIMIT = 64 };

extern const struct ascope_format text_format, json_format, folded_format, pprof_format, svg_format,
    dot_format;
static const struct ascope_format *const formats[] = {&text_format,  &json_format, &folded_format,
                                                      &pprof_format, &svg_format,  &dot_format};

const char *ascope_format_names(char buffer[ASCOPE_FORMAT_NAMES_SIZE])
{
    struct label_text names;
    names.length = 0;
    for (size_t i = 0; i < COUNT_OF(formats); i++)
        label_append(&names, "%s%s%s",
                     i == 0                      ? ""
                     : i + 1 < COUNT_OF(formats) ? ", "
                                                 : " or ",
                     formats[i]->name, formats[i]->is_for_findings ? " (for why)" : "");
    snprintf(buffer, ASCOPE_FORMAT_NAMES_SIZE, "%.*s", ASCOPE_FORMAT_NAMES_SIZE - 1, names.text);
    return buffer;
}

struct ascope_error *ascope_format_find(const char *name, const struct ascope_format **format)
{
    for (size_t i = 0; i < COUNT_OF(formats); i++) {
        if (!strcasecmp(formats[i]->name, name)) {
            *format = formats[i];
            return NULL;
        }
    }
    char remedy[sizeof "use --format " + ASCOPE_FORMAT_NAMES_SIZE] = "use --format ";
    ascope_format_names(remedy + strlen(remedy));
    return error_format(ASCOPE_BAD_INPUT, remedy, "there is no format \"%s\"", name);
}

const char *report_signal_name(int signal, char buffer[32])
{
    const char *name = sigabbrev_np(signal);
    if (name)
        snprintf(buffer, 32, "SIG%s", name);
    else
        snprintf(buffer, 32, "signal %d", signal);
    return buffer;
}

const char *report_state_name(enum ascope_task_state state)
{
    static const char *const names[] = {
        [ASCOPE_TASK_SUSPENDED] = "suspended", [ASCOPE_TASK_RUNNING] = "running",
        [ASCOPE_TASK_FINISHED] = "finished",   [ASCOPE_TASK_READY] = "ready",
        [ASCOPE_TASK_WAITING] = "waiting",
    };
    return names[state];
}

const char *report_task_id(const struct ascope_task *task, char buffer[TASK_ID_SIZE])
{
    snprintf(buffer, TASK_ID_SIZE, task_has_number(task) ? "%" PRIu64 : "0x%" PRIx64, task->id);
    return buffer;
}

const char *report_task_reference(const struct ascope_snapshot *snapshot, uint64_t id,
                                  char buffer[TASK_ID_SIZE])
{
    // A runtime that numbers its tasks has those listed first.
    bool is_address = !snapshot->is_heap_dump && snapshot->task_count && snapshot->tasks->details &&
                      !task_has_number(snapshot->tasks);
    // Among them, one whose own number is 0 goes by its address, and comes last.
    const struct ascope_task *last =
        snapshot->task_count ? &snapshot->tasks[snapshot->task_count - 1] : NULL;
    if (!is_address && !snapshot->is_heap_dump && last && last->details && !task_has_number(last)) {
        const struct ascope_task *task =
            keyed_floor(snapshot->tasks, snapshot->task_count, sizeof *task, id);
        is_address = task && task->id == id && !task_has_number(task);
    }
    snprintf(buffer, TASK_ID_SIZE, is_address ? "0x%" PRIx64 : "%" PRIu64, id);
    return buffer;
}

void report_queue_label(const struct ascope_snapshot *snapshot, uint32_t queue,
                        struct label_text *label)
{
    if (snapshot->queues[queue].name)
        label_append(label, "queue \"%.100s\"", snapshot->queues[queue].name);
    else
        label_append(label, "queue %" PRIu32, queue + 1);
}

const char *report_wait_reason(const struct report *report, struct branches branches,
                               struct label_text *label)
{
    label->length = 0;
    const struct ascope_task_details *details = branches.task ? branches.task->details : NULL;
    if (details)
        waits_label(&report->tree.labeller,
                    waits_of_branch(report->snapshot, details, branches.leaf, branches.marks),
                    branches.count > 1, label);
    if (label->length)
        return label->text;
    if (branches.leaf == ASCOPE_NONE || branches.marks & ASCOPE_MARK_NOT_AWAITED ||
        (details && branches.task->state == ASCOPE_TASK_READY))
        return NULL;
    const struct ascope_frame *frame = &report->snapshot->frames[branches.leaf];
    return frame->marks & ASCOPE_MARK_INCOMPLETE ? NULL : report->snapshot->sites[frame->site].wait;
}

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

struct ascope_error *ascope_report(const struct ascope_snapshot *snapshot,
                                   const struct ascope_format *format,
                                   const struct ascope_report_options *options, FILE *out)
{
    if (format->is_for_findings && options->view != ASCOPE_VIEW_WHY)
        return error_format(ASCOPE_BAD_INPUT, "use it with `why`",
                            "the format \"%s\" is for findings", format->name);
    struct report report = {.snapshot = snapshot, .options = options, .out = out};
    struct ascope_error *err = select_tasks(snapshot, &options->filter, &report.tasks);
    if (!err)
        err = stack_tree_init(&report.tree, snapshot, &report.tasks);
    if (!err) {
        report.longest_stack = longest_stack(&report);
        err = format->write(&report) ? NULL : error_no_memory();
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
    if (!format->write_changes)
        return error_format(ASCOPE_BAD_INPUT, "use --format text or json",
                            "the format \"%s\" cannot show changes", format->name);
    const struct ascope_snapshot *const snapshots[] = {before, after};
    struct ascope_filter filter = options->filter;
    filter.task = 0;
    struct change_report report;
    struct ascope_error *err =
        changes_init(&report.changes, snapshots,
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
