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
    int64_t offset = coroutine->frame && type_find_member(coroutine->frame, "__promise", &member)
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
    if (!resume)
        return;
    coroutine->type.declared = resume->declared;
    const struct variable *frame = function_find_variable(resume, "__coro_frame");
    struct member index;
    if (frame && type_find_member(variable_type(resume, frame), "__coro_index", &index)) {
        coroutine->frame = variable_type(resume, frame);
        coroutine->type.size = coroutine->frame->size;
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
    if (coroutine->starts_in_ramp && !coroutine->ramp.debug)
        coroutine_find_ramp(coroutine);
}

static bool is_narrow(int32_t offset, uint8_t size)
{
    return offset >= FRAME_HEADER_SIZE && (size == 1 || size == 2);
}

/// The function's first narrow load from the frame, if that decides where it goes next.
static const struct frame_use *find_dispatch(struct flow *flow)
{
    const struct block *entry = &flow->blocks.items[flow->uses[flow->entry].block];
    for (uint32_t i = entry->first; i < entry->end && !flow_is_call(flow, i); i++) {
        const struct frame_use *use = &flow->uses[i];
        if (!is_narrow(use->load, use->load_size))
            continue;
        struct range field = {use->load, use->load + use->load_size};
        if (flow_dispatch(flow, field, 0, &(struct machine){0}) != flow->entry)
            return use;
    }
    return NULL;
}

/// The narrow store that follows the clearing of the resume pointer at the final suspension.
static const struct frame_use *find_final_store(const struct flow *flow)
{
    for (uint32_t i = 0; i + 1 < flow->instructions.count; i++) {
        const struct frame_use *next = &flow->uses[i + 1];
        if (flow->uses[i].store == 0 && flow->uses[i].store_size == WORD_SIZE &&
            next->block == flow->uses[i].block && is_narrow(next->store, next->store_size) &&
            flow->instructions.items[i + 1].operands[1].kind == OPERAND_NUMBER)
            return next;
    }
    return NULL;
}

/// Whether the function sets a field, and never updates it in place as it might a counter.
static bool is_only_assigned(struct flow *flow, const struct frame_use *field)
{
    bool has_store = false;
    for (uint32_t i = 0; i < flow->instructions.count; i++) {
        if (flow->uses[i].store != field->load)
            continue;
        if (flow->uses[i].load == field->load)
            return false;
        has_store = true;
    }
    return has_store;
}

static bool is_loaded(const struct flow *flow, int32_t offset)
{
    for (size_t i = 0; flow && i < flow->instructions.count; i++)
        if (flow->uses[i].load == offset)
            return true;
    return false;
}

/// Where nothing reads the state, the ramp still stores it: it is the last narrow constant that
/// the coroutine's own code puts in the frame and never looks at.
static const struct frame_use *find_unread_store(struct coroutine *coroutine)
{
    const struct body *ramp = &coroutine->ramp;
    for (uint32_t i = ramp->flow ? ramp->flow->instructions.count : 0; i--;) {
        const struct frame_use *use = &ramp->flow->uses[i];
        const struct instruction *instruction = &ramp->flow->instructions.items[i];
        if (is_narrow(use->store, use->store_size) && coroutine_is_local(coroutine, use->store) &&
            (instruction->operation == OP_SET || instruction->operands[1].kind == OPERAND_NUMBER) &&
            body_locate(ramp, CLUE_STORE, i).call == ASCOPE_NONE &&
            !is_loaded(coroutine->resume.flow, use->store))
            return use;
    }
    return NULL;
}

static void study_code(struct coroutine *coroutine)
{
    struct frame_type *type = &coroutine->type;
    struct flow *flow = coroutine->resume.flow;
    if (type->state_size)
        return;
    // With one suspension point there is no dispatch, and the first test is of the program's own.
    const struct frame_use *dispatch = find_dispatch(flow);
    const struct frame_use *final = find_final_store(flow);
    struct flow *destroy = coroutine_destroy_flow(coroutine);
    const struct frame_use *twin = destroy ? find_dispatch(destroy) : NULL;
    bool is_confirmed = dispatch && ((final && final->store == dispatch->load) ||
                                     (twin && twin->load == dispatch->load));
    if (is_confirmed || (dispatch && !final && is_only_assigned(flow, dispatch))) {
        type->state_offset = dispatch->load;
        type->state_size = dispatch->load_size;
    } else if (final || (final = find_unread_store(coroutine))) {
        type->state_offset = final->store;
        type->state_size = final->store_size;
    }
}

static void classify(struct coroutine *coroutine, struct frame_state *state)
{
    // The optimizer removes an initial suspension that is never taken, and 0 is then an await.
    if (state->kind == ASCOPE_SITE_DONE || state->number || !coroutine->debug ||
        coroutine_promise_returns(coroutine, "initial_suspend", "suspend_never"))
        return;
    const struct clue *clue = NULL;
    if (coroutine->starts_in_ramp)
        coroutine_study_state(coroutine, 0, &clue);
    if ((!clue || clue->kind == CLUE_SOURCE) && coroutine->promise)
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
    static const unsigned ranks[] = {1 << CLUE_STORE,  1 << CLUE_LABEL,     1 << CLUE_SUSPEND,
                                     1 << CLUE_RESUME, 1 << CLUE_NEIGHBOUR, 0};
    add_label(coroutine, suspension);
    const struct clue *clue =
        suspension_best_clue(coroutine, suspension, (const unsigned[]){ranks[0], 0});
    if (clue)
        return clue;
    suspension_add_neighbour_clues(coroutine, suspension);
    return suspension_best_clue(coroutine, suspension, ranks);
}

static bool find_home(const struct coroutine *coroutine, const struct variable *variable,
                      struct member *home)
{
    if (!coroutine->frame)
        return false;
    size_t namesakes = 0;
    VECTOR_EACH (other, &coroutine->debug->variables)
        namesakes += !strcmp(other->name, variable->name);
    return namesakes == 1 && type_find_member(coroutine->frame, variable->name, home) &&
           home->type == type_of_entry(coroutine->type.module, variable->entry);
}

const struct cpp_compiler clang_compiler = {
    .resume_suffix = ".resume",
    .source_symbol = source_symbol,
    .read_layout = read_layout,
    .study_code = study_code,
    .first_state = 0,
    .state_step = 1,
    .classify = classify,
    .choose_clue = choose_clue,
    .find_home = find_home,
};
