/// Frames that Clang has elided into an ordinary function's stack. Destroying one may change none
/// of its bytes, so it is alive only if its host is still where the object that owns it exists.
#include "code/flow.h"
#include "debuginfo/symbols.h"
#include "snapshot/walker.h"

static bool has_part(const struct type *whole, const struct type *part)
{
    if (whole->kind == TYPE_ARRAY)
        return type_target(whole) == part;
    struct member_list members = type_members(whole);
    VECTOR_EACH (member, &members)
        if (member->type && (member->type == part || has_part(member->type, part)))
            return true;
    return false;
}

/// Whether what a call returned still exists: a variable took it, or its statement is still
/// running.
static bool result_survives(const struct function *host, uint32_t call, uint64_t code)
{
    enum { LONGEST_STATEMENT = 3, LONGEST_INITIALIZER = 32 }; // lines
    const struct type *result = scope_result(host, call);
    uint32_t line = scope_call(host, call).line;
    const struct function *caller =
        function_of_scope(host, scope_owner(host, host->scopes.items[call].parent));
    if (!caller)
        return false;
    VECTOR_EACH (variable, &caller->variables) {
        const struct type *type = variable_type(caller, variable);
        uint32_t distance = line - variable->declared.line;
        if (!variable->is_parameter && scope_contains(caller, variable->scope, code) &&
            ((!distance && type->kind >= TYPE_REFERENCE) || (distance == 1 && type == result) ||
             (distance <= LONGEST_INITIALIZER && has_part(type, result))))
            return true;
    }
    return line - function_position(caller, 0, code, NULL).line <= LONGEST_STATEMENT;
}

/// Whether the code at `creation` made a frame of the type that still exists at `code`.
static bool creation_survives(const struct function *host, const struct frame_type *type,
                              uint64_t creation, uint64_t code)
{
    uint32_t scope = function_scope_at(host, creation);
    while (scope && !frame_type_is_scope(type, host, scope))
        scope = host->scopes.items[scope].parent;
    return scope && scope_contains(host, host->scopes.items[scope].parent, code) &&
           result_survives(host, scope, code);
}

static enum search_step look_for_return(const struct flow *flow, uint32_t index, const void *goal)
{
    (void)goal;
    return flow->instructions.items[index].operation == OP_RETURN ? SEARCH_FOUND : SEARCH_GO_ON;
}

static bool is_awaiting(const struct function *host, const struct frame_type *type, uint64_t code)
{
    for (uint32_t scope = function_scope_at(host, code); scope && scope != ASCOPE_NONE;
         scope = host->scopes.items[scope].parent)
        if (frame_type_is_scope(type, host, scope))
            return true;
    return false;
}

/// Clang elides a frame that is destroyed on every way to a return, so in a function that never
/// returns also one that is handed to an owner elsewhere.
static bool is_handed_on(struct flow *flow, const struct function *host,
                         const struct frame_type *type, uint32_t creation, struct value frame)
{
    if (flow_search(flow, creation, look_for_return, NULL))
        return false;
    VECTOR_EACH (block, &flow->blocks) {
        struct machine machine;
        flow_state_before(flow, block->first, &machine);
        for (uint32_t i = block->first; block->is_reached && i < block->end; i++) {
            struct effect effect = flow_step(flow, &machine, i);
            if (effect.store_size && effect.store_address.kind != VALUE_STACK &&
                effect.stored[0].kind == VALUE_STACK && effect.stored[0].number == frame.number &&
                !is_awaiting(host, type, flow->instructions.items[i].address))
                return true;
        }
    }
    return false;
}

/// `offset` is the frame's, from the stack pointer at the function's entry.
static bool host_keeps(const struct frame_type *type, uint64_t code, int64_t offset)
{
    const struct symbol *symbol = module_function_at(type->module, code);
    const struct function *host = module_function_info(type->module, code);
    struct machine initial;
    machine_init(&initial);
    struct flow *flow = symbol && frame_type_is_created_by(type, symbol->range)
                            ? flow_create(type->module, &symbol->range, 1, &initial, NO_INSTRUCTION)
                            : NULL;
    bool keeps = false;
    struct value place;
    for (uint32_t i = 0;
         flow && !keeps &&
         (i = flow_find_store(flow, i, type->resume.start, &place)) != NO_INSTRUCTION;
         i++) {
        bool is_realigned = place.number <= -STACK_REALIGNMENT / 2;
        keeps =
            place.kind == VALUE_STACK && (place.number == offset || is_realigned) &&
            (!host || creation_survives(host, type, flow->instructions.items[i].address, code) ||
             is_handed_on(flow, host, type, i, place));
    }
    flow_destroy(flow);
    return keeps;
}

bool native_stack_keeps(const struct native_stack *stack, const struct found_frame *frame)
{
    const struct architecture *architecture =
        frame->state->type->module->program->target->architecture;
    for (size_t i = 0; i < stack->frames.count; i++) {
        struct range place = native_frame_range(stack, i);
        place.start -= i ? 0 : RED_ZONE;
        if (range_contains(place, frame->address))
            return host_keeps(
                frame->state->type, stack->frames.items[i].code,
                (int64_t)(frame->address - (place.end - architecture_call_depth(architecture))));
    }
    return false;
}
