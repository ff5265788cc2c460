/// Select, timeout and all-of. A wake is for the whole task, so each polls all its live branches.
#include "failure.h"
#include "turn.h"

#include <awaitscope/executor/select.h>
#include <errno.h>
#include <string.h>

struct ascope_branch ascope_branch_create(struct ascope_call call, void *result, size_t result_size)
{
    ascope_calls_check_result(call.type, result_size);
    if (call.type->is_operation)
        return (struct ascope_branch){
            .call.type = call.type, .operation = call.frame, .result = result};
    return (struct ascope_branch){.call = call, .result = result};
}

static void *branch_root(const struct ascope_branch *branch)
{
    return branch->operation ? branch->operation : branch->call.frame;
}

static void branch_free(struct ascope_branch *branch)
{
    void *root = branch_root(branch);
    branch->call.frame = branch->operation = NULL;
    ascope_frame_free(branch->call.type, root);
}

bool ascope_branch_poll(struct ascope_branch *branch, struct ascope_run *run)
{
    void *root = branch_root(branch);
    if (!root)
        return true;
    struct turn *turn = turn_of(run);
    if (++turn->branch_depth > ASCOPE_MAX_BRANCH_DEPTH)
        ascope_executor_fail("selects, timeouts and all-ofs lie more than %d deep in one task; "
                             "spawn some of the levels as tasks",
                             ASCOPE_MAX_BRANCH_DEPTH);
    const struct ascope_coroutine *type = branch->call.type;
    struct ascope_call *outer_innermost = run->innermost;
    const void *outer_resumed = turn->resumed;
    unsigned outer_budget = turn->budget;
    size_t earlier_waits = turn->wait_count;
    // With a budget of its own, a branch that is ready cannot lose to a later one.
    turn->budget = TURN_BUDGET;
    bool is_over = ascope_calls_resume(turn, type, root, type->is_operation ? outer_resumed : root,
                                       &branch->innermost);
    turn_note_resumed(turn, outer_resumed);
    run->innermost = outer_innermost;
    turn->budget = outer_budget;
    turn->branch_depth--;

    if (!is_over) {
        if (turn->wait_count == earlier_waits)
            ascope_run_wait_for(run, ASCOPE_WAIT_UNKNOWN, 0);
        return false;
    }
    if (branch->result)
        memcpy(branch->result, (char *)root + type->result_offset, type->result_size);
    branch_free(branch);
    return true;
}

void ascope_branch_cancel(struct ascope_branch *branch)
{
    void *root = branch_root(branch);
    if (!root)
        return;
    ascope_calls_cancel(branch->call.type, root, &branch->innermost);
    branch_free(branch);
}

static void cancel_branches(struct ascope_branches branches)
{
    for (size_t i = 0; i < branches.count; i++)
        ascope_branch_cancel(&branches.items[i]);
}

/// What losing branches have asked of the worker must go with them.
struct requests {
    size_t wait_count;
    bool wants_turn;
};

static struct requests requests_so_far(struct ascope_run *run)
{
    return (struct requests){turn_of(run)->wait_count, run->wants_turn};
}

static void forget_requests_since(struct ascope_run *run, struct requests earlier)
{
    turn_of(run)->wait_count = earlier.wait_count;
    turn_of(run)->all_of_end = 0;
    run->wants_turn = earlier.wants_turn;
}

bool ascope_select_poll(struct ascope_select *any, struct ascope_run *run)
{
    if (!turn_spend(run))
        return false;
    struct requests earlier = requests_so_far(run);
    for (size_t i = 0; i < any->branches.count; i++) {
        if (ascope_branch_poll(&any->branches.items[i], run)) {
            forget_requests_since(run, earlier);
            any->result = (int)i;
            ascope_select_cancel(any);
            return true;
        }
    }
    return any->branches.count == 0;
}

void ascope_select_cancel(struct ascope_select *any)
{
    cancel_branches(any->branches);
    any->branches.count = 0;
}

bool ascope_all_poll(struct ascope_all *all, struct ascope_run *run)
{
    if (!turn_spend(run))
        return false;
    struct turn *turn = turn_of(run);
    size_t earlier_waits = turn->wait_count;
    bool is_over = true;
    bool needs_every_wait = true;
    for (size_t i = 0; i < all->branches.count; i++) {
        struct ascope_branch *branch = &all->branches.items[i];
        size_t start = turn->wait_count;
        if (ascope_branch_poll(branch, run))
            continue;
        is_over = false;
        // A coroutine goes on by itself when its wait ends, and may free what another branch wants.
        needs_every_wait &= branch->operation && (turn->wait_count == start + 1 ||
                                                  turn_waits_for_all_since(turn, start));
    }
    if (!is_over && needs_every_wait)
        turn_wait_for_all_since(turn, earlier_waits);
    if (is_over)
        all->branches.count = 0;
    return is_over;
}

void ascope_all_cancel(struct ascope_all *all)
{
    cancel_branches(all->branches);
    all->branches.count = 0;
}

bool ascope_timeout_poll(struct ascope_timeout *limit, struct ascope_run *run)
{
    if (!turn_spend(run))
        return false;
    struct requests earlier = requests_so_far(run);
    if (!ascope_branch_poll(&limit->branch, run)) {
        if (!ascope_sleep_poll(&limit->timer, run))
            return false;
        forget_requests_since(run, earlier);
        limit->result = -ETIMEDOUT;
    }
    ascope_timeout_cancel(limit);
    return true;
}

void ascope_timeout_cancel(struct ascope_timeout *limit)
{
    ascope_branch_cancel(&limit->branch);
    ascope_sleep_cancel(&limit->timer);
}
