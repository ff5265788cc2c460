/// Tasks that no grouping tells apart. A million of them are a few classes as a rule, and finding
/// those is the one part of grouping that reads them all, so it is shared among threads.
#ifndef ENGINE_ANALYSIS_TASK_CLASSES_H
#define ENGINE_ANALYSIS_TASK_CLASSES_H

#include "analysis/selection.h"
#include "analysis/wait_labels.h"

/// They agree in frames, state, spawn site and general wait labels.
struct task_class {
    const struct ascope_task *task; ///< the first
    uint32_t count;
    int64_t longest_age_ms; ///< or -1
};

typedef VECTOR(struct task_class) class_list;

static inline struct task_class class_of_one(const struct ascope_task *task)
{
    return (struct task_class){task, 1, task->details ? task->details->age_ms : -1};
}

/// Appends them in the order of their first tasks. Alike tasks may be left in a few classes rather
/// than one. False if out of memory.
bool classify_tasks(const struct wait_labeller *labeller, const task_list *tasks,
                    class_list *classes);

#endif
