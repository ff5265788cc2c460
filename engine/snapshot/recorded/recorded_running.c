/// A running task's frames are known down to the one that the runtime resumed. From there on their
/// states are stale, and the thread's stack takes over.
#include "base/text.h"
#include "snapshot/walker.h"

/// A coroutine may have no resume function of its own, or one that only jumps to its code. That
/// code then goes by the coroutine's name and line.
static bool has_source_name(const struct call *call, const struct frame_type *type)
{
    if (!call->debug || !type->layout ||
        !text_equals(scope_name(call->debug, call->scope), type->function))
        return false;
    return scope_declaration(call->debug, call->scope).line ==
           entry_position(type->module, type->layout->entry).line;
}

static bool is_named_in(const struct call *call, const struct frame_type *type)
{
    if (type->module != call->module)
        return false;
    if (has_source_name(call, type))
        return true;
    if (!type->symbol)
        return false;
    if (!call->scope)
        return call->symbol && frame_type_has_symbol(type, call->symbol->name);
    const char *symbol = scope_symbol(call->debug, call->scope);
    return frame_type_has_symbol(type, symbol ? symbol : scope_name(call->debug, call->scope));
}

static struct frame_type *find_type(const struct walker *walker, const struct call *call,
                                    uint64_t code)
{
    struct frame_type *found = NULL;
    VECTOR_EACH (entry, &walker->catalog.types) {
        struct frame_type *type = *entry;
        if (!type->is_keyed)
            continue;
        if (!call->scope && range_contains(type->resume, code)) {
            // The keys know if several types share the code.
            struct frame_type *keyed =
                word_map_get_pointer(&walker->catalog.keyed_types, type->resume.start);
            return keyed ? keyed : type;
        }
        // Static functions of different files may have one name.
        const struct function *own =
            is_named_in(call, type) ? module_function_info(type->module, type->resume.start) : NULL;
        if (is_named_in(call, type) &&
            (!found || (own && call->debug && own->unit == call->debug->unit)))
            found = type;
    }
    return found;
}

void recorded_name_calls(struct walker *walker, struct word_map *types_by_call,
                         struct native_stack *stack)
{
    native_stack_list_calls(stack, &walker->program);
    VECTOR_EACH (call, &stack->calls) {
        uint64_t key = native_call_key(stack, call);
        uint64_t known = word_map_get(types_by_call, key); // 1 for none
        if (!known) {
            struct frame_type *type =
                find_type(walker, call, stack->frames.items[call->frame].code);
            if (type)
                catalog_describe(&walker->catalog, type);
            known = type ? (uintptr_t)type : 1;
            walker_check(walker, word_map_set(types_by_call, key, known));
        }
        call->coroutine = known == 1 ? NULL : (const struct frame_type *)(uintptr_t)known;
    }
}

uint32_t recorded_find_call(const struct native_stack *stack, uint32_t end,
                            const struct frame_type *type)
{
    while (end--) {
        const struct frame_type *resumed = stack->calls.items[end].coroutine;
        if (resumed && (!type || resumed == type) && !native_call_is_head(stack, end))
            return end;
    }
    return ASCOPE_NONE;
}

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
    uint32_t call =
        stack && is_known ? recorded_find_call(stack, end, frame->state->type) : ASCOPE_NONE;
    uint32_t outermost = stack ? recorded_find_call(stack, end, NULL) : ASCOPE_NONE;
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
    const struct recorded *recorded = &walker->recorded;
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
                recorded_name_calls(walker, &types_by_call, stack);
            end = stack ? stack->calls.count : 0;
            outer = SIZE_MAX;
        }
        const struct recorded_task *task = &walker->recorded.tasks[run->task];
        uint32_t call = splice_task(walker, task, task->predates_sample ? stack : NULL, end);
        if (call == end || walker->program.arena.failed)
            continue;
        if (outer != SIZE_MAX)
            walker->activations.items[outer].first_call = call + 1;
        outer = walker->activations.count - 1;
        end = call;
    }
}
