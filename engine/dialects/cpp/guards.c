#include "dialects/cpp/guards.h"

#include "base/text.h"
#include "debuginfo/names.h"
#include "debuginfo/symbols.h"
#include "dialects/cpp/coroutine.h"

enum {
    DEEPEST_MEMBER = 10,
    MOST_MEMBERS = 400,
    ADOPTION_LINES = 2, // from an await of a lock to the guard that adopts it
};

bool frame_type_is_cpp(const struct frame_type *type)
{
    return type && type->dialect == &cpp_dialect;
}

static bool is_same_type(const struct type *type, const struct type *other)
{
    return type == other || (text_equals(type->name, other->name) &&
                             text_equals(type_qualified_name(type), type_qualified_name(other)));
}

static bool declares_destructor(const struct type *type)
{
    char name[128];
    return type->name &&
           snprintf(name, sizeof name, "~%.*s", (int)strcspn(type->name, "<"), type->name) > 0 &&
           type_find_method(type, name, NULL);
}

static bool has_any_part(const char *name, const char *const *parts)
{
    for (; name && *parts; parts++) {
        const char *found = strcasestr(name, *parts);
        if (found && found < name + strcspn(name, "<"))
            return true;
    }
    return false;
}

static bool is_named_for_a_race(const char *name)
{
    static const char *const parts[] = {"timeout", "time_out", "deadline", "timed",
                                        "within",  "when_any", "whenany",  "first_of",
                                        "any_of",  "select",   NULL};
    return has_any_part(name, parts);
}

static bool speaks_of_time(const char *name)
{
    static const char *const parts[] = {"time",  "deadline",   "duration",      "expir", "cancel",
                                        "until", "stop_token", "stop_callback", NULL};
    return has_any_part(name, parts) &&
           !has_any_part(name, (const char *const[]){"runtime", "lifetime", NULL});
}

static void add_pointee(struct guard_class *guard, const struct type *pointee)
{
    for (size_t i = 0; i < guard->pointee_count; i++)
        if (guard->pointees[i] == pointee)
            return;
    if (guard->pointee_count < MOST_POINTEES && pointee->kind == TYPE_STRUCT && pointee->name &&
        pointee->name[0] != '_')
        guard->pointees[guard->pointee_count++] = pointee;
}

static void survey(struct guard_class *guard, const struct type *type, int depth, int *budget)
{
    if (depth > DEEPEST_MEMBER || --*budget < 0)
        return;
    if (type->kind == TYPE_POINTER || type->kind == TYPE_REFERENCE) {
        add_pointee(guard, type_target(type));
        guard->has_deadline |= speaks_of_time(type_target(type)->name);
    } else if (type->kind == TYPE_ARRAY) {
        survey(guard, type->target, depth + 1, budget);
    } else if (type->kind == TYPE_STRUCT || type->kind == TYPE_UNION) {
        guard->has_handle |= name_matches(type->name, "coroutine_handle");
        guard->has_deadline |= speaks_of_time(type->name);
        guard->has_destructor = guard->has_destructor || declares_destructor(type);
        struct member_list members = type_members(type);
        VECTOR_EACH (member, &members) {
            guard->has_deadline |= speaks_of_time(member->name);
            if (member->type)
                survey(guard, member->type, depth + 1, budget);
        }
    }
}

static void *new_answer(struct guard_catalog *catalog, const void *question, size_t size)
{
    struct arena *arena = catalog->arena;
    void *answer = arena_allocate(arena, size);
    arena_check(arena,
                answer && word_map_set(&catalog->answers, (uintptr_t)question, (uintptr_t)answer));
    return answer;
}

const struct guard_class *guard_class_of(struct guard_catalog *catalog, const struct type *type)
{
    struct guard_class *guard = word_map_get_pointer(&catalog->answers, (uintptr_t)type);
    if (guard || !(guard = new_answer(catalog, type, sizeof *guard)))
        return guard;
    guard->type = type;
    if (type->kind == TYPE_STRUCT)
        survey(guard, type, 0, &(int){MOST_MEMBERS});
    return guard;
}

bool guard_is_same(const struct guard_class *guard, const struct guard_class *other)
{
    return guard && other && is_same_type(guard->type, other->type);
}

const struct type *guard_common_pointee(const struct guard_class *guard,
                                        const struct guard_class *other)
{
    for (size_t i = 0; other && i < guard->pointee_count; i++)
        for (size_t j = 0; j < other->pointee_count; j++)
            if (is_same_type(guard->pointees[i], other->pointees[j]))
                return guard->pointees[i];
    return NULL;
}

const struct type *guard_awaited_pointee(const struct guard_class *guard,
                                         const struct await_shape *await)
{
    for (size_t i = 0; await->name && i < guard->pointee_count; i++) {
        const char *name = type_qualified_name(guard->pointees[i]);
        if (name && text_starts_with(await->name, name) &&
            (!await->name[strlen(name)] || await->name[strlen(name)] == ':'))
            return guard->pointees[i];
    }
    return guard_common_pointee(guard, await->awaiter);
}

static bool may_guard(const struct guard_class *guard)
{
    return guard && guard->has_destructor && guard->pointee_count && !guard->has_handle;
}

/// The guard that an object of a type is, or that it owns as a smart pointer; or NULL.
static const struct guard_class *as_guard(struct guard_catalog *catalog, const struct type *type)
{
    const struct guard_class *guard = guard_class_of(catalog, type);
    if (may_guard(guard) &&
        (name_matches(type->name, "unique_ptr") || name_matches(type->name, "shared_ptr")))
        guard = guard_class_of(catalog, guard->pointees[0]);
    return may_guard(guard) ? guard : NULL;
}

static void find_adopter(struct guard_catalog *catalog, const struct function *function,
                         uint32_t line, struct await_shape *await)
{
    VECTOR_EACH (variable, &function->variables) {
        const struct guard_class *guard =
            variable->declared.line - line <= ADOPTION_LINES && !variable->is_artificial
                ? as_guard(catalog, variable_type(function, variable))
                : NULL;
        bool is_related = guard && guard_awaited_pointee(guard, await);
        if (is_related || (guard && variable->declared.line == line)) {
            await->grant = guard;
            await->is_adopted = variable->declared.line != line;
        }
        if (is_related)
            return;
    }
}

static void describe_await(struct guard_catalog *catalog, const struct coroutine *coroutine,
                           const struct suspension *suspension, struct await_shape *await)
{
    const struct type *class = suspension->awaiter_type, *result = NULL;
    await->name =
        suspension->awaiter_name || !class ? suspension->awaiter_name : type_qualified_name(class);
    await->awaiter = class ? guard_class_of(catalog, class) : NULL;
    if (class && type_find_method(class, "await_resume", &result))
        await->grant = as_guard(catalog, result);
    const char *own_name = await->name ? name_unqualified(await->name) : NULL;
    await->may_give_up =
        speaks_of_time(own_name) || (await->awaiter && await->awaiter->has_deadline) ||
        (result && (result->kind == TYPE_BOOL || name_matches(result->name, "optional")));
    await->limits_child = is_named_for_a_race(own_name) || speaks_of_time(own_name) ||
                          is_named_for_a_race(name_unqualified(coroutine->type.function)) ||
                          (await->awaiter && await->awaiter->has_deadline);
    uint32_t line = suspension->chosen.position.line;
    if (!await->grant && line && coroutine->debug) {
        find_adopter(catalog, coroutine->debug, line, await);
        await->is_adopted |= class && (!result || !result->size);
    }
}

static void add_global(struct await_shape *await, struct module *module, uint64_t address)
{
    for (size_t i = 0; i < await->global_count; i++)
        if (await->globals[i] == address)
            return;
    if (await->global_count < MOST_POINTEES && module_variable_at(module, address))
        await->globals[await->global_count++] = address;
}

/// The optimizer keeps no pointer to a global lock in the frame.
static void find_globals(const struct suspension *suspension, struct await_shape *await)
{
    VECTOR_EACH (store, &suspension->stores) {
        const struct flow *flow = store->body->flow;
        for (size_t i = 0; i < flow->instructions.count; i++) {
            const struct operand *operands = flow->instructions.items[i].operands;
            for (size_t j = 0;
                 store->body->passages[i].suspending == suspension->number + 1 && j < 2; j++)
                if (operands[j].kind == OPERAND_NUMBER ||
                    (operands[j].kind == OPERAND_MEMORY && operands[j].base == NO_REGISTER))
                    add_global(await, flow->module, operands[j].number);
        }
    }
}

static bool drops_handle(const struct suspension *suspension)
{
    VECTOR_EACH (store, &suspension->stores) {
        struct flow *flow = store->body->flow;
        struct machine machine = *store->before;
        for (uint32_t i = store->instruction, steps = 0;
             flow->instructions.items[i].operation != OP_RETURN; steps++) {
            struct effect effect = flow_step(flow, &machine, i);
            bool is_kept_outside = effect.store_size >= WORD_SIZE &&
                                   effect.store_address.kind != VALUE_STACK &&
                                   effect.store_address.kind != VALUE_FRAME;
            if (flow_is_call(flow, i) || is_kept_outside || steps > flow->instructions.count ||
                (i = flow_next(flow, i, &effect)) == NO_INSTRUCTION)
                return false;
        }
    }
    return suspension->stores.count && !suspension->hand_over_count;
}

const struct await_shape *await_shape_of(struct guard_catalog *catalog,
                                         const struct frame_state *state)
{
    struct await_shape *await = word_map_get_pointer(&catalog->answers, (uintptr_t)state);
    if (await || !(await = new_answer(catalog, state, sizeof *await)))
        return await;
    struct coroutine *coroutine = (struct coroutine *)state->type;
    const struct clue *clue;
    const struct suspension *suspension = coroutine_study_state(coroutine, state->number, &clue);
    if (suspension) {
        describe_await(catalog, coroutine, suspension, await);
        find_globals(suspension, await);
        await->drops_handle = drops_handle(suspension);
    }
    return await;
}

bool coroutine_acquires(struct guard_catalog *catalog, const struct frame_type *type,
                        const struct guard_class *guard, const char *awaiter)
{
    const struct coroutine *coroutine = (const struct coroutine *)type;
    VECTOR_EACH (suspension, &coroutine->suspensions) {
        struct await_shape await = {0};
        describe_await(catalog, coroutine, *suspension, &await);
        if (text_equals(await.name, awaiter) && guard_is_same(guard, await.grant))
            return true;
    }
    return false;
}

const struct guard_class *coroutine_guard_for(struct guard_catalog *catalog,
                                              const struct frame_type *type,
                                              const struct type *object)
{
    const struct function *function = ((const struct coroutine *)type)->debug;
    struct guard_class wanted = {.pointees = {object}, .pointee_count = 1};
    for (size_t i = 0; function && i < function->variables.count; i++) {
        const struct guard_class *guard =
            as_guard(catalog, variable_type(function, &function->variables.items[i]));
        if (guard_common_pointee(&wanted, guard))
            return guard;
    }
    return NULL;
}

static bool may_be_or_own(struct guard_catalog *catalog, const struct type *type,
                          const struct guard_class *guard)
{
    const struct guard_class *outer = guard_class_of(catalog, type);
    if (!outer || type->kind != TYPE_STRUCT || !outer->has_destructor)
        return false;
    for (size_t i = 0; i < outer->pointee_count; i++)
        if (is_same_type(outer->pointees[i], guard->type))
            return true;
    return guard_is_same(outer, guard) ||
           (text_contains(type->name, guard->type->name) && guard_common_pointee(guard, outer));
}

static bool points_at(const struct program *program, uint64_t frame,
                      const struct frame_local *local, uint64_t object)
{
    const struct value_piece *pieces = local->place.pieces;
    for (const struct value_piece *piece = pieces; piece < pieces + local->place.piece_count;
         piece++) {
        uint64_t words[MOST_POINTEES] = {piece->is_constant ? piece->place : 0};
        if (!piece->is_constant)
            target_read(program->target, frame + piece->place, words,
                        MIN(sizeof words, MIN(piece->size, local->type->size)));
        for (size_t i = 0; i < COUNT_OF(words); i++)
            if (words[i] == object)
                return true;
    }
    return false;
}

struct position guard_declaration(struct guard_catalog *catalog, const struct frame_state *state,
                                  uint64_t frame, const struct guard_class *guard, uint64_t object,
                                  size_t earlier)
{
    const struct function *function = ((const struct coroutine *)state->type)->debug;
    AUTO_VECTOR frame_locals locals = {0};
    if (!function || !guard->type->name)
        return (struct position){0};
    coroutine_list_locals(state, &locals);
    const struct frame_local *chosen = NULL;
    for (size_t i = locals.count, seen = 0; i--;) {
        if (!may_be_or_own(catalog, locals.items[i].type, guard))
            continue;
        bool is_sure = points_at(catalog->program, frame, &locals.items[i], object);
        chosen = is_sure || seen++ == earlier ? &locals.items[i] : chosen;
        if (is_sure)
            break;
    }
    struct position found = {0};
    size_t count = 0;
    VECTOR_EACH (variable, &function->variables) {
        if ((!state->position.line || variable->declared.line <= state->position.line) &&
            (chosen ? text_equals(variable->name, chosen->name) : !variable->is_artificial) &&
            may_be_or_own(catalog, variable_type(function, variable), guard)) {
            found = variable->declared.line > found.line ? variable->declared : found;
            count++;
        }
    }
    return chosen || count == 1 ? found : (struct position){0};
}
