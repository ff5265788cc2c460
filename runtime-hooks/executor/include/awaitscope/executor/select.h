/// Several branches in one task. Each operation takes over its branches, and must be awaited.
#ifndef AWAITSCOPE_EXECUTOR_SELECT_H
#define AWAITSCOPE_EXECUTOR_SELECT_H

#include <awaitscope/executor/sleep.h>

/// How deep selects, timeouts and all-ofs may lie inside each other in one task.
enum { ASCOPE_MAX_BRANCH_DEPTH = 2000 };

/// Gives the index of the first branch to end, and cancels the others. Of several that are ready,
/// the earliest in the array wins. The array must last as long as the await.
struct ascope_select {
    struct ascope_branches branches;
    int result;
};
bool ascope_select_poll(struct ascope_select *any, struct ascope_run *run);
void ascope_select_cancel(struct ascope_select *any);
ASCOPE_OPERATION(ascope_select)

static inline struct ascope_select ascope_select_of(struct ascope_branch *branches, size_t count)
{
    return (struct ascope_select){{branches, count}, -1};
}

/// Waits for every branch.
struct ascope_all {
    struct ascope_branches branches;
};
bool ascope_all_poll(struct ascope_all *all, struct ascope_run *run);
void ascope_all_cancel(struct ascope_all *all);
ASCOPE_VOID_OPERATION(ascope_all)

static inline struct ascope_all ascope_all_of(struct ascope_branch *branches, size_t count)
{
    return (struct ascope_all){{branches, count}};
}

/// Gives 0 if the branch ends in time. Otherwise it cancels it, and gives -ETIMEDOUT.
struct ascope_timeout {
    struct ascope_branch branch;
    struct ascope_sleep timer;
    int result;
};
bool ascope_timeout_poll(struct ascope_timeout *limit, struct ascope_run *run);
void ascope_timeout_cancel(struct ascope_timeout *limit);
ASCOPE_OPERATION(ascope_timeout)

static inline struct ascope_timeout ascope_timeout_of(struct ascope_sleep timer,
                                                      struct ascope_branch branch)
{
    return (struct ascope_timeout){branch, timer, 0};
}

#endif
