#include "dialects/cpp/suspensions.h"

#include "dialects/cpp/awaiter_uses.h"

enum {
    LONGEST_TRACE = 400, // instructions
    MOST_FORKS = 8,
};

static void trace_resumption(struct coroutine *coroutine, struct suspension *suspension);

struct suspension *coroutine_suspension(struct coroutine *coroutine, uint32_t number)
{
    VECTOR_EACH (suspension, &coroutine->suspensions)
        if ((*suspension)->number == number)
            return *suspension;
    struct arena *arena = coroutine_arena(coroutine);
    struct suspension *suspension = arena_allocate(arena, sizeof *suspension);
    if (!suspension || !arena_check(arena, vector_push(&coroutine->suspensions, suspension)))
        return NULL;
    *suspension = (struct suspension){.number = number,
                                      .resume_start = NO_INSTRUCTION,
                                      .awaiter_offset = -1,
                                      .handed_over_at = -1};
    trace_resumption(coroutine, suspension);
    return suspension;
}

void suspension_deinit(struct suspension *suspension)
{
    free(suspension->stores.items);
    free(suspension->clues.items);
    free(suspension->next.items);
    free(suspension->slots.items);
    free(suspension->awaiter_parts.items);
}

void body_deinit(struct body *body)
{
    flow_destroy(body->flow);
    body->flow = NULL;
}

static bool stores_state(const struct coroutine *coroutine, const struct flow *flow, uint32_t index)
{
    return coroutine->type.state_size && flow_stores_to(flow, index, coroutine->type.state_offset);
}

bool body_has_suspended(const struct coroutine *coroutine, const struct body *body, uint32_t index)
{
    uint32_t block = body->flow->uses[index].block;
    bool has_suspended = body->is_suspended[block];
    for (uint32_t i = body->flow->blocks.items[block].first; i < index; i++)
        has_suspended |= stores_state(coroutine, body->flow, i);
    return has_suspended;
}

static void find_suspended_blocks(const struct coroutine *coroutine, struct body *body)
{
    const struct flow *flow = body->flow;
    for (size_t i = 0; i < flow->blocks.count; i++)
        body->is_suspended[i] =
            flow->blocks.items[i].predecessors.count && flow->blocks.items[i].first != flow->entry;
    for (bool changed = true; changed;) {
        changed = false;
        for (size_t i = 0; i < flow->blocks.count; i++) {
            const struct block *block = &flow->blocks.items[i];
            if (body_has_suspended(coroutine, body, block->end - 1) ||
                stores_state(coroutine, flow, block->end - 1))
                continue;
            // A handler is entered from before a store as well as from after one. What it joins
            // is judged by the other paths.
            for (size_t j = 0; j < block->successors.count; j++) {
                uint32_t next = block->successors.items[j];
                if (block->is_handler && !flow->blocks.items[next].is_handler)
                    continue;
                changed |= body->is_suspended[next];
                body->is_suspended[next] = false;
            }
        }
    }
}

static void pass_through(uint32_t *passage, const struct suspension *suspension)
{
    *passage =
        *passage && *passage != suspension->number + 1 ? SHARED_PASSAGE : suspension->number + 1;
}

/// Follows one path, and recognizes the first call of one of the awaiter's functions on it.
struct tracer {
    struct coroutine *coroutine;
    struct body *body;
    struct suspension *suspension;
    enum clue_kind kind;
    const char *method;
    uint32_t scope; ///< of that call if it is inlined, else ASCOPE_NONE
    bool has_called;
    uint32_t store_line;
    bool has_gone_on; ///< the await did not suspend after all, so the code is the next one's
};

static struct effect trace_step(struct tracer *tracer, struct machine *machine, uint32_t index)
{
    struct body *body = tracer->body;
    struct machine before = *machine;
    struct observation seen = {tracer->coroutine,
                               body,
                               tracer->suspension,
                               index,
                               &before,
                               machine,
                               flow_step(body->flow, machine, index),
                               tracer->kind == CLUE_SUSPEND};
    struct passage *passage = &body->passages[index];
    pass_through(tracer->kind == CLUE_RESUME ? &passage->resuming : &passage->suspending,
                 tracer->suspension);
    if (tracer->has_gone_on)
        return seen.effect;

    struct clue clue = body_locate(body, tracer->kind, index);
    uint64_t address = 0;
    const char *callee = body_callee(body, index, &address);
    if (tracer->scope == ASCOPE_NONE && body_scope_is_of(body, clue.call, tracer->method))
        tracer->scope = clue.call;
    if (clue.call != ASCOPE_NONE && clue.call == tracer->scope) {
        suspension_add_clue(tracer->coroutine, tracer->suspension, clue);
        observe_inlined_awaiter(&seen, clue.call);
        if (body_symbol_is_of(body, callee, tracer->method))
            observe_awaiter_call(&seen, callee, address);
    } else if (clue.call == ASCOPE_NONE && tracer->scope == ASCOPE_NONE &&
               body_symbol_is_of(body, callee, tracer->method)) {
        suspension_add_clue(tracer->coroutine, tracer->suspension, clue);
        observe_awaiter_call(&seen, callee, address);
        tracer->has_called = true;
        return seen.effect;
    } else if (clue.position.line && clue.position.line == tracer->store_line &&
               body_scope_is_of(body, clue.call, tracer->method)) {
        // The first call may have been code that is common to several awaits, and was hoisted.
        suspension_add_clue(tracer->coroutine, tracer->suspension, clue);
    }
    if (tracer->kind == CLUE_SUSPEND)
        observe_hand_over(&seen);
    return seen.effect;
}

static bool block_stores_state(const struct coroutine *coroutine, const struct flow *flow,
                               const struct block *block)
{
    for (uint32_t i = block->first; i < block->end; i++)
        if (stores_state(coroutine, flow, i))
            return true;
    return false;
}

/// Follows every path from the instruction after a store, for as long as it stays suspended.
static void trace_to_return(struct tracer *tracer, const struct machine *start, uint32_t index)
{
    const struct flow *flow = tracer->body->flow;
    struct fork {
        struct machine machine;
        uint32_t index;
        bool has_branched;
    } forks[MOST_FORKS] = {{*start, index}};
    uint32_t entered[LONGEST_TRACE];
    size_t entered_count = 0, steps = 0;
    for (size_t fork_count = 1; fork_count;) {
        struct fork fork = forks[--fork_count];
        const struct block *block = flow_block_of(flow, fork.index);
        struct effect effect = {0};
        uint32_t i = fork.index;
        tracer->has_gone_on =
            fork.has_branched && block_stores_state(tracer->coroutine, flow, block);
        for (; i < block->end && (i == index || !stores_state(tracer->coroutine, flow, i)); i++) {
            effect = trace_step(tracer, &fork.machine, i);
            if (tracer->has_called || ++steps == LONGEST_TRACE)
                return;
        }
        uint32_t decided = effect.is_decided ? flow_next(flow, i - 1, &effect) : NO_INSTRUCTION;
        for (size_t j = 0; i == block->end && j < block->successors.count; j++) {
            uint32_t next = block->successors.items[j];
            uint32_t first = flow->blocks.items[next].first;
            bool is_open = tracer->body->is_suspended[next] && fork_count < MOST_FORKS &&
                           entered_count < COUNT_OF(entered) &&
                           (decided == NO_INSTRUCTION || decided == first);
            for (size_t k = 0; k < entered_count; k++)
                is_open &= entered[k] != next;
            if (is_open) {
                entered[entered_count++] = next;
                forks[fork_count++] = (struct fork){
                    fork.machine, first, fork.has_branched || block->successors.count > 1};
            }
        }
    }
}

static uint32_t lead_in_start(const struct flow *flow, const struct lead_in *lead_in)
{
    return flow->blocks.items[lead_in->blocks[lead_in->count - 1]].first;
}

/// Lists a lead-in's instructions before the store.
static bool list_lead_in(const struct flow *flow, const struct lead_in *lead_in, index_list *list)
{
    for (size_t i = lead_in->count; i--;) {
        const struct block *block = &flow->blocks.items[lead_in->blocks[i]];
        for (uint32_t index = block->first; index < (i ? block->end : lead_in->store); index++)
            if (!vector_push(list, index))
                return false;
    }
    return true;
}

static void trace_suspension(struct coroutine *coroutine, struct body *body,
                             const struct lead_in *lead_in, const index_list *path,
                             struct value number)
{
    struct flow *flow = body->flow;
    struct suspension *suspension = coroutine_suspension(coroutine, number.number);
    if (!suspension)
        return;
    struct tracer tracer = {coroutine,       body,       suspension, CLUE_SUSPEND,
                            "await_suspend", ASCOPE_NONE};
    tracer.store_line = body_locate(body, CLUE_STORE, lead_in->store).position.line;

    // The compiler can move the await's own instructions ahead of the store, but not past a call.
    size_t first_own = 0;
    for (size_t i = 0; i < path->count; i++)
        if (flow_is_call(flow, path->items[i]) || stores_state(coroutine, flow, path->items[i]))
            first_own = i + 1;
    struct machine machine;
    flow_state_before(flow, lead_in_start(flow, lead_in), &machine);
    for (size_t i = 0; i < path->count; i++) {
        if (i < first_own)
            flow_step(flow, &machine, path->items[i]);
        else
            trace_step(&tracer, &machine, path->items[i]);
    }

    struct arena *arena = coroutine_arena(coroutine);
    const struct machine *before = arena_copy(arena, &machine, sizeof machine);
    arena_check(arena, before && vector_push(&suspension->stores,
                                             {body, lead_in->store, *lead_in, before}));
    suspension_add_clue(coroutine, suspension, body_locate(body, CLUE_STORE, lead_in->store));
    // A number that was spelt out further back may have been meant for something else.
    for (size_t i = first_own; i < path->count; i++)
        if (path->items[i] == number.origin)
            suspension_add_clue(coroutine, suspension,
                                body_locate(body, CLUE_CONSTANT, number.origin));
    trace_to_return(&tracer, &machine, lead_in->store);
}

static struct value stored_number(const struct coroutine *coroutine, struct flow *flow,
                                  const struct lead_in *lead_in, const index_list *path)
{
    struct machine machine;
    flow_state_before(flow, lead_in_start(flow, lead_in), &machine);
    VECTOR_EACH (index, path)
        flow_step(flow, &machine, *index);
    flow_step(flow, &machine, lead_in->store);
    return machine_peek(&machine, &flow->context, value_in_frame(coroutine->type.state_offset),
                        coroutine->type.state_size);
}

/// The two arms of an `if` that each await can become arithmetic on the flags.
static bool trace_by_assuming(struct coroutine *coroutine, struct body *body,
                              const struct lead_in *lead_in, const index_list *path)
{
    static const struct flags outcomes[] = {{.are_known = true, .zero = true},
                                            {.are_known = true},
                                            {.are_known = true, .sign = true, .carry = true}};
    int64_t traced[COUNT_OF(outcomes)];
    size_t count = 0;
    for (size_t i = 0; i < COUNT_OF(outcomes); i++) {
        body->flow->context.assumed = outcomes[i];
        struct value number = stored_number(coroutine, body->flow, lead_in, path);
        bool is_new = number.kind == VALUE_NUMBER;
        for (size_t j = 0; j < count; j++)
            is_new &= traced[j] != number.number;
        if (is_new) {
            traced[count++] = number.number;
            trace_suspension(coroutine, body, lead_in, path, number);
        }
    }
    body->flow->context.assumed.are_known = false;
    return count;
}

/// Where paths with different numbers meet before one store, each is followed back on its own.
static void trace_lead_in(struct coroutine *coroutine, struct body *body, struct lead_in lead_in)
{
    struct flow *flow = body->flow;
    AUTO_VECTOR index_list path = {0};
    if (!arena_check(coroutine_arena(coroutine), list_lead_in(flow, &lead_in, &path)))
        return;
    const struct block *head = &flow->blocks.items[lead_in.blocks[lead_in.count - 1]];
    struct value number = stored_number(coroutine, flow, &lead_in, &path);
    if (number.kind == VALUE_NUMBER) {
        trace_suspension(coroutine, body, &lead_in, &path, number);
    } else if (!trace_by_assuming(coroutine, body, &lead_in, &path) &&
               lead_in.count++ < COUNT_OF(lead_in.blocks)) {
        VECTOR_EACH (predecessor, &head->predecessors) {
            lead_in.blocks[lead_in.count - 1] = *predecessor;
            trace_lead_in(coroutine, body, lead_in);
        }
    }
}

void body_trace(struct coroutine *coroutine, struct body *body)
{
    struct arena *arena = coroutine_arena(coroutine);
    const struct flow *flow = body->flow;
    body->is_suspended = arena_allocate(arena, flow->blocks.count * sizeof *body->is_suspended);
    body->passages = arena_allocate(arena, flow->instructions.count * sizeof *body->passages);
    if (!body->is_suspended || !body->passages) {
        body_deinit(body);
        return;
    }
    find_suspended_blocks(coroutine, body);
    for (uint32_t i = 0; i < flow->instructions.count; i++)
        if (stores_state(coroutine, flow, i))
            trace_lead_in(coroutine, body, (struct lead_in){{flow->uses[i].block}, 1, i});
}

static void trace_resumption(struct coroutine *coroutine, struct suspension *suspension)
{
    struct body *body = &coroutine->resume;
    if (!body->flow)
        return;
    struct machine machine;
    uint32_t index =
        flow_dispatch(body->flow, coroutine_state_field(coroutine), suspension->number, &machine);
    suspension->resume_start = index;
    struct tracer tracer = {coroutine, body, suspension, CLUE_RESUME, "await_resume", ASCOPE_NONE};
    // await_resume() comes before any other call. One that is met later is another await's.
    for (size_t steps = 0; index != NO_INSTRUCTION && steps < LONGEST_TRACE &&
                           !stores_state(coroutine, body->flow, index);
         steps++) {
        struct effect effect = trace_step(&tracer, &machine, index);
        if (flow_is_call(body->flow, index))
            break;
        index = flow_next(body->flow, index, &effect);
    }
}

static bool clears_resume_pointer(const struct flow *flow, uint32_t first, uint32_t end)
{
    for (uint32_t i = first; i < end; i++) {
        const struct operand *stored = &flow->instructions.items[i].operands[1];
        if (flow_stores_to(flow, i, 0) && stored->kind == OPERAND_NUMBER && !stored->number)
            return true;
    }
    return false;
}

bool suspension_marks_end(const struct suspension *suspension)
{
    VECTOR_EACH (store, &suspension->stores) {
        const struct block *block = &store->body->flow->blocks.items[store->lead_in.blocks[0]];
        if (clears_resume_pointer(store->body->flow, block->first, block->end))
            return true;
    }
    return false;
}

bool suspension_is_final(const struct coroutine *coroutine, const struct suspension *suspension)
{
    const struct flow *resume = coroutine->resume.flow;
    if (coroutine->compiler->stores_final_state && coroutine->type.outlives_its_end)
        return suspension->number == coroutine->last_state &&
               clears_resume_pointer(resume, 0, resume->instructions.count);
    return suspension_marks_end(suspension);
}
