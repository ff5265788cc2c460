/// A running task's states are stale, so its thread's stack takes their place. The profile may say
/// which task that is; else the function on the stack, and the addresses that it has, may.
#include "base/error.h"
#include "debuginfo/symbols.h"
#include "snapshot/causes.h"
#include "snapshot/descent.h"
#include "snapshot/profiled/profiled.h"

enum { LARGEST_SEARCHED_FRAME = 64 << 10 };

static bool is_profiled_symbol(const struct catalog *catalog, const char *symbol)
{
    VECTOR_EACH (type, &catalog->types)
        if ((*type)->is_keyed && (*type)->symbol && frame_type_has_symbol(*type, symbol))
            return true;
    return false;
}

/// Spares an idle thread the reading of the system's debug info.
static bool may_run_task(struct walker *walker, const struct native_stack *stack)
{
    bool may = false;
    VECTOR_EACH (frame, &stack->frames) {
        struct module *module = program_module_at(&walker->program, frame->code);
        const struct symbol *symbol =
            module && !module->is_system ? module_function_at(module, frame->code) : NULL;
        const struct function *function = symbol ? module_function_info(module, frame->code) : NULL;
        if (function)
            profiled_recognize(walker->catalog.profiled, function, symbol->range.start);
        may |= symbol && is_profiled_symbol(&walker->catalog, symbol->name);
        for (uint32_t scope = function ? function_scope_at(function, frame->code) : 0;
             function && (scope = scope_owner(function, scope));
             scope = function->scopes.items[scope].parent)
            may |= is_profiled_symbol(&walker->catalog,
                                      scope_symbol(function, scope) ?: scope_name(function, scope));
    }
    return may;
}

static struct found_frame *root_of(const struct walker *walker, const struct profiled_task *task)
{
    return &walker->table.frames.items[task->root];
}

static bool has_stack(const struct walker *walker, const struct profiled_task *task)
{
    return start_is_stack(walker->catalog.profiled->roots[task->origin].start);
}

/// The words that a call and those below it have in their registers and frames.
static void collect_words(struct walker *walker, const struct native_stack *stack, size_t last,
                          struct word_map *words)
{
    for (size_t i = 0; i <= last; i++) {
        const struct registers *registers = &stack->frames.items[i].registers;
        for (unsigned number = 0; number < REGISTER_COUNT; number++)
            if (registers_have(registers, number))
                walker_check(walker, word_map_set(words, registers->values[number], true));
    }
    struct range range = native_frame_range(stack, last);
    for (uint64_t at = range.start, word;
         at < MIN(range.end, range.start + LARGEST_SEARCHED_FRAME) &&
         target_read_stack(walker->target, stack->thread, at, &word, sizeof word);
         at += WORD_SIZE)
        walker_check(walker, word_map_set(words, word, true));
}

/// The one task that the call can be running, or NULL. With `words`, it must be among them.
static struct profiled_task *find_task(struct walker *walker, const struct native_stack *stack,
                                       const struct call *call, const struct word_map *words,
                                       size_t *count)
{
    const struct profiled_program *program = walker->catalog.profiled;
    bool is_told = profiled_knows_running(program);
    struct profiled_task *found = NULL;
    *count = 0;
    VECTOR_EACH (task, &walker->profiled->listing.tasks) {
        if (is_told && task->state != ASCOPE_TASK_RUNNING)
            continue;
        const struct found_frame *root = root_of(walker, task);
        const struct thread_storage *thread = task->thread < program->evaluator.threads.count
                                                  ? &program->evaluator.threads.items[task->thread]
                                                  : NULL;
        bool fits = is_told ? !task->has_moved && (thread || has_stack(walker, task) ||
                                                   root->state->type == call->coroutine)
                            : root->state->type == call->coroutine && !has_stack(walker, task);
        if (fits && !root->is_running && task->state != ASCOPE_TASK_FINISHED &&
            (!thread || walker_thread_index(walker, thread->id) == stack - walker->stacks.items) &&
            (!words || word_map_get(words, root->address) || word_map_get(words, task->address))) {
            found = task;
            ++*count;
        }
    }
    return *count == 1 ? found : NULL;
}

static void make_running(struct walker *walker, struct profiled_task *task, struct frame_type *type,
                         uint8_t marks)
{
    struct found_frame *root = root_of(walker, task);
    root->state = catalog_bare_state(&walker->catalog, type, ASCOPE_SITE_RUNNING) ?: root->state;
    root->is_running = true;
    root->marks = marks;
    task->state = ASCOPE_TASK_RUNNING;
    task->waits.count = 0;
}

/// The last of a chain of frames, which a walk adds one after the other.
static uint32_t innermost_of(const struct walker *walker, uint32_t frame)
{
    const frame_list *frames = &walker->table.frames;
    while (frame + 1 < frames->count && frames->items[frame + 1].link &&
           frames->items[frame + 1].parent == frame)
        frame++;
    return frame;
}

static void activate(struct walker *walker, struct profiled_task *task, struct native_stack *stack,
                     uint32_t call)
{
    struct frame_type *type = (struct frame_type *)stack->calls.items[call].coroutine;
    struct found_frame *root = root_of(walker, task);
    uint32_t frame = task->root, caller = innermost_of(walker, frame);
    if (!has_stack(walker, task)) {
        make_running(walker, task, root->state->type,
                     root->state->type == type ? 0 : ASCOPE_MARK_INCOMPLETE);
    } else if (root->marks || !thread_is_asleep(&walker->program, stack->thread)) {
        // A stack of callers is whole only while the thread is not at work on it.
        make_running(walker, task, type, ASCOPE_MARK_INCOMPLETE);
    } else {
        task->has_callers = true;
        if (walker->table.frames.items[caller].state->type == type &&
            start_has_runner(walker->catalog.profiled->roots[task->origin].start))
            frame = caller;
        else if ((frame = walker_add_bare_frame(walker, task->address, type, ASCOPE_SITE_RUNNING,
                                                0)) == ASCOPE_NONE)
            return;
        else
            walker_set_parent(walker, &walker->table.frames.items[frame],
                              &walker->table.frames.items[caller], LINK_CERTAIN);
    }
    walker_activate(walker, &walker->table.frames.items[frame],
                    (struct activation){stack - walker->stacks.items, call, 0, ASCOPE_NONE});
}

static void splice_thread(struct walker *walker, struct word_map *types_by_call,
                          struct native_stack *stack)
{
    walker_name_calls(walker, types_by_call, stack);
    uint32_t index = native_stack_find_resumption(stack, stack->calls.count, NULL);
    if (index == ASCOPE_NONE)
        return;
    const struct call *call = &stack->calls.items[index];
    size_t count, narrowed;
    struct profiled_task *task = find_task(walker, stack, call, NULL, &count);
    CLEANUP(word_map_deinit) struct word_map words = {0};
    if (count > 1) {
        collect_words(walker, stack, call->frame, &words);
        task = find_task(walker, stack, call, &words, &narrowed);
    }
    if (task)
        activate(walker, task, stack, index);
    // A task that runs for only a moment has been read again since.
    else if (count && !profiled_knows_running(walker->catalog.profiled) &&
             (walker->profiled->is_one_instant || stack->thread->system_call >= 0))
        program_warn(
            &walker->program,
            error_format(ASCOPE_BAD_INPUT, "give the profile a `running_if`",
                         "thread %d runs one of the tasks in %s, which is shown at its last await",
                         stack->thread->id, call->coroutine->function));
}

void profiled_splice(struct walker *walker)
{
    CLEANUP(word_map_deinit) struct word_map types_by_call = {0};
    VECTOR_EACH (stack, &walker->stacks)
        if (may_run_task(walker, stack))
            splice_thread(walker, &types_by_call, stack);
    if (!profiled_knows_running(walker->catalog.profiled))
        return;
    VECTOR_EACH (task, &walker->profiled->listing.tasks) {
        if (task->state != ASCOPE_TASK_RUNNING || task->has_callers ||
            root_of(walker, task)->is_running)
            continue;
        struct frame_type *type = has_stack(walker, task) ? catalog_keyed_type(&walker->catalog, 0)
                                                          : root_of(walker, task)->state->type;
        if (type)
            make_running(walker, task, type, ASCOPE_MARK_INCOMPLETE);
    }
}
