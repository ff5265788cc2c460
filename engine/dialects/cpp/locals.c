/// Which locals are in scope at a suspension point, and have their values yet.
#include "base/text.h"
#include "dialects/cpp/source_lines.h"
#include "dialects/cpp/variable_places.h"

struct unwritten_path {
    const struct suspension *to;
    struct range variable;
};

static enum search_step look_for_store(const struct flow *flow, uint32_t index, const void *goal)
{
    const struct unwritten_path *path = goal;
    uint32_t end = flow_block_of(flow, index)->end;
    VECTOR_EACH (store, &path->to->stores) {
        if (store->body->flow != flow || store->instruction != index)
            continue;
        // The compiler may put an earlier statement's stores after the state's.
        for (uint32_t i = index; i < end; i++)
            if (flow_may_write(flow, i, path->variable))
                return SEARCH_TURN_BACK;
        return SEARCH_FOUND;
    }
    return flow_may_write(flow, index, path->variable) ? SEARCH_TURN_BACK : SEARCH_GO_ON;
}

/// Whether the await is part of the variable's own initializer, which has then not run yet: it can
/// be reached from before the declaration without writing the variable.
static bool awaits_its_value(struct coroutine *coroutine, const struct suspension *suspension,
                             struct position await, const struct variable *variable,
                             struct range place)
{
    enum { LONGEST_INITIALIZER = 4 }; // lines; further up, a write that we missed is likelier
    const struct flow *flow = coroutine->resume.flow;
    uint32_t declared = variable->declared.line;
    if (!flow_ever_writes(flow, place) || await.line - declared > LONGEST_INITIALIZER ||
        coroutine_statement_start(coroutine, await.line) > declared)
        return false;

    struct unwritten_path path = {suspension, place};
    if (coroutine->ramp.flow &&
        flow_search(coroutine->ramp.flow, coroutine->ramp.flow->entry, look_for_store, &path))
        return true;
    const struct cpp_compiler *compiler = coroutine->compiler;
    for (uint32_t number = compiler->first_state; number < suspension->number;
         number += compiler->state_step) {
        const struct clue *clue;
        const struct suspension *earlier = coroutine_study_state(coroutine, number, &clue);
        bool is_before = clue ? clue->position.line < declared ||
                                    (clue->position.line == declared && await.line == declared)
                              : number == compiler->first_state;
        if (earlier && is_before && flow_search(flow, earlier->resume_start, look_for_store, &path))
            return true;
    }
    return false;
}

/// Whether a state can be reached from the start without writing a place.
static bool may_be_unwritten(struct coroutine *coroutine, const struct suspension *suspension,
                             struct range place)
{
    const struct flow *ramp = coroutine->ramp.flow;
    AUTO_VECTOR suspension_list unwritten = {0};
    const struct cpp_compiler *compiler = coroutine->compiler;
    for (uint32_t number = compiler->first_state; number <= suspension->number;
         number += compiler->state_step) {
        struct suspension *later = coroutine_suspension(coroutine, number);
        struct unwritten_path path = {later, place};
        bool is_reached = number == compiler->first_state ||
                          (later && ramp && flow_search(ramp, ramp->entry, look_for_store, &path));
        for (size_t i = 0; later && !is_reached && i < unwritten.count; i++)
            is_reached = flow_search(coroutine->resume.flow, unwritten.items[i]->resume_start,
                                     look_for_store, &path);
        if (!later || (is_reached && (later == suspension || !vector_push(&unwritten, later))))
            return true;
    }
    return false;
}

static bool is_own_name(const struct variable *variable)
{
    if (text_equals(variable->name, "this"))
        return true;
    return !text_starts_with(variable->name, "__") && !text_starts_with(variable->name, "_Coro_") &&
           !text_equals(variable->name, "frame_ptr");
}

/// Clang describes a structured binding as an artificial reference with no line.
static bool is_binding(const struct coroutine *coroutine, const struct function *function,
                       const struct variable *variable)
{
    return coroutine->compiler == &clang_compiler && variable->is_artificial && variable->scope &&
           !variable->declared.line && variable_type(function, variable)->kind == TYPE_REFERENCE;
}

/// GCC copies parameters to artificial variables, and calls temporaries the same.
static bool is_parameter(const struct coroutine *coroutine, const struct variable *variable)
{
    struct member member;
    return variable->is_parameter ||
           (variable->is_artificial && coroutine->type.layout &&
            type_find_member(coroutine->type.layout, variable->name, &member));
}

static bool is_in_scope(const struct clue *clue, const struct variable *variable)
{
    if (!clue || variable->declared.line > clue->position.line ||
        (variable->declared.line == clue->position.line && clue->position.column &&
         variable->declared.column > clue->position.column))
        return false;
    const struct function *function = clue->body->debug;
    for (uint32_t scope = clue_scope(clue); scope != ASCOPE_NONE;
         scope = function->scopes.items[scope].parent)
        if (scope == variable->scope)
            return true;
    // Without optimization GCC puts a block's variables beside the blocks that hold its code.
    return clue->call == ASCOPE_NONE &&
           scope_contains(function, variable->scope,
                          clue->body->flow->instructions.items[clue->instruction].address);
}

static void add_local(struct coroutine *coroutine, frame_locals *locals, struct frame_local local)
{
    // Variables come outermost first, so a namesake that is listed already is shadowed.
    VECTOR_EACH (other, locals) {
        if (text_equals(other->name, local.name)) {
            *other = local;
            return;
        }
    }
    arena_check(coroutine_arena(coroutine), vector_push(locals, local));
}

void coroutine_list_locals(const struct frame_state *state, frame_locals *locals)
{
    struct coroutine *coroutine = (struct coroutine *)state->type;
    if (!coroutine->debug || !coroutine->resume.flow || coroutine->shares_code ||
        state->kind == ASCOPE_SITE_DONE)
        return;
    const struct clue *clue = NULL;
    const struct suspension *suspension = coroutine_study_state(coroutine, state->number, &clue);
    if (state->kind == ASCOPE_SITE_START)
        clue = NULL;

    const struct function *function = clue ? clue->body->debug : coroutine->debug;
    if (!function)
        return;
    VECTOR_EACH (variable, &function->variables) {
        bool is_bound = is_binding(coroutine, function, variable);
        bool is_argument = !is_bound && is_parameter(coroutine, variable);
        bool is_declared = is_bound || !variable->is_artificial;
        if (!suspension || !is_own_name(variable) ||
            !(is_argument || (is_declared && is_in_scope(clue, variable))))
            continue;
        const struct type *type = variable_type(function, variable);
        int64_t home = coroutine_find_home(coroutine, variable, type);
        struct frame_local local = {
            variable->name, type, coroutine_locate_variable(coroutine, suspension, variable, home)};
        if (is_argument && !local.place.piece_count)
            local.place = coroutine_locate_parameter(coroutine, variable, type);
        struct range place = {home, home + MAX(type->size, 1)};
        bool is_pending = false;
        if (is_bound)
            is_pending = home < 0 ? !local.place.piece_count
                                  : may_be_unwritten(coroutine, suspension, place);
        else if (!is_argument && home < 0)
            is_pending = !local.place.piece_count && variable->declared.line == clue->position.line;
        else if (!is_argument)
            is_pending = awaits_its_value(coroutine, suspension, clue->position, variable, place);
        if (!is_pending)
            add_local(coroutine, locals, local);
    }
}
