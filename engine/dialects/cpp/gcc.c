/// GCC: an ".actor" function both resumes and destroys, and DWARF describes the whole frame.
#include "base/text.h"
#include "dialects/cpp/source_lines.h"
#include "dialects/cpp/statements.h"
#include "dialects/cpp/variable_places.h"

#include <ctype.h>

/// States count in twos, and destroying a frame makes its number odd.
enum { BEFORE_START = 0, INITIAL_SUSPEND = 2 };

/// The actor's parameter is of a type named "SYMBOL.Frame", which is mangled with its length.
static const char *source_symbol(struct arena *arena, const char *stem, size_t length)
{
    const char *end = memmem(stem, length, ".Frame", strlen(".Frame"));
    const char *found = NULL;
    // Digits elsewhere can fit by chance, but then not before the start of a mangled name.
    for (const char *start = stem + 1; end && start < end && !text_starts_with(found, "_Z");
         start++) {
        if (isdigit((unsigned char)*start) || !isdigit((unsigned char)start[-1]))
            continue;
        size_t number = end - start + strlen(".Frame");
        for (const char *digit = start;
             number && digit > stem && *--digit == '0' + (int)(number % 10);)
            number /= 10;
        if (!number)
            found = start;
    }
    if (found)
        return arena_format(arena, "%.*s", (int)(end - found), found);
    return arena_format(arena, "%.*s", (int)length, stem);
}

static void read_layout(struct coroutine *coroutine, struct machine *initial)
{
    const struct function *actor = coroutine->debug;
    const struct variable *parameter = actor ? function_find_variable(actor, "frame_ptr") : NULL;
    const struct type *frame = parameter ? type_target(variable_type(actor, parameter)) : NULL;
    struct member member;
    if (!frame || !type_find_member(frame, "_Coro_resume_index", &member))
        return;
    struct frame_type *type = &coroutine->type;
    coroutine->type.layout = frame;
    type->size = frame->size;
    type->state_offset = member.offset;
    type->state_size = member.type->size;
    if (type_find_member(frame, "_Coro_promise", &member)) {
        coroutine->promise = member.type;
        type->promise.start = member.offset;
    }
    if (type_find_member(frame, "_Coro_self_handle", &member))
        machine_seed(initial, (int32_t)member.offset, WORD_SIZE, value_in_frame(0));
    // The actor of a lambda has no position of its own.
    const struct variable *promise = function_find_variable(actor, "_Coro_promise");
    if (promise && promise->declared.line)
        type->declared = promise->declared;
    // In a template, the frame's type can be put at the start instead of the closing brace.
    struct position end = type_position(frame);
    if (end.line > type->declared.line ||
        (end.line == type->declared.line && end.column > type->declared.column))
        coroutine->type.end = end;
}

static bool stores_at(const struct flow *flow, uint32_t offset)
{
    for (size_t i = 0; flow && i < flow->instructions.count; i++)
        if (flow->uses[i].store == (int32_t)offset)
            return true;
    return false;
}

/// A final awaiter that is ready lets the coroutine go on to free its frame, which looks finished.
static bool may_free_at_end(const struct coroutine *coroutine)
{
    const struct flow *flow = coroutine->resume.flow;
    struct member flag;
    if (!coroutine->type.layout ||
        !type_find_member(coroutine->type.layout, "_Coro_frame_needs_free", &flag))
        return true;
    if (coroutine_promise_returns(coroutine, "final_suspend", "suspend_always"))
        return false;
    for (uint32_t i = 0; i < flow->instructions.count; i++)
        if (flow_stores_to(flow, i, 0) &&
            flow_is_live(flow, i, (struct range){flag.offset, flag.offset + 1}))
            return true;
    return false;
}

/// So is a coroutine that a macro defines.
static bool is_on_one_line(const struct coroutine *coroutine)
{
    const struct body *body = &coroutine->resume;
    for (uint32_t i = 0; i < body->flow->instructions.count; i++) {
        struct position position = body_locate(body, CLUE_STORE, i).position;
        if (position.line != coroutine->type.declared.line &&
            text_equals(position.file, coroutine->type.declared.file))
            return false;
    }
    return true;
}

/// The frame keeps its own handle between the promise and the state. Only where that is known does
/// the code show to whom an await hands it, and so which of the frames that it owns it awaits.
static void seed_own_handle(struct coroutine *coroutine)
{
    struct flow *flow = coroutine->resume.flow;
    int32_t found = 0;
    for (uint32_t i = 0; i < flow->instructions.count; i++) {
        const struct frame_use *use = &flow->uses[i];
        if (use->store <= MAX(found, FRAME_HEADER_SIZE) || use->store_size != WORD_SIZE ||
            (uint32_t)use->store >= coroutine->type.state_offset)
            continue;
        if (value_is_frame(flow_effect(flow, i).stored[0]))
            found = use->store;
    }
    struct machine initial;
    machine_init(&initial);
    machine_seed(&initial, found, WORD_SIZE, value_in_frame(0));
    struct flow *seeded = found ? flow_create(coroutine->type.module, coroutine->parts,
                                              coroutine->part_count, &initial, NO_INSTRUCTION)
                                : NULL;
    if (seeded) {
        flow_destroy(flow);
        coroutine->resume.flow = seeded;
        coroutine->type.promise.end = found;
    }
}

static void study_code(struct coroutine *coroutine)
{
    struct frame_type *type = &coroutine->type;
    const struct flow *flow = coroutine->resume.flow;
    for (uint32_t i = flow->entry; !type->state_size && i < flow->instructions.count; i++) {
        if (flow->uses[i].load >= 0 && flow->uses[i].load_size == 2) {
            type->state_offset = flow->uses[i].load;
            type->state_size = 2;
        }
    }
    if (!type->layout) {
        seed_own_handle(coroutine);
        flow = coroutine->resume.flow;
    }
    if (!type->end.line && type->declared.line && is_on_one_line(coroutine))
        type->end = type->declared;
    // The optimizer drops either mark where it can see that the memory is freed next.
    bool ends_unmarked = !type->outlives_its_end && !stores_at(flow, 0);
    type->marks_its_end = type->state_size && !ends_unmarked &&
                          stores_at(coroutine_destroy_flow(coroutine), type->state_offset);
    type->marks_its_owner = type->marks_its_end && !may_free_at_end(coroutine);
}

static void classify(struct coroutine *coroutine, struct frame_state *state)
{
    state->is_destroyed = state->number & 1;
    // One that has finished without a final suspension has freed itself. An exception that leaves
    // the coroutine ends it with a state of 0.
    if (state->kind == ASCOPE_SITE_DONE && !state->is_destroyed && state->number != BEFORE_START) {
        coroutine_trace_states(coroutine);
        state->is_destroyed = state->number < coroutine->last_state;
    }
    if (state->kind != ASCOPE_SITE_DONE &&
        (state->number == BEFORE_START || state->number == INITIAL_SUSPEND))
        state->kind = ASCOPE_SITE_START;
}

/// Locals are members named "name_DEPTH_SERIAL", and parameters have their own names.
static bool is_member_for(const char *member, const char *name)
{
    if (!text_starts_with(member, name))
        return false;
    const char *rest = member + strlen(name);
    int length = 0;
    sscanf(rest, "_%*[0-9]_%*[0-9]%n", &length);
    return !rest[length];
}

static bool find_home(const struct coroutine *coroutine, const struct variable *variable,
                      struct member *home)
{
    if (!coroutine->type.layout)
        return false;
    // Among several of one name, the variable's location tells.
    int64_t offset = body_frame_offset(&coroutine->resume, variable);
    size_t count = 0;
    struct member_list members = type_members(coroutine->type.layout);
    VECTOR_EACH (member, &members) {
        if (is_member_for(member->name, variable->name) &&
            (offset < 0 || member->offset == (uint64_t)offset)) {
            *home = *member;
            count++;
        }
    }
    return count == 1;
}

static bool is_awaiter(const char *name)
{
    return (text_starts_with(name, "Aw") || text_starts_with(name, "Yd")) &&
           isdigit((unsigned char)name[2]);
}

static bool uses_member(const struct suspension *suspension, const struct member *member)
{
    struct range place = {member->offset, member->offset + member->type->size};
    VECTOR_EACH (part, &suspension->awaiter_parts)
        if (range_contains(place, part->start))
            return true;
    VECTOR_EACH (slot, &suspension->slots)
        if (range_contains(place, slot->offset))
            return true;
    return false;
}

static bool is_awaiter_variable(const struct variable *variable)
{
    return variable->is_artificial && is_awaiter(variable->name);
}

/// The awaiter that the code was seen to use, if it is in the frame and not a named object.
static size_t find_by_use(const struct coroutine *coroutine, const struct suspension *suspension,
                          struct member *awaiter)
{
    size_t count = 0;
    struct member_list members = type_members(coroutine->type.layout);
    VECTOR_EACH (member, &members) {
        if (is_awaiter(member->name) && uses_member(suspension, member)) {
            *awaiter = *member;
            count++;
        }
    }
    return count;
}

/// Each statement keeps its awaiters in a block of its own, but the optimizer can dissolve that in
/// the block around it, which then has the code and the awaiters of several statements.
static bool is_of_one_statement(const struct function *actor, uint32_t block)
{
    VECTOR_EACH (variable, &actor->variables)
        if (variable->scope == block && !variable->is_artificial && variable->declared.line)
            return false;
    return true;
}

/// An await of a named object keeps no awaiter in the frame.
static bool keeps_all_awaiters(const struct coroutine *coroutine)
{
    size_t count = 0;
    struct member_list members = type_members(coroutine->type.layout);
    VECTOR_EACH (member, &members)
        count += is_awaiter(member->name);
    // The last state is the final suspension.
    return coroutine->last_state == INITIAL_SUSPEND + (count + 1) * coroutine->compiler->state_step;
}

/// The block that has the state's awaiter, or else has its code and some awaiter; or 0.
static uint32_t find_block(const struct coroutine *coroutine, const struct suspension *suspension)
{
    struct member used, home;
    bool is_used = find_by_use(coroutine, suspension, &used) == 1;
    VECTOR_EACH (variable, &coroutine->debug->variables) {
        if (!variable->scope || !is_awaiter_variable(variable))
            continue;
        if (is_used && find_home(coroutine, variable, &home) && home.offset == used.offset)
            return variable->scope;
        VECTOR_EACH (clue, &suspension->clues)
            if (!is_used && clue->kind <= CLUE_CONSTANT && clue_is_exclusive(clue, suspension) &&
                clue_scope(clue) == variable->scope)
                return variable->scope;
    }
    return 0;
}

/// DWARF lists an inlined call even where it left no code, or code that another await shares.
static void add_block_clues(struct coroutine *coroutine, struct suspension *suspension)
{
    const struct function *actor = coroutine->debug;
    uint32_t block =
        coroutine->type.layout && suspension->stores.count ? find_block(coroutine, suspension) : 0;
    if (!block || !is_of_one_statement(actor, block))
        return;
    for (uint32_t call = block + 1; call < actor->scopes.items[block].end;
         call = actor->scopes.items[call].end)
        if (actor->scopes.items[call].kind == SCOPE_INLINED &&
            text_starts_with(scope_name(actor, call), "await_"))
            suspension_add_clue(coroutine, suspension,
                                (struct clue){CLUE_BLOCK, &coroutine->resume,
                                              suspension->stores.items[0].instruction, call,
                                              scope_call(actor, call)});
}

static const struct clue *choose_clue(struct coroutine *coroutine, struct suspension *suspension)
{
    static const unsigned ranks[] = {1 << CLUE_SUSPEND,   1 << CLUE_STORE | 1 << CLUE_CONSTANT,
                                     1 << CLUE_READY,     1 << CLUE_BLOCK,
                                     1 << CLUE_STATEMENT, 0};
    if (!suspension_best_clue(coroutine, suspension, (const unsigned[]){ranks[0], 0}))
        add_block_clues(coroutine, suspension);
    suspension_add_statement_clues(coroutine, suspension);
    const struct clue *clue = suspension_best_clue(coroutine, suspension, ranks);
    bool is_of_statement = clue && (clue->kind <= CLUE_CONSTANT || clue->kind == CLUE_STATEMENT);
    return is_of_statement && (suspension->last_line > clue->position.line ||
                               coroutine_source_denies(coroutine, clue->position.line))
               ? NULL
               : clue;
}

static bool find_by_block(const struct coroutine *coroutine, uint32_t block, struct member *awaiter)
{
    size_t count = 0;
    const struct variable *only = NULL;
    VECTOR_EACH (variable, &coroutine->debug->variables) {
        if (block && variable->scope == block && is_awaiter_variable(variable)) {
            only = variable;
            count++;
        }
    }
    return count == 1 &&
           (is_of_one_statement(coroutine->debug, block) || keeps_all_awaiters(coroutine)) &&
           find_home(coroutine, only, awaiter);
}

static void find_awaiter(struct coroutine *coroutine, struct suspension *suspension)
{
    if (!coroutine->type.layout)
        return;
    struct member awaiter;
    size_t count = find_by_use(coroutine, suspension, &awaiter);
    if (count != 1 &&
        (count || !find_by_block(coroutine, find_block(coroutine, suspension), &awaiter)))
        return;

    const struct type *type = awaiter.type;
    bool is_elsewhere = type->kind == TYPE_POINTER || type->kind == TYPE_REFERENCE;
    const struct type *class = is_elsewhere ? type_target(type) : type;
    // A statement can also await a named object, which has no member of this kind.
    if (!count && suspension->knows_awaited && suspension->awaiter_type &&
        !text_equals(suspension->awaiter_type->name, class->name))
        return;
    if (suspension->awaiter_type != class)
        suspension->awaiter_name = NULL;
    suspension->awaiter_type = class;
    suspension->is_yield = text_starts_with(awaiter.name, "Yd");
    suspension->knows_awaited = true;
    if (is_elsewhere)
        arena_check(coroutine_arena(coroutine),
                    vector_push(&suspension->slots, {awaiter.offset, 0, SLOT_AWAITED}));
    else
        suspension->awaiter_offset = (int32_t)awaiter.offset;
}

const struct cpp_compiler gcc_compiler = {
    .name = "GCC",
    .resume_suffix = ".actor",
    .source_symbol = source_symbol,
    .read_layout = read_layout,
    .study_code = study_code,
    .first_state = INITIAL_SUSPEND,
    .state_step = 2,
    .stores_final_state = true,
    .classify = classify,
    .choose_clue = choose_clue,
    .find_awaiter = find_awaiter,
    .find_home = find_home,
};
