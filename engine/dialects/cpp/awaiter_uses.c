#include "dialects/cpp/awaiter_uses.h"

#include "base/text.h"
#include "debuginfo/names.h"

static void add_slot(const struct observation *seen, int64_t offset, int64_t addend)
{
    if (coroutine_is_local(seen->coroutine, offset) && offset % WORD_SIZE == 0)
        arena_check(coroutine_arena(seen->coroutine),
                    vector_push(&seen->suspension->slots, {offset, addend, SLOT_AWAITED}));
}

/// Records an object that the await works on. False if the frame keeps no way to it.
static bool add_object(const struct observation *seen, const struct machine *machine,
                       struct value address)
{
    struct suspension *suspension = seen->suspension;
    if (address.kind == VALUE_FRAME && coroutine_is_local(seen->coroutine, address.number))
        arena_check(
            coroutine_arena(seen->coroutine),
            vector_push(&suspension->awaiter_parts, {address.number, address.number + WORD_SIZE}));
    if (address.kind != VALUE_OPAQUE)
        return address.kind != VALUE_UNKNOWN;

    size_t before = suspension->slots.count;
    for (const struct cell *cell = machine->cells; cell < machine->cells + machine->cell_count;
         cell++)
        if (cell->base == VALUE_FRAME && cell->size == WORD_SIZE &&
            cell->value.kind == VALUE_OPAQUE && cell->value.origin == address.origin)
            add_slot(seen, cell->offset, address.number - cell->value.number);
    return suspension->slots.count > before;
}

/// Clang calls await_suspend() through a function of its own making.
static bool is_wrapper(const char *name)
{
    return text_contains(name, "__await_suspend_wrapper_");
}

/// An awaiter often inherits all but await_suspend(), so that function's class goes first.
enum { RANK_OF_RESUME = 1, RANK_OF_SUSPEND = 3 };

static void name_awaiter(const struct observation *seen, const struct type *class,
                         const char *symbol)
{
    struct suspension *suspension = seen->suspension;
    int rank = (seen->is_suspending ? RANK_OF_SUSPEND : RANK_OF_RESUME) + !!class;
    if ((!class && !symbol) || is_wrapper(symbol) || rank <= suspension->awaiter_rank)
        return;
    char *name = symbol ? name_from_symbol(coroutine_arena(seen->coroutine), symbol) : NULL;
    size_t length = name ? name_scope_length(name) : 0;
    if (length)
        name[length] = 0;
    suspension->awaiter_name = length ? name : NULL;
    suspension->awaiter_type = class;
    suspension->awaiter_rank = rank;
}

void suspension_doubt_shared_awaiter(struct suspension *suspension)
{
    if (suspension->awaiter_rank >= RANK_OF_SUSPEND)
        return;
    VECTOR_EACH (clue, &suspension->clues)
        if (clue->kind == CLUE_RESUME &&
            (clue->call == ASCOPE_NONE || clue_is_exclusive(clue, suspension)))
            return;
    suspension->awaiter_name = NULL;
    suspension->awaiter_type = NULL;
}

static void name_by_scope(const struct observation *seen, const struct function *function,
                          uint32_t scope)
{
    if (is_wrapper(scope_name(function, scope)) || is_wrapper(scope_symbol(function, scope))) {
        uint32_t end = function->scopes.items[scope].end;
        for (scope++; scope < end; scope = function->scopes.items[scope].end)
            if (name_matches(scope_name(function, scope), "await_suspend"))
                name_by_scope(seen, function, scope);
        return;
    }
    name_awaiter(seen, scope_class(function, scope), scope_symbol(function, scope));
}

/// Unoptimized, the wrapper is a function that calls await_suspend().
static void name_through_wrapper(const struct observation *seen, const struct function *wrapper)
{
    struct machine initial;
    machine_init(&initial);
    struct flow *flow = wrapper->ranges.count ? flow_create(wrapper->module, wrapper->ranges.items,
                                                            1, &initial, NO_INSTRUCTION)
                                              : NULL;
    for (uint32_t i = 0; flow && i < flow->instructions.count; i++) {
        uint64_t address = 0;
        const char *symbol = flow_is_call(flow, i) ? flow_callee(flow, i, &address) : NULL;
        const struct function *callee = text_contains(symbol, "13await_suspend") && address
                                            ? module_function_info(wrapper->module, address)
                                            : NULL;
        if (text_contains(symbol, "13await_suspend"))
            name_awaiter(seen, callee ? scope_class(callee, 0) : NULL, symbol);
    }
    flow_destroy(flow);
}

void observe_awaiter_call(const struct observation *seen, const char *symbol, uint64_t address)
{
    const struct function *callee =
        address ? module_function_info(seen->coroutine->type.module, address) : NULL;
    if (callee)
        name_by_scope(seen, callee, 0);
    name_awaiter(seen, NULL, symbol);
    if (is_wrapper(symbol) && callee && callee->scopes.count == 1)
        name_through_wrapper(seen, callee);

    // await_resume() may take the place for its result first, and a clone may take anything.
    if (!text_contains(symbol, "await_suspend"))
        return;
    struct value awaiter = seen->before->registers[FIRST_ARGUMENT];
    bool is_clone = strchr(symbol, '.') && !is_wrapper(symbol);
    if (awaiter.kind == VALUE_FRAME && awaiter.number > 0 && !is_clone)
        seen->suspension->awaiter_offset = (int32_t)awaiter.number;
    seen->suspension->knows_awaited |= add_object(seen, seen->before, awaiter);
}

void observe_inlined_awaiter(const struct observation *seen, uint32_t scope)
{
    // Code without a line is put in whatever inlined call came before it, and a resumption can
    // start in the middle of another's.
    if (seen->is_suspending || body_locate(seen->body, CLUE_RESUME, seen->index).position.line)
        name_by_scope(seen, seen->body->debug, scope);
    const struct effect *effect = &seen->effect;
    bool is_own_handle = value_is_frame(
        machine_peek(seen->after, &seen->body->flow->context, effect->load_address, WORD_SIZE));
    if (effect->load_address.kind == VALUE_FRAME && effect->load_size == WORD_SIZE &&
        !is_own_handle)
        add_slot(seen, effect->load_address.number, 0);
    else if (effect->load_address.kind == VALUE_OPAQUE)
        add_object(seen, seen->before, effect->load_address);
}

static void observe_call(const struct observation *seen)
{
    // The standard library's conversions of the handle say nothing of the awaiter.
    const char *callee = flow_callee(seen->body->flow, seen->index, NULL);
    if (text_starts_with(callee, "_ZNKSt") || text_starts_with(callee, "_ZNSt7__n4861"))
        return;
    bool takes_frame = false;
    for (size_t i = 0; i < ARGUMENT_COUNT; i++)
        takes_frame |= machine_argument(seen->before, i).kind == VALUE_FRAME;
    // So does Clang's wrapper look, where nothing names it.
    struct value first = seen->before->registers[FIRST_ARGUMENT];
    if (!callee && first.kind == VALUE_FRAME && first.number > 0 &&
        value_is_frame(seen->before->registers[SECOND_ARGUMENT]) &&
        seen->suspension->awaiter_offset < 0) {
        seen->suspension->awaiter_offset = (int32_t)first.number;
        seen->suspension->knows_awaited = true;
    }
    for (size_t i = 0; takes_frame && i < 3; i++)
        add_object(seen, seen->before, machine_argument(seen->before, i));
}

/// The address that an opaque value was loaded from, if it was.
static struct value source_of(struct flow *flow, struct value value)
{
    if (value.origin >= flow->instructions.count || flow_is_call(flow, value.origin))
        return (struct value){0};
    return flow_effect(flow, value.origin).load_address;
}

void observe_hand_over(const struct observation *seen)
{
    if (flow_is_call(seen->body->flow, seen->index))
        observe_call(seen);

    struct suspension *suspension = seen->suspension;
    for (size_t lane = 0; lane < 2; lane++) {
        struct value stored = seen->effect.stored[lane];
        struct value place = value_add(seen->effect.store_address, (int64_t)lane * WORD_SIZE);
        // A pointer from one part of the frame to another is just a member being set up.
        if (stored.kind != VALUE_FRAME || place.kind == VALUE_STACK ||
            (place.kind == VALUE_FRAME && coroutine_is_local(seen->coroutine, stored.number)))
            continue;
        add_object(seen, seen->after, stored);
        bool is_kept = add_object(seen, seen->after, place);
        if (!is_kept && place.kind == VALUE_OPAQUE)
            add_object(seen, seen->after, source_of(seen->body->flow, place));
        suspension->knows_awaited |= is_kept;
        suspension->hand_over_count++;
        if (!is_kept && value_is_frame(stored) && place.kind == VALUE_OPAQUE && place.number >= 0)
            suspension->handed_over_at = (int32_t)place.number;
    }
}
