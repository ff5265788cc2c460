#include "dialects/cpp/variable_places.h"

#include "debuginfo/locations.h"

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
        return flow_block_of(flow, flow->entry)->end - 1;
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

/// A slot that only keeps one of a variable's values across one await is no home, but nothing takes
/// the address of such a slot.
int64_t coroutine_find_home(const struct coroutine *coroutine, const struct variable *variable,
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
    uint32_t end = flow_block_of(flow, store->instruction)->end;
    struct machine machine = *store->before, final = *store->before;
    for (uint32_t i = store->instruction; i < end && !flow_is_call(flow, i); i++)
        flow_step(flow, &final, i);

    // The last location is the best: an assignment may have been moved to after the store.
    struct value_place local = {0};
    for (uint32_t i = store->instruction; store->body->debug && i < end; i++) {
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
            !(flow_ever_writes(coroutine->resume.flow, place) ||
              (coroutine->ramp.flow && flow_ever_writes(coroutine->ramp.flow, place))))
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

struct value_place coroutine_locate_parameter(const struct coroutine *coroutine,
                                              const struct variable *parameter,
                                              const struct type *type)
{
    const struct variable *twin = counterpart(&coroutine->ramp, parameter);
    struct value_place place = twin ? locate_copy(&coroutine->ramp, twin) : (struct value_place){0};
    struct range slot = {place.pieces[0].place, place.pieces[0].place + place.pieces[0].size};
    // An eager ramp also copies it into awaiters and other variables, which may change.
    return place.piece_count && coroutine->type.is_lazy &&
                   !flow_ever_writes(coroutine->resume.flow, slot) &&
                   coroutine_keeps_parameter(coroutine, parameter, type)
               ? place
               : (struct value_place){0};
}

struct value_place coroutine_locate_variable(const struct coroutine *coroutine,
                                             const struct suspension *suspension,
                                             const struct variable *variable, int64_t home)
{
    struct value_place place =
        home < 0 ? locate_saved(coroutine, suspension, variable) : value_place_at(home);
    drop_stale_constants(coroutine, &place);
    return place;
}
