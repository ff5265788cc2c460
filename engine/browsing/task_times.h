/// How a task spent the stretch that its recorded events cover.
#ifndef ENGINE_BROWSING_TASK_TIMES_H
#define ENGINE_BROWSING_TASK_TIMES_H

#include <awaitscope/snapshot.h>

enum activity { ACTIVITY_BUSY, ACTIVITY_SCHEDULED, ACTIVITY_IDLE, ACTIVITY_COUNT };

struct task_times {
    int64_t ns[ACTIVITY_COUNT]; ///< all -1 where nothing is known
};

struct task_times task_times(const struct ascope_task *task);

#endif
