#include "dialects/cpp/awaiter_uses.h"

#include "base/text.h"
#include "debuginfo/names.h"

static void add_slot(const struct observation *seen, int64_t offset, int64_t addend)
{
    if (offset >= (int64_t)seen->coroutine->type.promise.end && offset % WORD_SIZE == 0)
        arena_check(coroutine_arena(seen->coroutine),
                    vector_push(&seen->suspension->slots, {offset, addend, SLOT_AWAITED}));
}

/// Records an object that the await works on. False if the frame keeps no way to it.
static bool add_object(const struct observation *seen, const struct machine *machine,
                       struct value address)
{
    struct suspension *suspension = seen->suspension;
    int64_t promise_end = (int64_t)seen->coroutine->type.promise.end;
    if (address.kind == VALUE_FRAME && address.number >= promise_end)
        arena_check(coroutine_arena(seen->coroutine),
                    vector_push(&suspension->awaiter_parts,
                                {address.number, address.number + WORD_SIZE}));
    if (address.kind != VALUE_OPAQUE)
        return address.kind != VALUE_UNKNOWN;

    size_t before = suspension->slots.count;
    for (const struct cell *cell = machine->cells; cell < machine->cells + machine->cell_count; cell++)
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

static void name_by_symbol(const struct observation *seen, const char *symbol)
{
    if (seen->suspension->awaiter_name || !symbol || is_wrapper(symbol))
        return;
    char *name = name_from_symbol(coroutine_arena(seen->coroutine), symbol);
    size_t length = name ? name_scope_length(name) : 0;
    if (length) {
        name[length] = 0;
        seen->suspension->awaiter_name = name;
    }
}

static void name_by_scope(const struct observation *seen, const struct function *function,
                          uint32_t scope)
{
    struct suspension *suspension = seen->suspension;
    if (suspension->awaiter_type)
        return;
    if (is_wrapper(scope_name(function, scope)) || is_wrapper(scope_symbol(function, scope))) {
        uint32_t end = function->scopes.items[scope].end;
        for (scope++; scope < end; scope = function->scopes.items[scope].end)
            if (name_matches(scope_name(function, scope), "await_suspend"))
                name_by_scope(seen, function, scope);
        return;
    }
    suspension->awaiter_type = scope_class(function, scope);
    name_by_symbol(seen, scope_symbol(function, scope));
}

void observe_awaiter_call(const struct observation *seen, const char *symbol, uint64_t address)
{
    const struct function *callee =
        address ? module_function_info(seen->coroutine->type.module, address) : NULL;
    if (callee)
        name_by_scope(seen, callee, 0);
    name_by_symbol(seen, symbol);

    // await_resume() may take the place for its result first, and a clone may take anything.
    if (!text_contains(symbol, "await_suspend"))
        return;
    struct value awaiter = seen->before->registers[RDI];
    bool is_clone = strchr(symbol, '.') && !is_wrapper(symbol);
    if (awaiter.kind == VALUE_FRAME && awaiter.number > 0 && !is_clone)
        seen->suspension->awaiter_offset = (int32_t)awaiter.number;
    seen->suspension->knows_awaited |= add_object(seen, seen->before, awaiter);
}

void observe_inlined_awaiter(const struct observation *seen, uint32_t scope)
{
    name_by_scope(seen, seen->body->debug, scope);
    const struct effect *effect = &seen->effect;
    bool is_own_handle = value_is_frame(machine_peek(seen->after, &seen->body->flow->context, effect->load_address, WORD_SIZE));
    if (effect->load_address.kind == VALUE_FRAME && effect->load_size == WORD_SIZE && !is_own_handle)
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
        takes_frame |= seen->before->registers[argument_registers[i]].kind == VALUE_FRAME;
    // So does Clang's wrapper look, where nothing names it.
    struct value first = seen->before->registers[RDI];
    if (!callee && first.kind == VALUE_FRAME && first.number > 0 && value_is_frame(seen->before->registers[RSI]) &&
        seen->suspension->awaiter_offset < 0) {
        seen->suspension->awaiter_offset = (int32_t)first.number;
        seen->suspension->knows_awaited = true;
    }
    for (size_t i = 0; takes_frame && i < 3; i++)
        add_object(seen, seen->before, seen->before->registers[argument_registers[i]]);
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
            (place.kind == VALUE_FRAME && stored.number >= (int64_t)seen->coroutine->type.promise.end))
            continue;
        add_object(seen, seen->after, stored);
        bool is_kept = add_object(seen, seen->after, place);
        suspension->knows_awaited |= is_kept;
        suspension->hand_over_count++;
        if (!is_kept && value_is_frame(stored) && place.kind == VALUE_OPAQUE && place.number >= 0)
            suspension->handed_over_at = (int32_t)place.number;
    }
}
