/// Optimized Clang describes a parameter only in the ramp. The copy that is made there still holds
/// if nothing assigns to it, which DWARF does not show unless it is a constant.
#include "base/text.h"
#include "debuginfo/names.h"
#include "debuginfo/source_files.h"
#include "dialects/cpp/coroutine.h"
#include "dialects/cpp/source_changes.h"

static bool is_called(struct token callee, const char *name)
{
    return name && strcspn(name, "<") == callee.length &&
           !memcmp(name, callee.start, callee.length);
}

static bool takes_scalar_by_reference(const struct function *function)
{
    VECTOR_EACH (variable, &function->variables) {
        const struct type *type = variable_type(function, variable);
        if (variable->is_parameter && type->kind == TYPE_REFERENCE &&
            type_target(type)->kind <= TYPE_POINTER)
            return true;
    }
    return false;
}

static bool is_symbol_called(struct module *module, struct token callee, const char *symbol)
{
    if (!symbol || !memmem(symbol, strlen(symbol), callee.start, callee.length))
        return false;
    const char *name = name_from_symbol(&module->program->arena, symbol);
    return is_called(callee, name ? name_unqualified(name) : symbol);
}

/// A variable that a real call takes by reference has an address, and DWARF gives that. An inlined
/// call shows how it takes its arguments, unless it has left no trace.
static bool only_reads(struct token callee, const void *context)
{
    const struct body *body = context;
    bool is_seen = false;
    for (uint32_t scope = 1; scope < body->debug->scopes.count; scope++) {
        if (body->debug->scopes.items[scope].kind != SCOPE_INLINED ||
            !is_called(callee, scope_name(body->debug, scope)))
            continue;
        const struct function *inlined = scope_callee(body->debug, scope);
        if (!inlined || takes_scalar_by_reference(inlined))
            return false;
        is_seen = true;
    }
    for (uint32_t i = 0; !is_seen && i < body->flow->instructions.count; i++)
        is_seen = flow_is_call(body->flow, i) &&
                  is_symbol_called(body->flow->module, callee, flow_callee(body->flow, i, NULL));
    return is_seen;
}

bool coroutine_keeps_parameter(const struct coroutine *coroutine, const struct variable *parameter,
                               const struct type *type)
{
    if (parameter->is_constant)
        return true;
    const char *text = type->kind <= TYPE_POINTER && coroutine->resume.debug
                           ? function_source(coroutine->debug, coroutine->type.declared)
                           : NULL;
    return text && !source_may_change(text, coroutine->type.declared.line, parameter->name,
                                      only_reads, &coroutine->resume);
}
