/// Which locals are in scope at a suspension point, and where in the frame they are.
#include "base/text.h"
#include "debuginfo/locations.h"
#include "dialects/cpp/coroutine.h"
#include "dialects/cpp/source_lines.h"

static struct value base_value(const struct flow *flow, const struct machine *machine,
                               unsigned base)
{
    if (base == BASE_CONSTANT)
        return value_number(0);
    if (base == BASE_CALL_FRAME)
        return (struct value){.kind = VALUE_STACK,
                              .width = WORD_SIZE,
                              .number = architecture_call_depth(flow->context.architecture)};
    return machine->registers[base];
}

/// The piece's address, or with `is_value` the piece itself.
static struct value evaluate(const struct flow *flow, const struct machine *machine,
                             const struct location_piece *piece)
{
    struct value value = value_add(base_value(flow, machine, piece->base), piece->offset);
    if (!piece->is_indirect)
        return value;
    return value_add(machine_peek(machine, &flow->context, value, WORD_SIZE), piece->further);
}

/// A location that holds for the whole function is tried after its prologue.
static uint32_t instruction_within(const struct flow *flow, const struct location *location)
{
    if (location->is_permanent)
        return flow->blocks.items[flow->uses[flow->entry].block].end - 1;
    return location->code.start < location->code.end ? flow_find(flow, location->code.start)
                                                     : NO_INSTRUCTION;
}

int64_t body_frame_offset(const struct body *body, const struct variable *variable)
{
    struct flow *flow = body->flow;
    int64_t offset = -1;
    struct location location;
    for (struct location_cursor cursor = {0};
         flow && variable_next_location(body->debug, variable, &cursor, &location);) {
        uint32_t index = instruction_within(flow, &location);
        if (index == NO_INSTRUCTION)
            continue;
        struct machine machine;
        flow_state_before(flow, index, &machine);
        for (size_t i = 0; i < location.count; i++) {
            const struct location_piece *piece = &location.pieces[i];
            struct value address = evaluate(flow, &machine, piece);
            if (piece->is_value || address.kind != VALUE_FRAME)
                continue;
            if (offset >= 0 && offset != address.number - piece->start)
                return -1;
            offset = address.number - piece->start;
        }
    }
    return offset;
}

static bool escapes(const struct flow *flow, struct range part)
{
    for (size_t i = 0; i < flow->instructions.count; i++)
        if (flow_passes_on(flow, i, part))
            return true;
    return false;
}

static bool has_permanent_location(const struct function *function, const struct variable *variable)
{
    struct location location;
    return variable_next_location(function, variable, &(struct location_cursor){0}, &location) &&
           location.is_permanent;
}

/// The same variable as DWARF describes it in another copy of the code, or NULL.
static const struct variable *counterpart(const struct body *body, const struct variable *variable)
{
    if (!body->flow || !body->debug)
        return NULL;
    const typeof(body->debug->variables) *own = &body->debug->variables;
    if ((uintptr_t)variable - (uintptr_t)own->items < own->count * sizeof *variable)
        return variable;
    VECTOR_EACH (other, own)
        if (!strcmp(other->name, variable->name) &&
            other->declared.line == variable->declared.line &&
            other->declared.column == variable->declared.column)
            return other;
    return NULL;
}

/// The place that a variable has for all its life, or -1. A slot that only keeps one of its values
/// across one await is not that, but nothing takes the address of such a slot.
static int64_t find_home(const struct coroutine *coroutine, const struct variable *variable,
                         const struct type *type)
{
    struct member member;
    if (coroutine->compiler->find_home(coroutine, variable, &member))
        return (int64_t)member.offset;
    const struct body *bodies[] = {&coroutine->resume, &coroutine->ramp};
    int64_t offset = -1;
    bool is_home = false;
    for (size_t i = 0; i < COUNT_OF(bodies); i++) {
        const struct variable *twin = counterpart(bodies[i], variable);
        int64_t own = twin ? body_frame_offset(bodies[i], twin) : -1;
        if (own >= 0 && offset >= 0 && own != offset)
            return -1;
        offset = MAX(offset, own);
        is_home |= own >= 0 && has_permanent_location(bodies[i]->debug, twin);
    }
    for (size_t i = 0; offset >= 0 && i < COUNT_OF(bodies); i++)
        is_home |= bodies[i]->flow &&
                   escapes(bodies[i]->flow, (struct range){offset, offset + MAX(type->size, 1)});
    return is_home ? offset : -1;
}

/// Where a piece will be once the coroutine has suspended, when `final` is its machine.
static bool place_piece(const struct location_piece *piece, struct value value,
                        const struct machine *final, struct value_piece *place)
{
    *place = (struct value_piece){piece->start, piece->size, false, value.number};
    if (!piece->is_value)
        return value.kind == VALUE_FRAME;
    if (value.kind == VALUE_NUMBER) {
        place->is_constant = true;
        return piece->size <= value.width;
    }
    for (const struct cell *cell = final->cells; cell < final->cells + final->cell_count; cell++) {
        if (cell->base == VALUE_FRAME && value.kind != VALUE_UNKNOWN && cell->size >= piece->size &&
            cell->value.width >= piece->size && cell->value.kind == value.kind &&
            cell->value.origin == value.origin && cell->value.number == value.number) {
            place->place = cell->offset;
            return true;
        }
    }
    return false;
}

static bool find_location(const struct function *function, const struct variable *variable,
                          uint64_t address, struct location *location)
{
    for (struct location_cursor cursor = {0};
         variable_next_location(function, variable, &cursor, location);)
        if (range_contains(location->code, address))
            return true;
    return false;
}

/// Optimized code keeps a variable in a register and saves that in the frame as it suspends.
static struct value_place locate_at_store(const struct state_store *store,
                                          const struct variable *variable)
{
    struct flow *flow = store->body->flow;
    uint32_t end = flow->blocks.items[flow->uses[store->instruction].block].end;
    struct machine machine = *store->before, final = *store->before;
    for (uint32_t i = store->instruction; i < end && !flow_is_call(flow, i); i++)
        flow_step(flow, &final, i);

    // The last location is the best: an assignment may have been moved to after the store.
    struct value_place local = {0};
    for (uint32_t i = store->instruction; i < end; i++) {
        struct location location;
        struct value_place here = {0};
        if (find_location(store->body->debug, variable, flow->instructions.items[i].address,
                          &location))
            for (size_t j = 0; j < location.count; j++)
                here.piece_count +=
                    place_piece(&location.pieces[j], evaluate(flow, &machine, &location.pieces[j]),
                                &final, &here.pieces[here.piece_count]);
        if (here.piece_count)
            local = here;
        if (flow_is_call(flow, i))
            break;
        flow_step(flow, &machine, i);
    }
    return local;
}

static bool has_piece(const struct value_place *local, const struct value_piece *piece)
{
    for (const struct value_piece *own = local->pieces; own < local->pieces + local->piece_count;
         own++)
        if (own->start == piece->start && own->size == piece->size &&
            own->is_constant == piece->is_constant && own->place == piece->place)
            return true;
    return false;
}

/// A state can be stored in several places, as in a loop whose first round is set apart. A slot
/// is the same for all that use it, but a constant holds only if all have it.
static struct value_place locate_saved(const struct coroutine *coroutine,
                                       const struct suspension *suspension,
                                       const struct variable *variable)
{
    struct value_place found = {0};
    bool constants_hold = !coroutine->starts_in_ramp || coroutine->ramp.flow;
    struct value_place first = {0};
    VECTOR_EACH (store, &suspension->stores) {
        const struct variable *twin = counterpart(store->body, variable);
        struct value_place here = twin ? locate_at_store(store, twin) : (struct value_place){0};
        if (store == suspension->stores.items)
            first = here;
        for (uint32_t i = 0; i < first.piece_count; i++)
            constants_hold &= has_piece(&here, &first.pieces[i]);
        uint32_t slots = 0;
        for (uint32_t i = 0; i < here.piece_count; i++)
            if (!here.pieces[i].is_constant)
                here.pieces[slots++] = here.pieces[i];
        here.piece_count = slots;
        if (slots > found.piece_count)
            found = here;
    }
    return constants_hold && first.piece_count ? first : found;
}

static bool may_write(const struct flow *flow, uint32_t index, struct range place)
{
    const struct frame_use *use = &flow->uses[index];
    return flow_passes_on(flow, index, place) ||
           (use->store >= 0 &&
            range_overlaps(place, (struct range){use->store, use->store + use->store_size}));
}

static bool is_written(const struct flow *flow, struct range place)
{
    for (uint32_t i = 0; i < flow->instructions.count; i++)
        if (may_write(flow, i, place))
            return true;
    return false;
}

/// Of an object that is otherwise in the frame, Clang can go on giving a member its first value.
static void drop_stale_constants(const struct coroutine *coroutine, struct value_place *local)
{
    int64_t base = -1;
    for (uint32_t i = 0; i < local->piece_count; i++)
        if (!local->pieces[i].is_constant)
            base = (int64_t)(local->pieces[i].place - local->pieces[i].start);
    uint32_t kept = 0;
    for (uint32_t i = 0; i < local->piece_count; i++) {
        struct value_piece piece = local->pieces[i];
        struct range place = {base + piece.start, base + piece.start + piece.size};
        if (base < 0 || !piece.is_constant ||
            !(is_written(coroutine->resume.flow, place) ||
              (coroutine->ramp.flow && is_written(coroutine->ramp.flow, place))))
            local->pieces[kept++] = piece;
    }
    local->piece_count = kept;
}

/// The slot into which the ramp copies a parameter, if it is one piece.
static struct value_place locate_copy(const struct body *ramp, const struct variable *parameter)
{
    struct flow *flow = ramp->flow;
    struct location location;
    for (uint32_t i = 0; i < flow->instructions.count; i++) {
        const struct location_piece *piece = location.pieces;
        if (flow->uses[i].store < 0 ||
            !find_location(ramp->debug, parameter, flow->instructions.items[i].address,
                           &location) ||
            location.count != 1 || !piece->is_value || piece->start)
            continue;
        struct machine machine;
        flow_state_before(flow, i, &machine);
        struct value stored = flow_step(flow, &machine, i).stored[0],
                     held = evaluate(flow, &machine, piece);
        if (stored.kind == VALUE_OPAQUE && held.kind == VALUE_OPAQUE &&
            stored.origin == held.origin && stored.number == held.number &&
            flow->uses[i].store_size == piece->size)
            return (struct value_place){1, {{0, piece->size, false, flow->uses[i].store}}};
    }
    return (struct value_place){0};
}

static struct value_place locate_constant(const struct coroutine *coroutine,
                                          const struct variable *parameter, const struct type *type)
{
    const struct variable *twin = counterpart(&coroutine->ramp, parameter);
    struct value_place place = twin ? locate_copy(&coroutine->ramp, twin) : (struct value_place){0};
    struct range slot = {place.pieces[0].place, place.pieces[0].place + place.pieces[0].size};
    // An eager ramp also copies it into awaiters and other variables, which may change.
    return place.piece_count && coroutine->type.is_lazy &&
                   !is_written(coroutine->resume.flow, slot) &&
                   coroutine_keeps_parameter(coroutine, parameter, type)
               ? place
               : (struct value_place){0};
}

struct unwritten_path {
    const struct suspension *to;
    struct range variable;
};

static enum search_step look_for_store(const struct flow *flow, uint32_t index, const void *goal)
{
    const struct unwritten_path *path = goal;
    uint32_t end = flow->blocks.items[flow->uses[index].block].end;
    VECTOR_EACH (store, &path->to->stores) {
        if (store->body->flow != flow || store->instruction != index)
            continue;
        // The compiler may put an earlier statement's stores after the state's.
        for (uint32_t i = index; i < end; i++)
            if (may_write(flow, i, path->variable))
                return SEARCH_TURN_BACK;
        return SEARCH_FOUND;
    }
    return may_write(flow, index, path->variable) ? SEARCH_TURN_BACK : SEARCH_GO_ON;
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
    if (!is_written(flow, place) || await.line - declared > LONGEST_INITIALIZER ||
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
        if (!strcmp(other->name, local.name)) {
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
    VECTOR_EACH (variable, &function->variables) {
        bool is_bound = is_binding(coroutine, function, variable);
        bool is_argument = !is_bound && is_parameter(coroutine, variable);
        bool is_declared = is_bound || !variable->is_artificial;
        if (!suspension || !is_own_name(variable) ||
            !(is_argument || (is_declared && is_in_scope(clue, variable))))
            continue;
        const struct type *type = variable_type(function, variable);
        int64_t home = find_home(coroutine, variable, type);
        struct frame_local local = {variable->name, type,
                                    home < 0 ? locate_saved(coroutine, suspension, variable)
                                             : value_place_at(home)};
        drop_stale_constants(coroutine, &local.place);
        if (is_argument && !local.place.piece_count)
            local.place = locate_constant(coroutine, variable, type);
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
