/// What a worker keeps during one run of a task.
#ifndef EXECUTOR_TURN_H
#define EXECUTOR_TURN_H

#include "job.h"

enum { TURN_BUDGET = 128 };

struct turn {
    struct ascope_run run;
    const void *resumed; ///< as the hooks were last told, or NULL for the root
    unsigned budget;
    unsigned branch_depth;

    struct ascope_wait_item *waits;
    size_t wait_count; ///< past the capacity, for want of memory, the wait is unknown
    size_t wait_capacity;
    /// The last range of waits of which all must end before any of the task's code runs.
    size_t all_of_start;
    size_t all_of_end;
};

static inline struct turn *turn_of(struct ascope_run *run)
{
    return (struct turn *)run;
}

/// A task whose sockets and channels are always ready would never suspend. When this gives false,
/// the operation must, and is polled again in the next turn.
static inline bool turn_spend(struct ascope_run *run)
{
    if (turn_of(run)->budget == 0) {
        ascope_run_again(run);
        return false;
    }
    turn_of(run)->budget--;
    return true;
}

static inline void turn_wait_for_all_since(struct turn *turn, size_t start)
{
    turn->all_of_start = start;
    turn->all_of_end = turn->wait_count;
}

static inline bool turn_waits_for_all_since(const struct turn *turn, size_t start)
{
    return turn->all_of_start == start && turn->all_of_end == turn->wait_count;
}

static inline void turn_note_resumed(struct turn *turn, const void *frame)
{
    if (turn->resumed != frame) {
        turn->resumed = frame;
        ascope_hook_resume(turn->run.job->record, frame);
    }
}

#pragma GCC visibility push(hidden)
/// Resumes the chain of calls under `root` at `*innermost`, where NULL is the root, until it
/// suspends or the root ends. Says whether it has ended. The hooks know the root as `shown_root`.
bool ascope_calls_resume(struct turn *turn, const struct ascope_coroutine *type, void *root,
                         const void *shown_root, struct ascope_call **innermost);
void ascope_calls_cancel(const struct ascope_coroutine *type, void *root,
                         struct ascope_call **innermost);

/// Ends the program unless a result of `type` fits a variable of `size` bytes, where 0 is unknown.
void ascope_calls_check_result(const struct ascope_coroutine *type, size_t size);
#pragma GCC visibility pop

#endif
