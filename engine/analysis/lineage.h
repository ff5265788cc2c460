/// Tasks in the order of who spawned whom.
#ifndef ENGINE_ANALYSIS_LINEAGE_H
#define ENGINE_ANALYSIS_LINEAGE_H

#include "analysis/selection.h"

/// A task that would be of a later generation starts a family of its own.
enum { GENERATIONS = 16 };

struct descendant {
    const struct ascope_task *task;
    /// 0 if its spawner is not listed above it. Otherwise that is the nearest earlier task whose
    /// generation is one less.
    uint32_t generation;
};

typedef VECTOR(struct descendant) lineage;

/// Lists each of the tasks once, siblings in their given order. False if out of memory.
bool lineage_list(const task_list *tasks, lineage *list);

#endif
