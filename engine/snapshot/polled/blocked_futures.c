/// The future of a block_on(), such as an async `main`, is no task. It lies on its thread's stack,
/// where optimized DWARF seldom says, among stale copies. But its type is known, and the code takes
/// its address: of the places that it does so, the one that reads best as that type is the future.
#include "base/text.h"
#include "code/instruction_set.h"
#include "debuginfo/locations.h"
#include "debuginfo/rust_entries.h"
#include "profiles/profiles.h"
#include "snapshot/descent.h"
#include "snapshot/polled/polled.h"

enum { VOUCHED_BY_DWARF = 1 << 20, MOST_SEARCHED_BYTES = 64 << 10 };

/// The calls from a program's block_on() in to the library's loop.
struct blocking {
    struct walker *walker;
    struct native_stack *stack;
    uint32_t inner, outer;
    const struct type *future;
    uint64_t alignment; ///< the future's
    struct frame_type *type;
    struct word_map weights; ///< of the places where the future may be
};

/// The type of the future, if the call is a block_on(); else NULL.
static const struct type *future_of(const struct call *call)
{
    if (!call->debug || !text_starts_with(scope_name(call->debug, call->scope), "block_on<"))
        return NULL;
    const struct type *type =
        rust_generic_argument(call->module, call->debug->scopes.items[call->scope].entry, NULL);
    while (type && text_starts_with(type->name, "Pin<&mut "))
        type = (type = rust_generic_argument(type->module, type->entry, NULL)) &&
                       type->kind == TYPE_POINTER
                   ? type_target(type)
                   : NULL;
    return type && type->name ? type : NULL;
}

static void add_place(struct blocking *blocking, size_t frame, unsigned base, int64_t offset,
                      uint64_t weight)
{
    const struct registers *registers = &blocking->stack->frames.items[frame].registers;
    if ((base != STACK_POINTER && base != FRAME_POINTER) || !registers_have(registers, base))
        return;
    uint64_t address = registers->values[base] + offset;
    struct range range = native_frame_range(blocking->stack, frame);
    if (range_contains(range, address) && blocking->future->size <= range.end - address &&
        address % blocking->alignment == 0 && weight > word_map_get(&blocking->weights, address))
        walker_check(blocking->walker, word_map_set(&blocking->weights, address, weight));
}

static void add_variables(struct blocking *blocking, const struct call *call)
{
    const struct function *own = function_of_scope(call->debug, call->scope);
    for (size_t i = 0; own && i < own->variables.count; i++) {
        const struct variable *variable = &own->variables.items[i];
        const struct type *type = variable_type(own, variable);
        struct location location;
        for (struct location_cursor cursor = {0};
             text_equals(type->name, blocking->future->name) &&
             type->size == blocking->future->size &&
             variable_next_location(call->debug, variable, &cursor, &location);) {
            const struct location_piece *piece = location.pieces;
            if (location.count == 1 && !piece->start && !piece->is_indirect && !piece->is_value)
                add_place(blocking, call->frame, piece->base, piece->offset, VOUCHED_BY_DWARF);
        }
    }
}

/// Code that polls the future takes its address, or reads its state where the poll is inlined.
static void add_operands(struct blocking *blocking, const struct call *call)
{
    AUTO_VECTOR instruction_list instructions = {0};
    walker_check(blocking->walker, module_decode(call->module, call->symbol->range, &instructions));
    VECTOR_EACH (instruction, &instructions) {
        for (size_t i = 0; i < COUNT_OF(instruction->operands); i++) {
            const struct operand *operand = &instruction->operands[i];
            if (operand->kind == OPERAND_REGISTER && i && instruction->operation == OP_MOVE)
                add_place(blocking, call->frame,
                          operand->base == STACK_POINTER ? STACK_POINTER : NO_REGISTER, 0, 1);
            if (operand->kind != OPERAND_MEMORY || operand->index != NO_REGISTER)
                continue;
            if (instruction->operation == OP_ADDRESS)
                add_place(blocking, call->frame, operand->base, operand->number, 1);
            else if (operand->size == blocking->type->state_size)
                add_place(blocking, call->frame, operand->base,
                          operand->number - blocking->type->state_offset, 1);
        }
    }
}

/// The pointer to a boxed future may be in any register, which some inner frame has then saved.
static void add_every_word(struct blocking *blocking, size_t last_frame)
{
    uint64_t end = native_frame_range(blocking->stack, last_frame).end;
    uint64_t start = blocking->stack->frames.items->registers.values[STACK_POINTER];
    for (uint64_t at = start; at < MIN(end, start + MOST_SEARCHED_BYTES); at += WORD_SIZE)
        if (!word_map_get(&blocking->weights, at))
            walker_check(blocking->walker, word_map_set(&blocking->weights, at, 1));
}

static void list_places(struct blocking *blocking)
{
    const call_list *calls = &blocking->stack->calls;
    blocking->alignment = type_alignment(blocking->future);
    // The optimizer may leave the future where the caller of block_on() made it.
    size_t last_frame =
        MIN(calls->items[blocking->outer].frame + 1, blocking->stack->frames.count - 1);
    for (const struct call *call = calls->items + blocking->inner;
         call < calls->items + calls->count && call->frame <= last_frame; call++) {
        if (future_of(call))
            add_variables(blocking, call);
        if (!call->scope && call->symbol)
            add_operands(blocking, call);
    }
    if (text_starts_with(blocking->future->name, "Pin<alloc::boxed::Box<"))
        add_every_word(blocking, last_frame);
}

struct reading {
    uint64_t score; ///< 0 if the place does not hold such a future
    bool has_own_code;
};

/// A copy that was left behind by a move has not started, and other data soon leads nowhere.
static struct reading read_place(struct blocking *blocking, struct task_walk *walk)
{
    struct walker *walker = blocking->walker;
    frame_list *frames = &walker->table.frames;
    size_t first = frames->count, first_wait = walker->waits.count;
    walker_descend(walker, walk);
    struct reading reading = {walk->waits.count};
    bool is_sound = walk->signature && !walk->has_bad_state && !walk->has_cycle;
    for (const struct found_frame *frame = frames->items + first;
         frame < frames->items + frames->count; frame++) {
        bool is_suspended = frame->state->kind == ASCOPE_SITE_AWAIT;
        is_sound &= !frame->marks && (is_suspended || frame->link);
        reading.score += is_suspended && !frame->state->type->is_plain;
        reading.has_own_code |= !frame->state->type->is_library;
    }
    frames->count = first;
    walker->waits.count = first_wait;
    return is_sound ? reading : (struct reading){0};
}

/// Leaves the task's address at 0 if no place stands out.
static void choose_place(struct blocking *blocking, struct polled_task *task)
{
    uint64_t best = 0, best_signature = 0;
    for (size_t i = 0; i < blocking->weights.capacity; i++) {
        const struct word_map_entry *place = &blocking->weights.entries[i];
        struct task_walk walk = {place->key, blocking->type};
        struct reading reading = place->value ? read_place(blocking, &walk) : (struct reading){0};
        uint64_t score = reading.score ? reading.score + place->value : 0;
        if (score > best) {
            best = score;
            best_signature = walk.signature;
            task->address = walk.address;
            task->has_own_code = reading.has_own_code;
        } else if (score == best && walk.signature != best_signature) {
            task->address = 0;
        }
    }
}

/// Whether the future is being polled, other than to let an executor within it run some task.
static bool is_running(const struct blocking *blocking, bool *has_own_code)
{
    bool is_polled = false;
    for (uint32_t i = blocking->inner; i--;) {
        const struct call *call = &blocking->stack->calls.items[i];
        if (polled_runs_task(call))
            return *has_own_code;
        is_polled |= call->coroutine != NULL;
        *has_own_code |= call->coroutine && !call->coroutine->is_library;
    }
    return is_polled;
}

static void add_future(struct blocking *blocking)
{
    struct walker *walker = blocking->walker;
    struct native_stack *stack = blocking->stack;
    if (!(blocking->type = rustc_future_type(&walker->catalog, blocking->future)))
        return;
    catalog_describe(&walker->catalog, blocking->type);
    struct polled_task task = {.type = blocking->type,
                               .root = ASCOPE_NONE,
                               .thread = stack - walker->stacks.items,
                               .state = HEADER_WAITING};
    bool has_own_code = false;
    if (is_running(blocking, &has_own_code)) {
        task.state = HEADER_RUNNING;
        task.has_own_code = has_own_code;
    } else {
        list_places(blocking);
        choose_place(blocking, &task);
    }
    bool is_found = task.address;
    if (!is_found)
        task.address = native_frame_range(stack, stack->calls.items[blocking->inner].frame).start;
    task.id = task.address;
    if (task.state == HEADER_RUNNING)
        polled_activate(walker, &task, stack, blocking->inner);
    else if (!is_found)
        task.root = walker_add_bare_frame(walker, task.address,
                                          rustc_outermost_type(&walker->catalog, task.type),
                                          ASCOPE_SITE_AWAIT, ASCOPE_MARK_INCOMPLETE);
    walker_check(walker, vector_push(&walker->polled->tasks, task));
    word_map_deinit(&blocking->weights);
}

/// Generic code is compiled with the crate that uses it. Asking only for that spares the DWARF of
/// the libraries that a worker thread is in.
static bool has_own_code(struct walker *walker, const struct native_stack *stack)
{
    VECTOR_EACH (frame, &stack->frames) {
        struct module *module = program_module_at(&walker->program, frame->code);
        const char *crate =
            module && module->has_rust ? rust_crate_directory(module, frame->code) : NULL;
        if (crate && !profiles_call_library(walker->options->profiles, "", crate))
            return true;
    }
    return false;
}

/// One block_on() passes its future on to the next, perhaps wrapped.
static bool is_passed_on(const struct type *outer, const struct type *inner)
{
    return text_equals(outer->name, inner->name) ||
           text_contains(inner->name, rust_type_path(outer));
}

void polled_find_blocked_futures(struct walker *walker)
{
    VECTOR_EACH (stack, &walker->stacks) {
        if (!has_own_code(walker, stack))
            continue;
        polled_name_calls(walker, stack);
        struct blocking blocking = {0};
        for (uint32_t i = 0; i < stack->calls.count; i++) {
            const struct call *call = &stack->calls.items[i];
            const struct type *future = future_of(call);
            if (blocking.future &&
                (call->coroutine || (future && !is_passed_on(future, blocking.future)))) {
                add_future(&blocking);
                blocking.future = NULL;
            }
            if (future && !blocking.future)
                blocking = (struct blocking){walker, stack, i, .future = future};
            blocking.outer = future ? i : blocking.outer;
        }
        if (blocking.future)
            add_future(&blocking);
    }
}
