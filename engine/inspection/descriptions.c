/// A lock, a channel or a queue in a few words, for a pretty-printer.
#include "analysis/wait_labels.h"
#include "inspection/kept.h"
#include "snapshot/recorded/recorded.h"

#include <awaitscope/inspection.h>
#include <inttypes.h>

enum { MOST_NAMED = 5, LONGEST_NAME = 80 };

static void start_part(struct label_text *label)
{
    label_append(label, "%s", label->length ? ", " : "");
}

/// `ids` has the first MOST_NAMED of `count`.
static void append_tasks(struct label_text *label, const char *verb, const uint64_t *ids,
                         size_t count)
{
    if (!count)
        return;
    start_part(label);
    label_append(label, "%s %s", verb, count == 1 ? "task" : "tasks");
    for (size_t i = 0; i < MIN(count, MOST_NAMED); i++)
        label_append(label, " %" PRIu64, ids[i]);
    if (count > MOST_NAMED)
        label_append(label, " and %zu more", count - MOST_NAMED);
}

static void append_holders(const struct ascope_snapshot *snapshot, struct ascope_span holds,
                           struct label_text *label)
{
    uint64_t ids[MOST_NAMED];
    size_t count = 0;
    for (uint32_t i = holds.first; i < holds.first + holds.count; i++) {
        const struct ascope_hold *hold = &snapshot->holds[i];
        if (!hold->task) {
            start_part(label);
            label_append(label, "held by thread %d", hold->thread);
        } else if (count++ < MOST_NAMED) {
            ids[count - 1] = hold->task;
        }
    }
    append_tasks(label, "held by", ids, count);
}

static bool waits_for(const struct ascope_snapshot *snapshot, const struct ascope_task *task,
                      uint32_t resource)
{
    for (uint32_t i = 0; task->details && i < task->details->waits.count; i++)
        if (snapshot->waits[task->details->waits.first + i].resource == resource)
            return true;
    return false;
}

struct ascope_error *ascope_describe_resource(struct ascope_snapshot *snapshot, uint64_t address,
                                              const char **text)
{
    uint32_t index = 0;
    while (index < snapshot->resource_count && snapshot->resources[index].address != address)
        index++;
    *text = NULL;
    if (index == snapshot->resource_count)
        return NULL;
    struct label_text label = {.length = 0};
    if (snapshot->resources[index].name)
        label_append(&label, "\"%.*s\"", LONGEST_NAME, snapshot->resources[index].name);
    append_holders(snapshot, snapshot->resources[index].holds, &label);
    uint64_t ids[MOST_NAMED];
    size_t count = 0;
    for (size_t i = 0; i < snapshot->task_count; i++)
        if (waits_for(snapshot, &snapshot->tasks[i], index) && count++ < MOST_NAMED)
            ids[count - 1] = snapshot->tasks[i].id;
    append_tasks(&label, "awaited by", ids, count);
    *text = arena_string(kept_arena(snapshot), label.text);
    return kept_outcome(snapshot);
}

struct ascope_error *ascope_describe_queue(struct ascope_snapshot *snapshot, uint64_t record,
                                           const char **text)
{
    // The snapshot has the queues in the order of their table.
    AUTO_VECTOR entry_list entries = {0};
    tables_read(&kept_walker(snapshot)->recorded->tables, ASCOPE_TABLE_QUEUES, &entries);
    uint32_t index = 0;
    while (index < entries.count && entries.items[index].address != record)
        index++;
    *text = NULL;
    if (index == entries.count || entries.count != snapshot->queue_count)
        return kept_outcome(snapshot);

    uint64_t ids[MOST_NAMED] = {0};
    for (size_t i = 0; i < snapshot->task_count; i++) {
        const struct ascope_task_details *details = snapshot->tasks[i].details;
        if (details && details->queue == index && details->queue_position - 1 < MOST_NAMED)
            ids[details->queue_position - 1] = snapshot->tasks[i].id;
    }
    const struct ascope_queue *queue = &snapshot->queues[index];
    struct label_text label = {.length = 0};
    if (queue->name)
        label_append(&label, "\"%.*s\"", LONGEST_NAME, queue->name);
    append_tasks(&label, "to run", ids, queue->length);
    if (!queue->length)
        label_append(&label, "%sempty", label.length ? ", " : "");
    *text = arena_string(kept_arena(snapshot), label.text);
    return kept_outcome(snapshot);
}
