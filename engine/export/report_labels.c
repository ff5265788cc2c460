/// What all formats call signals, states, tasks, queues and waits.
#include "export/formats.h"

#include <inttypes.h>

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
    bool is_address =
        !snapshot->is_heap_dump && snapshot->task_count && !task_has_number(snapshot->tasks);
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
