/// The rows of the tree view, for every format.
#include "export/formats.h"

static bool outline_task(const struct ascope_snapshot *snapshot, struct descendant descendant,
                         outline *rows)
{
    const struct ascope_task *task = descendant.task;
    size_t start = rows->count;
    for (uint32_t i = task->frames.first; i < task->frames.first + task->frames.count; i++) {
        const struct ascope_frame *frame = &snapshot->frames[i];
        struct outline_row row = {
            i,    0,   1, frame->marks, branch_state(snapshot, task, i), descendant.generation,
            task, task};
        if (frame->parent != ASCOPE_NONE) {
            const struct outline_row *above =
                &rows->items[start + frame->parent - task->frames.first];
            row.depth = above->depth + 1;
            row.marks |= above->marks;
        }
        if (!vector_push(rows, row))
            return false;
    }
    return true;
}

static bool outline_nodes(const struct ascope_snapshot *snapshot, const struct stack_tree *tree,
                          outline *rows)
{
    AUTO_VECTOR node_list nodes = {0};
    bool fits = stack_tree_list(tree, snapshot, &nodes);
    VECTOR_EACH (entry, &nodes) {
        const struct stack_node *node = *entry;
        fits = fits &&
               vector_push(rows, {node->frame, node->depth, node->count, node->marks, node->state,
                                  node->generation, node->task, node->first_task});
    }
    return fits;
}

static bool has_details(const task_list *tasks)
{
    VECTOR_EACH (task, tasks)
        if ((*task)->details)
            return true;
    return false;
}

bool report_outline(const struct report *report, outline *rows)
{
    const struct ascope_snapshot *snapshot = report->snapshot;
    if (!report->options->each_task && !has_details(&report->tasks))
        return outline_nodes(snapshot, &report->tree, rows);
    AUTO_VECTOR lineage tasks = {0};
    bool fits = lineage_list(&report->tasks, &tasks);
    if (report->options->each_task) {
        VECTOR_EACH (task, &tasks)
            fits = fits && outline_task(snapshot, *task, rows);
        return fits;
    }
    CLEANUP(stack_tree_deinit) struct stack_tree families = {0};
    return fits && stack_tree_init_families(&families, snapshot, &tasks, NULL) &&
           outline_nodes(snapshot, &families, rows);
}
