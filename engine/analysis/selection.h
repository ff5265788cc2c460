/// The tasks that a filter lets through.
#ifndef ENGINE_ANALYSIS_SELECTION_H
#define ENGINE_ANALYSIS_SELECTION_H

#include "base/vector.h"

#include <awaitscope/report.h>

typedef VECTOR(const struct ascope_task *) task_list;

/// Fails if the filter names a task that is not there.
ASCOPE_MUST_CHECK struct ascope_error *select_tasks(const struct ascope_snapshot *snapshot,
                                                    const struct ascope_filter *filter,
                                                    task_list *tasks);

#endif
