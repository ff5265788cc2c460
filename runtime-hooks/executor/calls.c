/// The trampoline, which keeps a chain of calls of any depth off the native stack.
#include "failure.h"
#include "turn.h"

#include <awaitscope/lowered.h>
#include <stdlib.h>

static void cancel_frame(const struct ascope_coroutine *type, void *frame)
{
    if (type->cancel)
        type->cancel(frame);
    else if (type->cleanups)
        ascope_frame_cancel(type->cleanups, frame);
}

bool ascope_calls_resume(struct turn *turn, const struct ascope_coroutine *type, void *root,
                         const void *shown_root, struct ascope_call **innermost)
{
    struct ascope_run *run = &turn->run;
    run->innermost = *innermost;
    enum ascope_step step;
    for (;;) {
        struct ascope_call *call = run->innermost;
        if (!call)
            turn_note_resumed(turn, shown_root);
        else if (!call->type->is_operation)
            turn_note_resumed(turn, call->frame);
        step = call ? call->type->resume(call->frame, run) : type->resume(root, run);
        if (step == ASCOPE_SUSPENDED && run->is_descending) {
            run->is_descending = false;
        } else if (step != ASCOPE_SUSPENDED && call) {
            run->innermost = call->outer;
            run->outcome = step;
        } else {
            break;
        }
    }
    *innermost = run->innermost;
    // Nobody will pull from a stream that is a root, so its first value is its result.
    if (step == ASCOPE_YIELDED)
        cancel_frame(type, root);
    return step != ASCOPE_SUSPENDED;
}

void ascope_calls_cancel(const struct ascope_coroutine *type, void *root,
                         struct ascope_call **innermost)
{
    for (const struct ascope_call *call = *innermost; call; call = call->outer)
        cancel_frame(call->type, call->frame);
    *innermost = NULL;
    cancel_frame(type, root);
}

void ascope_call_destroy(struct ascope_call *call)
{
    if (!call->frame)
        return;
    cancel_frame(call->type, call->frame);
    ascope_call_free(call);
}

void ascope_calls_check_result(const struct ascope_coroutine *type, size_t size)
{
    if (size && size != type->result_size)
        ascope_executor_fail("a result of %zu bytes was to go to a variable of %zu; "
                             "give the variable the result's type",
                             type->result_size, size);
}

static __attribute__((noinline)) void grow_waits(struct turn *turn)
{
    size_t capacity = turn->wait_capacity * 2 + 8;
    struct ascope_wait_item *waits = reallocarray(turn->waits, capacity, sizeof *waits);
    if (waits) {
        turn->waits = waits;
        turn->wait_capacity = capacity;
    }
}

void ascope_run_wait_for(struct ascope_run *run, enum ascope_wait_kind kind, uint64_t value)
{
    struct turn *turn = turn_of(run);
    if (turn->wait_count == turn->wait_capacity)
        grow_waits(turn);
    if (turn->wait_count < turn->wait_capacity)
        turn->waits[turn->wait_count] = (struct ascope_wait_item){kind, value};
    turn->wait_count++;
}
