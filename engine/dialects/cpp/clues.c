#include "dialects/cpp/clues.h"

#include "base/text.h"
#include "debuginfo/names.h"
#include "dialects/cpp/coroutine.h"

bool clue_is_exclusive(const struct clue *clue, const struct suspension *suspension)
{
    if (clue->kind >= CLUE_LABEL)
        return true;
    const struct passage *passage = &clue->body->passages[clue->instruction];
    return (clue->kind == CLUE_RESUME ? passage->resuming : passage->suspending) ==
           suspension->number + 1;
}

uint32_t clue_scope(const struct clue *clue)
{
    const struct function *function = clue->body->debug;
    if (clue->call != ASCOPE_NONE)
        return function->scopes.items[clue->call].parent;
    return function_scope_at(function,
                             clue->body->flow->instructions.items[clue->instruction].address);
}

struct clue body_locate(const struct body *body, enum clue_kind kind, uint32_t index)
{
    struct clue clue = {.kind = kind, .body = body, .instruction = index, .call = ASCOPE_NONE};
    uint64_t address = body->flow->instructions.items[index].address;
    if (body->debug && scope_contains(body->debug, 0, address))
        clue.position = function_position(body->debug, 0, address, &clue.call);
    return clue;
}

void suspension_add_clue(struct coroutine *coroutine, struct suspension *suspension,
                         struct clue clue)
{
    arena_check(coroutine_arena(coroutine), vector_push(&suspension->clues, clue));
}

static bool is_method(const char *name, const char *method)
{
    return name_matches(name, method) ||
           (!strcmp(method, "await_suspend") && text_contains(name, "__await_suspend_wrapper_"));
}

bool body_symbol_is_of(const struct body *body, const char *symbol, const char *method)
{
    if (!text_contains(symbol, method))
        return false;
    const char *name = name_from_symbol(&body->flow->module->program->arena, symbol);
    return is_method(symbol, method) || !name || is_method(name_unqualified(name), method);
}

bool body_scope_is_of(const struct body *body, uint32_t scope, const char *method)
{
    if (scope == ASCOPE_NONE)
        return false;
    const char *name = scope_name(body->debug, scope);
    return is_method(name ? name : scope_symbol(body->debug, scope), method);
}

const char *body_callee(const struct body *body, uint32_t index, uint64_t *address)
{
    if (!flow_is_call(body->flow, index))
        return NULL;
    const char *symbol = flow_callee(body->flow, index, address);
    const struct operand *target = &body->flow->instructions.items[index].operands[0];
    const struct function *function = !symbol && target->kind == OPERAND_NUMBER
                                          ? module_function_info(body->flow->module, target->number)
                                          : NULL;
    if (function)
        *address = target->number;
    return function ? scope_symbol(function, 0) : symbol;
}

bool clue_calls(const struct clue *clue, const char *name)
{
    return clue->call == ASCOPE_NONE
               ? body_symbol_is_of(clue->body,
                                   body_callee(clue->body, clue->instruction, &(uint64_t){0}), name)
               : body_scope_is_of(clue->body, clue->call, name);
}

/// Clang gives a function no column, so its first line does not count as inside it. An await's own
/// instructions may be there all the same.
static bool is_of_an_await(const struct coroutine *coroutine, const struct clue *clue)
{
    struct position start = coroutine->type.declared;
    bool is_own_code =
        clue->kind == CLUE_STORE || clue->kind == CLUE_SUSPEND || clue->kind == CLUE_LABEL;
    return coroutine_contains(coroutine, clue->position) ||
           (is_own_code && !start.column && clue->position.column &&
            clue->position.line == start.line && text_equals(clue->position.file, start.file));
}

const struct clue *suspension_best_clue(const struct coroutine *coroutine,
                                        const struct suspension *suspension, const unsigned *ranks)
{
    const struct clue *agreed = NULL;
    for (; *ranks && !agreed; ranks++) {
        VECTOR_EACH (clue, &suspension->clues) {
            if (!(*ranks >> clue->kind & 1) || !clue_is_exclusive(clue, suspension) ||
                !is_of_an_await(coroutine, clue))
                continue;
            if (agreed && agreed->position.line != clue->position.line)
                return NULL;
            agreed = agreed ? agreed : clue;
        }
    }
    return agreed;
}

bool body_calls_at(const struct body *body, const char *name, uint32_t line)
{
    if (!body->flow || !body->debug)
        return false;
    for (uint32_t scope = 1; scope < body->debug->scopes.count; scope++)
        if (body->debug->scopes.items[scope].kind == SCOPE_INLINED &&
            body_scope_is_of(body, scope, name) && scope_call(body->debug, scope).line == line)
            return true;
    for (uint32_t i = 0; i < body->flow->instructions.count; i++)
        if (flow_is_call(body->flow, i) && text_contains(flow_callee(body->flow, i, NULL), name) &&
            body_locate(body, CLUE_STORE, i).position.line == line)
            return true;
    return false;
}
