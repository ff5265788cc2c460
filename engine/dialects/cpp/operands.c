/// GCC puts the calls in an await's operand at the function's closing brace. They belong to the
/// await that comes next.
#include "dialects/cpp/coroutine.h"

struct way {
    const struct body *body;
    uint32_t start;
    const struct suspension *to;
};

static bool cleans_up(const struct clue *call)
{
    uint64_t address = 0;
    if (call->call == ASCOPE_NONE && flow_is_call(call->body->flow, call->instruction))
        flow_callee(call->body->flow, call->instruction, &address);
    const struct function *callee =
        address ? module_function_info(call->body->flow->module, address) : NULL;
    const char *name = callee                      ? scope_name(callee, 0)
                       : call->call != ASCOPE_NONE ? scope_name(call->body->debug, call->call)
                                                   : NULL;
    return (name && *name == '~') || clue_calls(call, "await_resume");
}

static enum search_step look_for_store(const struct flow *flow, uint32_t index, const void *goal)
{
    (void)flow;
    const struct way *way = goal;
    VECTOR_EACH (store, &way->to->stores)
        if (store->instruction == index)
            return SEARCH_FOUND;
    // An await that is ready goes on where it would be resumed.
    struct clue here = body_locate(way->body, CLUE_STORE, index);
    return index != way->start && (way->body->passages[index].resuming || cleans_up(&here))
               ? SEARCH_TURN_BACK
               : SEARCH_GO_ON;
}

struct position coroutine_locate_operand(struct coroutine *coroutine, uint32_t index)
{
    const struct body *body = &coroutine->resume;
    struct clue call = body_locate(body, CLUE_STORE, index);
    struct position end = coroutine->type.end, found = {0};
    if (!end.line || call.position.line != end.line || end.line == coroutine->type.declared.line ||
        coroutine_contains(coroutine, call.position))
        return found;
    const struct cpp_compiler *compiler = coroutine->compiler;
    for (uint32_t number = compiler->first_state; number <= coroutine->last_state;
         number += compiler->state_step) {
        const struct clue *clue;
        const struct suspension *next = coroutine_study_state(coroutine, number, &clue);
        if (!next || suspension_marks_end(next) ||
            !flow_search(body->flow, index, look_for_store, &(struct way){body, index, next}))
            continue;
        if (found.file || !clue || cleans_up(&call))
            return (struct position){coroutine->type.declared.file};
        found = clue->position;
    }
    return found;
}
