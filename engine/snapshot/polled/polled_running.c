/// A Rust task is polled from its root down, so all frames of one that runs are on its thread's
/// stack.
#include "base/text.h"
#include "snapshot/descent.h"
#include "snapshot/polled/polled.h"

enum { LARGEST_SEARCHED_FRAME = 1 << 20 };

void polled_name_calls(struct walker *walker, struct native_stack *stack)
{
    native_stack_list_calls(stack, &walker->program);
    VECTOR_EACH (call, &stack->calls)
        if (call->debug && !call->coroutine)
            call->coroutine = rustc_resumed_type(&walker->catalog, call->debug, call->scope);
}

void polled_activate(struct walker *walker, struct polled_task *task, struct native_stack *stack,
                     uint32_t call)
{
    uint32_t first = call, own = ASCOPE_NONE;
    for (; first && !polled_runs_task(&stack->calls.items[first - 1]); first--)
        if (own == ASCOPE_NONE && stack->calls.items[first - 1].coroutine)
            own = first - 1;
    // A blocking task has no coroutine of its own, and any other's may not have been reached.
    struct frame_type *type =
        own == ASCOPE_NONE ? task->type : (struct frame_type *)stack->calls.items[own].coroutine;
    if (own == ASCOPE_NONE && rustc_outermost_type(&walker->catalog, type) != type)
        return;
    task->root = walker_add_bare_frame(walker, task->address, type, ASCOPE_SITE_RUNNING, 0);
    if (task->root != ASCOPE_NONE)
        walker_activate(walker, &walker->table.frames.items[task->root],
                        (struct activation){stack - walker->stacks.items,
                                            own == ASCOPE_NONE ? call : own, first, ASCOPE_NONE});
}

/// The running task that a word points into, if it has the call's generic arguments; or NULL.
static struct polled_task *task_named_by(struct polled *polled, const char *arguments,
                                         uint64_t word)
{
    struct polled_task *task =
        keyed_floor(polled->tasks.items, polled->header_count, sizeof *task, word);
    return task && task->state == HEADER_RUNNING && task->root == ASCOPE_NONE &&
                   word - task->address < task->type->size &&
                   text_equals(strchr(scope_name(task->kind->function, 0), '<'), arguments)
               ? task
               : NULL;
}

/// The call or its caller has the task's address, in a register or in its waker. What they have of
/// earlier tasks of the kind is stale, and may be running elsewhere: then there is no telling.
static struct polled_task *find_task(struct walker *walker, const struct native_stack *stack,
                                     const struct call *call)
{
    const char *arguments = strchr(scope_name(call->debug, call->scope), '<');
    struct polled_task *found = NULL, *task;
    for (size_t i = call->frame; i < MIN(call->frame + 2, stack->frames.count); i++) {
        const struct registers *registers = &stack->frames.items[i].registers;
        struct range range = native_frame_range(stack, i);
        size_t words = MIN(range.end - range.start, LARGEST_SEARCHED_FRAME) / WORD_SIZE;
        for (size_t j = 0; j < REGISTER_COUNT + words; j++) {
            uint64_t word =
                j < REGISTER_COUNT && registers_have(registers, j) ? registers->values[j] : 0;
            if (j >= REGISTER_COUNT &&
                !target_read_stack(walker->target, stack->thread,
                                   range.start + (j - REGISTER_COUNT) * WORD_SIZE, &word,
                                   sizeof word))
                break;
            if (!(task = task_named_by(walker->polled, arguments, word)))
                continue;
            if (found && found != task)
                return NULL;
            found = task;
        }
    }
    return found;
}

void polled_splice(struct walker *walker)
{
    size_t left = 0;
    for (size_t i = 0; i < walker->polled->header_count; i++)
        left += walker->polled->tasks.items[i].state == HEADER_RUNNING;
    // A task that has found its thread no longer stands in the way of another's.
    for (size_t before = left + 1; left && left < before;) {
        before = left;
        VECTOR_EACH (stack, &walker->stacks) {
            polled_name_calls(walker, stack);
            VECTOR_EACH (call, &stack->calls) {
                struct polled_task *task = !call->has_task && polled_runs_task(call)
                                               ? find_task(walker, stack, call)
                                               : NULL;
                if (!task)
                    continue;
                call->has_task = true;
                polled_activate(walker, task, stack, call - stack->calls.items);
                left--;
            }
        }
    }
}
