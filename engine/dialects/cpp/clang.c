/// Clang: separate functions resume and destroy, and an optimized frame may have no type at all.
#include "base/text.h"
#include "dialects/cpp/statements.h"

static const char *source_symbol(struct arena *arena, const char *stem, size_t length)
{
    return arena_format(arena, "%.*s", (int)length, stem);
}

static void place_promise(struct coroutine *coroutine)
{
    struct member member;
    int64_t offset =
        coroutine->type.layout && type_find_member(coroutine->type.layout, "__promise", &member)
            ? (int64_t)member.offset
            : (int64_t)roundup(FRAME_HEADER_SIZE, type_alignment(coroutine->promise));
    coroutine->type.promise.start = offset;
}

static void read_layout(struct coroutine *coroutine, struct machine *initial)
{
    (void)initial;
    // A resume function that has been optimized down to code without lines gets no DWARF at all.
    if (!coroutine->debug) {
        coroutine_find_ramp(coroutine);
        coroutine->debug = coroutine->ramp.debug;
    }
    const struct function *resume = coroutine->debug;
    if (!resume) {
        coroutine->starts_in_ramp = true;
        return;
    }
    coroutine->type.declared = resume->declared;
    const struct variable *frame = function_find_variable(resume, "__coro_frame");
    struct member index;
    if (frame && type_find_member(variable_type(resume, frame), "__coro_index", &index)) {
        coroutine->type.layout = variable_type(resume, frame);
        coroutine->type.size = coroutine->type.layout->size;
        coroutine->type.state_offset = index.offset;
        coroutine->type.state_size = index.bit_size ? howmany(index.bit_size, 8) : index.type->size;
    }
    const struct variable *promise = function_find_variable(resume, "__promise");
    if (promise) {
        coroutine->promise = variable_type(resume, promise);
        place_promise(coroutine);
    }
    coroutine->starts_in_ramp =
        !coroutine_promise_returns(coroutine, "initial_suspend", "suspend_always");
    if (!coroutine->ramp.debug)
        coroutine_find_ramp(coroutine);
}

static bool is_narrow(int32_t offset, uint8_t size)
{
    return offset >= FRAME_HEADER_SIZE && (size == 1 || size == 2);
}

/// Whether an instruction is not that of a child which has been elided and inlined.
static bool is_own(const struct body *body, uint32_t index)
{
    return body_locate(body, CLUE_STORE, index).call == ASCOPE_NONE;
}

/// The function's first narrow load from the frame. `decides` receives whether the way depends on
/// it.
static const struct frame_use *find_first_load(const struct body *body, bool *decides)
{
    struct flow *flow = body->flow;
    const struct frame_use *first = NULL;
    uint32_t end = flow ? flow_block_of(flow, flow->entry)->end : 0;
    for (uint32_t i = flow ? flow->entry : 0; i < end && !flow_is_call(flow, i); i++) {
        const struct frame_use *use = &flow->uses[i];
        if (!is_narrow(use->load, use->load_size) || !is_own(body, i))
            continue;
        struct range field = {use->load, use->load + use->load_size};
        *decides = flow_dispatch(flow, field, 0, &(struct machine){0}) != flow->entry;
        if (*decides)
            return use;
        first = first ? first : use;
    }
    return first;
}

/// The narrow store that follows the clearing of the resume pointer at the final suspension. Its
/// number may be put in a register between the two.
static const struct frame_use *find_final_store(const struct flow *flow)
{
    for (uint32_t i = 0; i < flow->instructions.count; i++) {
        if (flow->uses[i].store != 0 || flow->uses[i].store_size != WORD_SIZE)
            continue;
        uint32_t end = flow_block_of(flow, i)->end, next = i + 1;
        if (next + 1 < end && flow->uses[next].store < 0 &&
            flow->instructions.items[next].operation == OP_MOVE &&
            flow->instructions.items[next].operands[1].kind == OPERAND_NUMBER)
            next++;
        const struct frame_use *use = &flow->uses[next];
        if (next < end && is_narrow(use->store, use->store_size) && use->stores_literal)
            return use;
    }
    return NULL;
}

/// Whether a store adds to what its place held, in one instruction or through a register.
static bool updates(struct flow *flow, uint32_t index)
{
    int32_t offset = flow->uses[index].store;
    if (flow->uses[index].load == offset)
        return true;
    struct value value = flow_effect(flow, index).stored[0];
    return value.kind == VALUE_OPAQUE && value.number && value.origin < flow->instructions.count &&
           flow->uses[value.origin].load == offset;
}

/// Whether the function sets a field, and never updates it as it might a counter.
static bool is_only_assigned(struct flow *flow, int32_t offset)
{
    bool has_store = false;
    for (uint32_t i = 0; flow && i < flow->instructions.count; i++) {
        if (flow->uses[i].store != offset)
            continue;
        if (updates(flow, i))
            return false;
        has_store = true;
    }
    return has_store;
}

static bool sets_narrow_local(const struct coroutine *coroutine, uint32_t index)
{
    const struct body *ramp = &coroutine->ramp;
    const struct frame_use *use = &ramp->flow->uses[index];
    const struct instruction *instruction = &ramp->flow->instructions.items[index];
    return is_narrow(use->store, use->store_size) && coroutine_is_local(coroutine, use->store) &&
           (instruction->operation == OP_SET || use->stores_literal) && is_own(ramp, index);
}

struct later_store {
    const struct coroutine *coroutine;
    int32_t other_than;
};

static enum search_step look_for_other_store(const struct flow *flow, uint32_t index,
                                             const void *goal)
{
    const struct later_store *later = goal;
    // A caller that creates frames in a loop comes round to the next one's.
    if (flow_stores_to(flow, index, 0))
        return SEARCH_TURN_BACK;
    return flow->uses[index].store != later->other_than &&
                   sets_narrow_local(later->coroutine, index)
               ? SEARCH_FOUND
               : SEARCH_GO_ON;
}

/// The ramp ends by storing the first state, so no other narrow constant of its own follows that.
/// Of several such, the one that the resume function reads first is the likeliest. Otherwise there
/// is just one state, whose number is 0.
static const struct frame_use *find_first_store(const struct coroutine *coroutine,
                                                const struct frame_use *load)
{
    struct flow *flow = coroutine->ramp.flow;
    const struct frame_use *found = NULL, *zeroing = NULL;
    for (uint32_t i = 0; flow && i < flow->instructions.count; i++) {
        const struct frame_use *use = &flow->uses[i];
        if (!sets_narrow_local(coroutine, i) ||
            flow_search(flow, i, look_for_other_store,
                        &(struct later_store){coroutine, use->store}))
            continue;
        if (load && load->load == use->store)
            return use;
        found = found ? found : use;
        struct value value = flow_effect(flow, i).stored[0];
        if (value.kind == VALUE_NUMBER && !value.number)
            zeroing = use;
    }
    return zeroing ? zeroing : found;
}

/// Finds the state's field. With one suspension point nothing reads it, and the resume function's
/// first test is then the program's own; with few, it may be read and decide no branch.
static void study_code(struct coroutine *coroutine)
{
    struct frame_type *type = &coroutine->type;
    if (type->state_size)
        return;
    bool decides = false, destroy_decides = false;
    const struct frame_use *load = find_first_load(&coroutine->resume, &decides);
    const struct frame_use *twin =
        find_first_load(&(struct body){coroutine_destroy_flow(coroutine)}, &destroy_decides);
    const struct frame_use *store = find_final_store(coroutine->resume.flow);
    bool is_confirmed = load && decides && destroy_decides && twin->load == load->load;
    // A lazy coroutine always reads its state, unless it has no await, and the scheduler may put
    // the ramp's stores in any order.
    bool is_set_by_ramp = load && !coroutine->starts_in_ramp &&
                          is_only_assigned(coroutine->resume.flow, load->load) &&
                          is_only_assigned(coroutine->ramp.flow, load->load);
    if (!store && !is_set_by_ramp)
        store = find_first_store(coroutine, load);
    if (store) {
        type->state_offset = store->store;
        type->state_size = store->store_size;
    } else if (is_confirmed || (load && is_only_assigned(coroutine->resume.flow, load->load))) {
        type->state_offset = load->load;
        type->state_size = load->load_size;
    }
}

static bool has_narrow_store(const struct flow *flow)
{
    for (uint32_t i = 0; flow && i < flow->instructions.count; i++)
        if (is_narrow(flow->uses[i].store, flow->uses[i].store_size))
            return true;
    return false;
}

static void classify(struct coroutine *coroutine, struct frame_state *state)
{
    // The optimizer removes an initial suspension that is never taken, and 0 is then an await.
    if (state->kind == ASCOPE_SITE_DONE || state->number || !coroutine->debug ||
        coroutine_promise_returns(coroutine, "initial_suspend", "suspend_never"))
        return;
    // A state's field that we failed to find would read as 0 for ever.
    if (!coroutine->type.state_size && has_narrow_store(coroutine->resume.flow))
        return;
    const struct clue *clue = NULL;
    if (coroutine->starts_in_ramp)
        coroutine_study_state(coroutine, 0, &clue);
    if ((!clue || clue->kind == CLUE_SOURCE ||
         clue->position.line == coroutine->type.declared.line) &&
        coroutine->promise)
        state->kind = ASCOPE_SITE_START;
}

static void add_label(struct coroutine *coroutine, struct suspension *suspension)
{
    char name[32];
    snprintf(name, sizeof name, "__coro_resume_%u", suspension->number);
    VECTOR_EACH (label, &coroutine->debug->labels)
        if (!strcmp(label->name, name) && suspension->resume_start != NO_INSTRUCTION)
            arena_check(coroutine_arena(coroutine),
                        vector_push(&suspension->clues,
                                    {CLUE_LABEL, &coroutine->resume, suspension->resume_start,
                                     ASCOPE_NONE, label->position}));
}

static const struct clue *choose_clue(struct coroutine *coroutine, struct suspension *suspension)
{
    // The instruction that spells out a number has whatever line came before it.
    static const unsigned ranks[] = {
        1 << CLUE_STORE,     1 << CLUE_LABEL, 1 << CLUE_SUSPEND, 1 << CLUE_RESUME,
        1 << CLUE_NEIGHBOUR, 1 << CLUE_READY, 1 << CLUE_JOIN,    0};
    add_label(coroutine, suspension);
    const struct clue *clue =
        suspension_best_clue(coroutine, suspension, (const unsigned[]){ranks[0], 0});
    if (clue)
        return clue;
    suspension_add_neighbour_clues(coroutine, suspension);
    suspension_add_ready_clues(coroutine, suspension);
    suspension_add_join_clue(coroutine, suspension);
    return suspension_best_clue(coroutine, suspension, ranks);
}

static bool find_home(const struct coroutine *coroutine, const struct variable *variable,
                      struct member *home)
{
    if (!coroutine->type.layout)
        return false;
    size_t namesakes = 0;
    VECTOR_EACH (other, &coroutine->debug->variables)
        namesakes += !strcmp(other->name, variable->name);
    return namesakes == 1 && type_find_member(coroutine->type.layout, variable->name, home) &&
           home->type == type_of_entry(coroutine->type.module, variable->entry);
}

const struct cpp_compiler clang_compiler = {
    .name = "Clang",
    .resume_suffix = ".resume",
    .source_symbol = source_symbol,
    .read_layout = read_layout,
    .study_code = study_code,
    .first_state = 0,
    .state_step = 1,
    .numbers_after_optimizing = true,
    .classify = classify,
    .choose_clue = choose_clue,
    .find_home = find_home,
};
