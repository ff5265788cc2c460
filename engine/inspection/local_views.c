/// A suspended frame's locals, for a debugger that prints them itself.
#include "base/text.h"
#include "inspection/kept.h"

#include <awaitscope/inspection.h>
#include <ctype.h>

/// Of a value that the optimizer has taken apart.
enum { LARGEST_ASSEMBLY = 4096 };

static void find_declaration(const struct function *function, const struct frame_local *local,
                             struct ascope_local_view *view)
{
    const struct variable *found = NULL;
    VECTOR_EACH (variable, &function->variables)
        if (text_equals(variable->name, local->name) &&
            variable_type(function, variable) == local->type && !found)
            found = variable;
    // A debugger puts the variables of a block that has no code in the block around it.
    for (uint32_t at = found ? found->scope : ASCOPE_NONE; at != ASCOPE_NONE && !view->scope;
         at = function->scopes.items[at].parent) {
        const struct scope *scope = &function->scopes.items[at];
        view->scope = scope->range_count ? function->ranges.items[scope->first_range].start : 0;
        view->line = found->declared.line;
    }
}

static bool is_in_one_piece(const struct frame_local *local)
{
    const struct value_place *place = &local->place;
    uint64_t covered = 0;
    for (const struct value_piece *piece = place->pieces;
         piece < place->pieces + place->piece_count && !piece->is_constant &&
         piece->start == covered && piece->place == place->pieces->place + covered;
         piece++)
        covered += piece->size;
    return covered && covered >= local->type->size && !place->bit_size;
}

/// NULL if a part is missing. Padding counts as one, since nothing says that it is padding.
static const uint8_t *assemble(struct value_reader *reader, uint64_t base,
                               const struct frame_local *local, struct arena *arena)
{
    uint64_t size = local->type->size, known = 0;
    uint8_t *bytes = size && size <= LARGEST_ASSEMBLY && !local->place.bit_size
                         ? arena_allocate(arena, size)
                         : NULL;
    for (uint32_t i = 0; bytes && i < local->place.piece_count; i++) {
        const struct value_piece *piece = &local->place.pieces[i];
        size_t part = MIN(piece->size, size - MIN(size, piece->start));
        if (piece->start != known || (piece->is_constant && part > sizeof piece->place))
            return NULL;
        if (piece->is_constant)
            memcpy(bytes + known, &piece->place, part);
        else if (!value_reader_read(reader, base + piece->place, bytes + known, part))
            return NULL;
        known += part;
    }
    return known == size ? bytes : NULL;
}

static const char *format_value(struct value_reader *reader, uint64_t base,
                                const struct frame_local *local, struct arena *arena)
{
    AUTO_FREE char *text = NULL;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    if (out)
        value_write(reader, local->type, base, &local->place, out);
    return arena_check(arena, out && !fclose(out)) ? arena_string(arena, text) : NULL;
}

/// A compiler may copy the parameters to artificial variables, which the frame has by their names.
static bool is_written_by_hand(const struct frame_type *type, const struct function *function,
                               const struct variable *variable)
{
    const struct type *own = variable_type(function, variable);
    bool is_frame = own->kind == TYPE_POINTER && type_target(own) == type->layout;
    const char *name = variable->name;
    bool is_reserved = (name[0] == '_' && (name[1] == '_' || isupper((unsigned char)name[1]))) ||
                       text_starts_with(name, "ascope_");
    return !is_reserved && !is_frame &&
           (!variable->is_artificial || !strcmp(name, "this") ||
            (type->layout && type_find_member(type->layout, name, &(struct member){0})));
}

static size_t list_names(const struct frame_type *type, const struct call *call,
                         struct arena *arena, const struct ascope_local_view **views)
{
    const struct function *function =
        call->scope ? function_of_scope(call->debug, call->scope) : call->debug;
    struct ascope_local_view *names =
        function ? arena_allocate(arena, (function->variables.count + 1) * sizeof *names) : NULL;
    size_t count = 0;
    for (size_t i = 0; names && i < function->variables.count; i++)
        if (is_written_by_hand(type, function, &function->variables.items[i]))
            names[count++].name = function->variables.items[i].name;
    *views = names;
    return count;
}

struct ascope_error *ascope_inspect_locals(struct ascope_snapshot *snapshot, uint32_t frame,
                                           const struct ascope_local_view **views, size_t *count)
{
    const struct frame_origin *origin = kept_origin(snapshot, frame);
    const struct frame_state *state = origin->state;
    const struct call *call = kept_call(snapshot, frame);
    struct arena *arena = kept_arena(snapshot);
    *count = call && origin->type ? list_names(origin->type, call, arena, views) : 0;
    if (!state || state->kind >= ASCOPE_SITE_DONE || state->is_bare)
        return kept_outcome(snapshot);
    AUTO_VECTOR frame_locals locals = {0};
    state->type->dialect->list_locals(state, &locals);
    AUTO_FREE struct value_reader *reader = value_reader_create(&kept_walker(snapshot)->program);
    struct ascope_local_view *view = arena_allocate(arena, (locals.count + 1) * sizeof *view);
    if (!reader || !view)
        return error_no_memory();

    *views = view;
    *count = locals.count;
    const struct function *function = state->type->is_keyed ? NULL : type_resume_info(state->type);
    VECTOR_EACH (local, &locals) {
        uint64_t base = frame_local_base(local, snapshot->frames[frame].address);
        *view = (struct ascope_local_view){.name = local->name,
                                           .text = format_value(reader, base, local, arena),
                                           .type_name = type_qualified_name(local->type),
                                           .size = local->type->size};
        if (function)
            find_declaration(function, local, view);
        bool is_there = !value_doubt(reader, base, &local->place);
        if (is_there && is_in_one_piece(local))
            view->address = base + local->place.pieces->place;
        else if (is_there)
            view->bytes = assemble(reader, base, local, arena);
        view++;
    }
    return kept_outcome(snapshot);
}
