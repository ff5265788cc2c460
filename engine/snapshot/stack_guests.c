/// Frames that Clang has elided into an ordinary function's stack. Destroying one may change none
/// of its bytes, so it is alive only if its host is still where the object that owns it exists.
#include "code/flow.h"
#include "debuginfo/symbols.h"
#include "snapshot/walker.h"

/// Whether what a call returned still exists: a variable took it, or its statement is still
/// running.
static bool result_survives(const struct function *host, uint32_t call, uint64_t code)
{
    enum { LONGEST_STATEMENT = 3 }; // lines
    uint32_t line = scope_call(host, call).line;
    const struct function *caller =
        function_of_scope(host, scope_owner(host, host->scopes.items[call].parent));
    if (!caller)
        return false;
    VECTOR_EACH (variable, &caller->variables) {
        const struct type *type = variable_type(caller, variable);
        if (!variable->is_parameter &&
            (variable->declared.line == line
                 ? type->kind >= TYPE_REFERENCE
                 : variable->declared.line + 1 == line && type == scope_result(host, call)))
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
        keeps = place.kind == VALUE_STACK && (place.number == offset || is_realigned) &&
                (!host || creation_survives(host, type, flow->instructions.items[i].address, code));
    }
    flow_destroy(flow);
    return keeps;
}

bool native_stack_keeps(const struct native_stack *stack, const struct found_frame *frame)
{
    for (size_t i = 0; i < stack->frames.count; i++) {
        struct range place = native_frame_range(stack, i);
        place.start -= i ? 0 : RED_ZONE;
        if (range_contains(place, frame->address))
            return host_keeps(frame->state->type, stack->frames.items[i].code,
                              (int64_t)(frame->address - (place.end - WORD_SIZE)));
    }
    return false;
}
