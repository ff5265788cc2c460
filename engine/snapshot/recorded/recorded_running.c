/// A running task's frames are known down to the one that the runtime resumed. From there on their
/// states are stale, and the thread's stack takes over.
#include "snapshot/recorded/recorded.h"
#include "snapshot/walker.h"

/// A running frame with no line of its own.
static void make_bare(struct walker *walker, struct found_frame *frame, uint8_t marks)
{
    struct frame_state *state =
        catalog_bare_state(&walker->catalog, frame->state->type, ASCOPE_SITE_RUNNING);
    frame->state = state ? state : frame->state;
    frame->is_running = true;
    frame->marks = marks;
}

/// Takes calls from before `end`, and returns the outermost of those, or `end` if it took none.
/// `stack` is NULL if the thread's is not of this run.
static uint32_t splice_task(struct walker *walker, const struct recorded_task *task,
                            const struct native_stack *stack, uint32_t end)
{
    bool is_known = task->resumed_frame != ASCOPE_NONE;
    struct found_frame *frame =
        &walker->table.frames.items[is_known ? task->resumed_frame : task->root];
    uint32_t call = stack && is_known ? native_stack_find_resumption(stack, end, frame->state->type)
                                      : ASCOPE_NONE;
    uint32_t outermost = stack ? native_stack_find_resumption(stack, end, NULL) : ASCOPE_NONE;
    if (call == ASCOPE_NONE && outermost != ASCOPE_NONE) {
        // The frame that was resumed has returned to one above it, or the runtime did not name it.
        const struct frame_type *type = stack->calls.items[outermost].coroutine;
        while (frame->link && frame->state->type != type)
            frame = walker_parent(walker, frame);
        is_known &= frame->state->type == type;
        call = outermost;
    }
    make_bare(walker, frame, is_known && call != ASCOPE_NONE ? 0 : ASCOPE_MARK_INCOMPLETE);
    if (call == ASCOPE_NONE)
        return end;
    walker_activate(walker, frame,
                    (struct activation){stack - walker->stacks.items, call, 0, ASCOPE_NONE});
    return call;
}

struct run {
    uint64_t order; ///< by thread, and then from the outside in
    uint32_t task;
};

typedef VECTOR(struct run) run_list;

static void list_runs(struct walker *walker, run_list *runs)
{
    const struct recorded *recorded = walker->recorded;
    CLEANUP(word_map_deinit) struct word_map by_address = {0};
    for (uint32_t index = 0; index < recorded->entries.count; index++) {
        const struct table_entry *entry = &recorded->entries.items[index];
        const struct recorded_task *task = &recorded->tasks[index];
        if ((task->was_running || !task->is_steady) && !task->is_scanned && !entry->is_gone &&
            entry_state(entry) == ASCOPE_RECORD_RUNNING)
            walker_check(walker, vector_push(runs, {(uint64_t)entry->task.thread << 32, index}) &&
                                     word_map_set(&by_address, entry->address, (uintptr_t)entry));
    }
    enum { DEEPEST_NESTING = 64 };
    VECTOR_EACH (run, runs)
        for (const struct table_entry *entry = &recorded->entries.items[run->task];
             (uint32_t)run->order < DEEPEST_NESTING &&
             (entry = word_map_get_pointer(&by_address, entry->task.queued));)
            run->order++;
    vector_sort(runs, keyed_compare);
}

void recorded_splice(struct walker *walker)
{
    CLEANUP(word_map_deinit) struct word_map types_by_call = {0};
    AUTO_VECTOR run_list runs = {0};
    list_runs(walker, &runs);
    struct native_stack *stack = NULL;
    uint32_t end = 0;
    size_t outer = SIZE_MAX; // the activation whose run the next one interrupts
    VECTOR_EACH (run, &runs) {
        if (run == runs.items || run[-1].order >> 32 != run->order >> 32) {
            uint32_t thread = walker_thread_index(walker, run->order >> 32);
            stack = thread == ASCOPE_NONE ? NULL : &walker->stacks.items[thread];
            if (stack)
                walker_name_calls(walker, &types_by_call, stack);
            end = stack ? stack->calls.count : 0;
            outer = SIZE_MAX;
        }
        const struct recorded_task *task = &walker->recorded->tasks[run->task];
        uint32_t call = splice_task(walker, task, task->predates_sample ? stack : NULL, end);
        if (call == end || walker->program.arena.failed)
            continue;
        if (outer != SIZE_MAX)
            walker->activations.items[outer].first_call = call + 1;
        outer = walker->activations.count - 1;
        end = call;
    }
}
