/// What a state keeps. Its struct lists the variables and temporaries that live across the await,
/// and then all that the coroutine was created with. Members of one name all get the first one's
/// place.
#include "base/text.h"
#include "debuginfo/names.h"
#include "dialects/rustc/coroutine.h"

#include <ctype.h>

void rustc_list_saved(const struct frame_state *state, saved_values *values)
{
    const struct member *variant = rustc_variant(state->type, state->number);
    const struct member *start = rustc_variant(state->type, STATE_UNRESUMED);
    if (!variant || !start)
        return;
    struct member_list members = type_members(variant->type);
    size_t first_captured = members.count - MIN(members.count, type_members(start->type).count);
    for (size_t i = 0; i < members.count; i++) {
        const struct member *member = &members.items[i];
        struct saved_value *first = NULL;
        VECTOR_EACH (value, values)
            first = text_equals(value->member->name, member->name) ? value : first;
        if (first)
            first->is_shadowed |= i < first_captured;
        else if (member->name && strcmp(member->name, "__awaitee") != 0)
            arena_check(&state->type->module->program->arena,
                        vector_push(values, {member, .is_captured = i >= first_captured}));
    }
}

/// Those of the compiler are `__3`, those of futures' select! `_0`, and those of attributes
/// `__ret`.
static bool is_internal(const struct member *member, bool is_in_select)
{
    const char *name = member->name;
    return (text_starts_with(name, "__") && strcmp(name, "__self") != 0) ||
           (*name == '_' && isdigit((unsigned char)name[1])) ||
           (text_starts_with(name, "futures") && text_starts_with(member->type->name, "(")) ||
           (is_in_select && text_equals(name, "disabled")) ||
           (text_equals(name, "output") && text_starts_with(member->type->name, "Out<"));
}

/// A block that borrows `self.name` captures it as `_ref__self__name`.
static const char *source_name(struct arena *arena, const struct saved_value *value)
{
    const char *name = value->member->name;
    if (text_equals(name, "__self"))
        return "self";
    if (!value->is_captured || !text_contains(name, "__"))
        return name;
    char *copy =
        arena_string(arena, text_starts_with(name, "_ref__") ? name + strlen("_ref__") : name);
    for (char *at = copy; at && *at && (at = strstr(at + 1, "__"));) {
        *at = '.';
        memmove(at + 1, at + 2, strlen(at + 2) + 1);
    }
    return copy ? copy : name;
}

/// Whether a type is made of one of the coroutine's generic arguments, or may be.
static bool is_generic(const struct type *coroutine, const struct type *type)
{
    const char *name = type_qualified_name(type);
    for (const char *at = strchr(coroutine->name, '<'), *end; at && *at && at[1]; at = end) {
        at += 1 + (at[1] == ' ');
        for (end = at; *end && !strchr(",>", *end);)
            end = strchr("<([", *end) ? name_skip_brackets(end, end) : end + 1;
        if (!name || memmem(name, strlen(name), at, end - at))
            return true;
    }
    return false;
}

void rustc_list_locals(const struct frame_state *state, frame_locals *locals)
{
    struct arena *arena = &((struct rust_type *)state->type)->catalog->program->arena;
    AUTO_VECTOR saved_values values = {0};
    if (!state->type->is_plain)
        rustc_list_saved(state, &values);
    bool is_in_select = false;
    VECTOR_EACH (value, &values)
        is_in_select |= value->member->name[0] != '_' && is_internal(value->member, false);
    VECTOR_EACH (value, &values) {
        if (is_internal(value->member, is_in_select))
            continue;
        struct value_place place = value->is_shadowed ? (struct value_place){.doubt = "<shadowed>"}
                                                      : rustc_place_of(state, value);
        arena_check(arena,
                    vector_push(locals, {source_name(arena, value), value->member->type, place,
                                         is_generic(state->type->layout, value->member->type)}));
    }
}
