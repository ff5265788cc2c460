/// What a state awaits, and whether it is a yield. An awaiter or a yield_value() that does little
/// leaves no code, and then only the source tells.
#include "base/text.h"
#include "debuginfo/names.h"
#include "dialects/cpp/awaiter_uses.h"
#include "dialects/cpp/source_lines.h"
#include "dialects/cpp/statements.h"

static bool calls_yield_value(struct coroutine *coroutine, uint32_t number, const struct clue *clue)
{
    if (!body_calls_at(clue->body, "yield_value", clue->position.line))
        return false;
    // In `co_yield co_await x` the yield is the later state.
    const struct clue *next = NULL;
    if (number < coroutine->last_state)
        coroutine_study_state(coroutine, number + coroutine->compiler->state_step, &next);
    return !next || next->position.line != clue->position.line ||
           next->position.column == clue->position.column;
}

/// The standard awaiters are awaited for other reasons too.
static bool has_awaiter_of_yield(const struct coroutine *coroutine,
                                 const struct suspension *suspension)
{
    const struct type *result;
    return suspension->awaiter_type &&
           type_find_method(coroutine->promise, "yield_value", &result) &&
           result == suspension->awaiter_type &&
           !name_is_within(type_qualified_name(result), "std");
}

/// The await on a line, if all that are there are alike.
static bool find_in_source(struct coroutine *coroutine, uint32_t line, struct source_await *found)
{
    const await_list *awaits = line ? coroutine_source_awaits(coroutine) : NULL;
    if (!awaits)
        return false;
    *found = (struct source_await){0};
    VECTOR_EACH (await, awaits) {
        if (await->line != line)
            continue;
        if (!found->line)
            *found = *await;
        if (await->is_yield != found->is_yield)
            return false;
        if (await->form != found->form || (await->form && !token_equals(await->name, found->name)))
            found->form = FORM_OTHER;
    }
    return found->line;
}

/// The type that all variables of a name have, if that is an awaiter's.
static const struct type *find_awaiter_variable(const struct function *function, struct token name)
{
    const struct type *found = NULL;
    VECTOR_EACH (variable, &function->variables) {
        if (!token_is(name, variable->name))
            continue;
        const struct type *type = variable_type(function, variable);
        type = type->kind == TYPE_REFERENCE ? type_target(type) : type;
        if ((found && found != type) || !type_find_method(type, "await_suspend", NULL))
            return NULL;
        found = type;
    }
    return found;
}

static const char *name_operand(struct coroutine *coroutine, const struct source_await *await)
{
    if (!coroutine->promise || coroutine->promise->is_incomplete ||
        type_find_method(coroutine->promise, "await_transform", NULL))
        return NULL;
    if (await->form == FORM_BRACES)
        return arena_format(coroutine_arena(coroutine), "%.*s", (int)await->name.length,
                            await->name.start);
    const struct type *type =
        await->form == FORM_NAME ? find_awaiter_variable(coroutine->debug, await->name) : NULL;
    return type ? type_qualified_name(type) : NULL;
}

void coroutine_identify_await(struct coroutine *coroutine, struct suspension *suspension,
                              const struct clue *clue, struct frame_state *state)
{
    suspension_doubt_shared_awaiter(suspension);
    if (coroutine->compiler->find_awaiter)
        coroutine->compiler->find_awaiter(coroutine, suspension);
    state->awaiter = suspension->awaiter_name || !suspension->awaiter_type
                         ? suspension->awaiter_name
                         : type_qualified_name(suspension->awaiter_type);

    struct source_await await;
    bool is_in_source = (!state->awaiter || coroutine->type.can_yield) &&
                        find_in_source(coroutine, state->position.line, &await);
    if (is_in_source && !state->awaiter)
        state->awaiter = name_operand(coroutine, &await);
    if (coroutine->type.can_yield &&
        (is_in_source ? await.is_yield
                      : suspension->is_yield || suspension_is_merged_yield(coroutine, suspension) ||
                            (clue && calls_yield_value(coroutine, state->number, clue)) ||
                            has_awaiter_of_yield(coroutine, suspension)))
        state->kind = ASCOPE_SITE_YIELD;
}
