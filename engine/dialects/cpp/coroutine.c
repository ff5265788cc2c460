/// The C++20 dialects, as far as GCC and Clang agree.
#include "dialects/cpp/coroutine.h"

#include "base/text.h"
#include "debuginfo/names.h"
#include "dialects/cpp/source_lines.h"
#include "dialects/cpp/symbols.h"
#include "profiles/profiles.h"

#include <libiberty/hashtab.h>

/// Far beyond what a compiler makes; it bounds the reading of a frame that DWARF misdescribes.
enum { LARGEST_FRAME = 1 << 30, MOST_STATES = 4096 };

static bool is_same_place(struct position a, struct position b)
{
    return a.line == b.line && (a.column == b.column || !a.column || !b.column);
}

bool coroutine_contains(const struct coroutine *coroutine, struct position position)
{
    struct position start = coroutine->type.declared, end = coroutine->type.end;
    return position.line && text_equals(position.file, start.file) && position.line >= start.line &&
           (!end.line || position.line <= end.line) && !is_same_place(position, start) &&
           !is_same_place(position, end);
}

bool coroutine_promise_returns(const struct coroutine *coroutine, const char *method,
                               const char *awaiter)
{
    const struct type *result;
    return coroutine->promise && type_find_method(coroutine->promise, method, &result) &&
           text_equals(result->name, awaiter);
}

struct flow *coroutine_destroy_flow(struct coroutine *coroutine)
{
    if (!coroutine->destroy_flow) {
        struct machine initial;
        machine_init(&initial);
        coroutine->destroy_flow =
            flow_create(coroutine->type.module, &coroutine->destroy, 1, &initial, NO_INSTRUCTION);
    }
    return coroutine->destroy_flow;
}

static void name_function(struct coroutine *coroutine)
{
    struct frame_type *type = &coroutine->type;
    struct arena *arena = coroutine_arena(coroutine);
    const char *name = name_from_symbol(arena, type->symbol);
    if (!name && coroutine->debug)
        name = scope_qualified_name(coroutine->debug, 0);
    type->function = name ? name : type->symbol;

    for (const struct twin *twin = coroutine->twins; twin; twin = twin->next) {
        const char *other = name_from_symbol(arena, twin->symbol);
        type->function = name_either(arena, type->function, other ? other : twin->symbol);
    }
    if (coroutine->shares_code)
        type->declared = (struct position){0};
}

static void describe_promise(struct coroutine *coroutine)
{
    struct frame_type *type = &coroutine->type;
    const struct type *promise = coroutine->promise;
    if (!promise) {
        type->promise = (struct range){FRAME_HEADER_SIZE, FRAME_HEADER_SIZE + WORD_SIZE};
        type->promise_kind = (uintptr_t)type;
        type->outlives_its_end = true;
        return;
    }
    const char *name = type_qualified_name(promise);
    type->promise.end = type->promise.start + MAX(promise->size, 1);
    type->promise_kind = name ? htab_hash_string(name) : (uintptr_t)type;
    type->is_lazy = coroutine_promise_returns(coroutine, "initial_suspend", "suspend_always");
    type->can_yield = type_find_method(promise, "yield_value", NULL);
    type->outlives_its_end =
        !coroutine_promise_returns(coroutine, "final_suspend", "suspend_never");
    coroutine->promise_rule = profiles_find_promise(coroutine->profiles, name);
}

static void measure(struct frame_type *type, const struct flow *flow)
{
    for (size_t i = 0; flow && i < flow->instructions.count; i++) {
        const struct frame_use *use = &flow->uses[i];
        int64_t end =
            MAX((int64_t)use->load + use->load_size, (int64_t)use->store + use->store_size);
        if (end <= LARGEST_FRAME)
            type->extent = MAX(type->extent, end);
    }
}

static void describe_type(struct frame_type *type)
{
    struct coroutine *coroutine = (struct coroutine *)type;
    coroutine->debug = module_function_info(type->module, type->resume.start);
    coroutine->resume.debug = coroutine->debug;
    if (coroutine->debug)
        type->declared = coroutine->debug->declared;
    struct machine initial;
    machine_init(&initial);
    coroutine->compiler->read_layout(coroutine, &initial);
    type->has_debug_info = coroutine->promise;
    if (type->size > LARGEST_FRAME || type->state_offset > LARGEST_FRAME || type->state_size > 2)
        type->size = type->state_offset = type->state_size = 0;
    name_function(coroutine);
    describe_promise(coroutine);

    coroutine->resume.flow = flow_create(type->module, coroutine->parts, coroutine->part_count,
                                         &initial, NO_INSTRUCTION);
    if (coroutine->resume.flow)
        coroutine->compiler->study_code(coroutine);
    type->extent = MAX(FRAME_HEADER_SIZE, type->state_offset + type->state_size);
    if (!type->size) {
        measure(type, coroutine->resume.flow);
        measure(type, coroutine->ramp.flow);
        measure(type, coroutine_destroy_flow(coroutine));
    }
    coroutine_find_release(coroutine);
    if (type->size)
        type->extent = MAX(type->size, coroutine_state_field(coroutine).end);
    coroutine_find_upward_slots(coroutine);
}

void coroutine_trace_states(struct coroutine *coroutine)
{
    if (coroutine->has_traced)
        return;
    coroutine->has_traced = true;
    if (!coroutine->resume.flow)
        return;
    body_trace(coroutine, &coroutine->resume);
    if (coroutine->ramp.flow && coroutine->resume.flow)
        body_trace(coroutine, &coroutine->ramp);
    VECTOR_EACH (suspension, &coroutine->suspensions)
        if ((*suspension)->number < MOST_STATES)
            coroutine->last_state = MAX(coroutine->last_state, (*suspension)->number);
    const struct cpp_compiler *compiler = coroutine->compiler;
    for (uint32_t number = compiler->first_state; number < coroutine->last_state;
         number += compiler->state_step)
        coroutine_suspension(coroutine, number);
}

static void choose_clue(struct coroutine *coroutine, struct suspension *suspension)
{
    const struct clue *clue = coroutine->debug && !suspension->has_chosen
                                  ? coroutine->compiler->choose_clue(coroutine, suspension)
                                  : NULL;
    suspension->has_chosen = true;
    if (clue) {
        suspension->chosen = *clue;
        coroutine_snap_to_source(coroutine, suspension);
    }
}

struct suspension *coroutine_study_state(struct coroutine *coroutine, uint32_t number,
                                         const struct clue **clue)
{
    coroutine_trace_states(coroutine);
    struct suspension *suspension =
        coroutine->resume.flow ? coroutine_suspension(coroutine, number) : NULL;
    if (suspension && coroutine->debug && !coroutine->has_compared_lines) {
        coroutine->has_compared_lines = true;
        VECTOR_EACH (other, &coroutine->suspensions)
            choose_clue(coroutine, *other);
        coroutine_doubt_shared_lines(coroutine);
    }
    if (suspension)
        choose_clue(coroutine, suspension);
    if (suspension && !suspension->chosen.position.line && coroutine->debug &&
        !coroutine->has_consulted_source) {
        coroutine->has_consulted_source = true;
        coroutine_order_by_source(coroutine);
    }
    *clue = suspension && suspension->chosen.position.line ? &suspension->chosen : NULL;
    return suspension;
}

static void describe_await(struct coroutine *coroutine, struct frame_state *state)
{
    const struct clue *clue;
    struct suspension *suspension = coroutine_study_state(coroutine, state->number, &clue);
    if (clue)
        state->position = clue->position;
    else if (coroutine->type.end.line && coroutine->type.end.line == coroutine->type.declared.line)
        state->position = coroutine->type.declared;
    else
        state->position.file = coroutine->type.declared.file;

    if (suspension)
        coroutine_identify_await(coroutine, suspension, clue, state);
    coroutine_fill_slots(coroutine, suspension, state);
    if (coroutine->shares_code) {
        state->position = (struct position){0};
        state->awaiter = NULL;
    }
}

static void describe_state(struct frame_state *state)
{
    struct coroutine *coroutine = (struct coroutine *)state->type;
    state->span = MAX(FRAME_HEADER_SIZE, coroutine_state_field(coroutine).end);
    coroutine->compiler->classify(coroutine, state);
    if (state->is_destroyed)
        return;
    // A final state with a resume pointer is left from the memory's last frame, or half stored.
    coroutine_trace_states(coroutine);
    const struct suspension *last = state->number == coroutine->last_state
                                        ? coroutine_suspension(coroutine, state->number)
                                        : NULL;
    state->is_past_last = coroutine->last_state && state->number > coroutine->last_state;
    if (state->kind == ASCOPE_SITE_AWAIT && last && suspension_marks_end(last)) {
        state->kind = ASCOPE_SITE_DONE;
        state->is_past_last = true;
    }

    if (state->kind == ASCOPE_SITE_AWAIT) {
        describe_await(coroutine, state);
    } else if (state->kind == ASCOPE_SITE_START) {
        state->position = coroutine->type.declared;
        state->knows_awaited = true;
        coroutine_fill_slots(coroutine, NULL, state);
    } else {
        state->position = coroutine->type.declared;
        coroutine_fill_slots(coroutine, NULL, state);
    }
}

static bool creates(const struct frame_type *type, const struct frame_type *other)
{
    const struct flow *ramp = ((const struct coroutine *)type)->ramp.flow;
    return other->module == type->module &&
           (frame_type_is_created_by(other, type->resume) ||
            (ramp && frame_type_is_created_by(
                         other, (struct range){ramp->instructions.items[0].address,
                                               vector_last(&ramp->instructions)->address})));
}

static bool is_live_in(const struct coroutine *coroutine, struct flow *flow, uint32_t number,
                       struct range part)
{
    uint32_t start =
        flow ? flow_dispatch(flow, coroutine_state_field(coroutine), number, &(struct machine){0})
             : NO_INSTRUCTION;
    return flow && flow_is_live(flow, start, part);
}

static bool will_use(const struct frame_state *state, struct range part)
{
    struct coroutine *coroutine = (struct coroutine *)state->type;
    return is_live_in(coroutine, coroutine->resume.flow, state->number, part) ||
           is_live_in(coroutine, coroutine_destroy_flow(coroutine), state->number, part);
}

static bool locate_frame(struct frame_type *type, uint64_t code, struct frame_whereabouts *where)
{
    struct coroutine *coroutine = (struct coroutine *)type;
    coroutine_trace_states(coroutine);
    struct flow *flow = coroutine->resume.flow;
    uint32_t index = flow ? flow_find(flow, code) : NO_INSTRUCTION;
    if (index == NO_INSTRUCTION)
        return false;

    struct machine machine;
    flow_state_before(flow, index, &machine);
    uint32_t passage = coroutine->resume.passages[index].suspending;
    *where = (struct frame_whereabouts){
        .state = passage && passage != SHARED_PASSAGE ? passage - 1 : ASCOPE_NONE,
        .has_suspended = body_has_suspended(coroutine, &coroutine->resume, index),
        .position = coroutine_locate_operand(coroutine, index)};
    for (unsigned number = 0; number < PROGRAM_COUNTER; number++)
        where->registers |= (uint32_t)(value_is_frame(machine.registers[number]) &&
                                       !machine.registers[number].is_stale)
                            << number;
    for (const struct cell *cell = machine.cells; cell < machine.cells + machine.cell_count;
         cell++) {
        if (cell->base == VALUE_STACK && value_is_frame(cell->value)) {
            where->is_on_stack = true;
            where->stack_offset = cell->offset;
        }
    }
    return true;
}

static void deinit_type(struct frame_type *type)
{
    struct coroutine *coroutine = (struct coroutine *)type;
    body_deinit(&coroutine->resume);
    body_deinit(&coroutine->ramp);
    flow_destroy(coroutine->destroy_flow);
    VECTOR_EACH (suspension, &coroutine->suspensions)
        suspension_deinit(*suspension);
    free(coroutine->suspensions.items);
    free(coroutine->source_awaits.items);
}

const struct dialect cpp_dialect = {
    .describe_type = describe_type,
    .describe_state = describe_state,
    .list_locals = coroutine_list_locals,
    .find_signatures = cpp_find_coroutines,
    .creates = creates,
    .will_use = will_use,
    .locate_frame = locate_frame,
    .deinit_type = deinit_type,
};
