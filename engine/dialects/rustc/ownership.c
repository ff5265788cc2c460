/// Whether a frame still owns what it has saved. The bytes of a value that was moved out stay
/// behind.
#include "base/text.h"
#include "debuginfo/rust_entries.h"
#include "dialects/rustc/drop_glue.h"

enum { DEEPEST_MEMBER = 24 };

/// Whether a value is sure to have a destructor. The bytes of any other stay true to it once moved.
static bool needs_drop(const struct type *type, int depth)
{
    static const char *const owners[] = {"alloc::", "hashbrown::", "bytes::", NULL};
    static const char *const handles[] = {"Guard", "Permit", "JoinHandle", "OwnedFd", NULL};
    if (type->kind == TYPE_ARRAY)
        return needs_drop(type->target, depth + 1);
    if (!type->size || text_starts_with(type->name, "&") || text_starts_with(type->name, "*") ||
        text_starts_with(type->name, "ManuallyDrop<") || depth > DEEPEST_MEMBER)
        return false;
    if (text_starts_with(type->name, "alloc::boxed::Box<") || rust_type_is_coroutine(type))
        return true;
    if (type->kind != TYPE_STRUCT)
        return false;
    const char *path = rust_type_path(type);
    if (text_matches_any(text_starts_with, path, owners) ||
        text_matches_any(text_ends_with, path, handles))
        return true;
    struct member_list members = type_members(type);
    VECTOR_EACH (member, &members)
        if (needs_drop(member->type, depth + 1))
            return true;
    VECTOR_EACH (variant, type_variants(type))
        if (needs_drop(variant->member.type, depth + 1))
            return true;
    return false;
}

/// For each member of a state.
struct ownership {
    uint32_t touches;          ///< by the destructor, if all flags are set
    const struct member *flag; ///< the one without which there are fewer, or NULL
    bool is_unexplained;       ///< a flag that is tested, for no member that can be made out
};

/// NULL where the destructor cannot be read.
static const struct ownership *read_ownership(const struct frame_state *state,
                                              struct member_list members)
{
    struct arena *arena = &state->type->module->program->arena;
    AUTO_FREE uint32_t *touches = calloc(members.count + 1, sizeof *touches);
    struct ownership *all = arena_allocate(arena, (members.count + 1) * sizeof *all);
    if (!arena_check(arena, touches && all) || !drop_glue_touches(state, members, NULL, touches))
        return NULL;
    for (size_t i = 0; i <= members.count; i++)
        all[i].touches = touches[i];
    for (size_t flag = 0; flag < members.count; flag++) {
        if (!member_is_drop_flag(&members.items[flag]) || !all[flag].touches)
            continue;
        drop_glue_touches(state, members, &members.items[flag], touches);
        // States share their code, so a flag may be that of a variable which this one does not
        // keep.
        all[flag].is_unexplained = touches[members.count] >= all[members.count].touches;
        for (size_t i = 0; i < members.count; i++) {
            if (touches[i] < all[i].touches && !member_is_drop_flag(&members.items[i])) {
                all[i].flag = &members.items[flag];
                all[flag].is_unexplained = false;
            }
        }
    }
    return all;
}

static const struct ownership *ownership_of(const struct frame_state *state,
                                            struct member_list members)
{
    static const struct ownership unknown;
    struct catalog *catalog = ((struct rust_type *)state->type)->catalog;
    const struct ownership *all = word_map_get_pointer(&catalog->ownerships, (uintptr_t)state);
    if (!all) {
        all = read_ownership(state, members);
        arena_check(&catalog->program->arena, word_map_set(&catalog->ownerships, (uintptr_t)state,
                                                           (uintptr_t)(all ? all : &unknown)));
    }
    return all == &unknown ? NULL : all;
}

struct value_place rustc_place_of(const struct frame_state *state, const struct saved_value *value)
{
    const struct frame_type *type = state->type;
    struct value_place place = value_place_at(value->member->offset);
    if (state->number == STATE_UNRESUMED || !needs_drop(value->member->type, 0))
        return place;
    // A function moves its arguments into variables, and keeps those that it still has to drop.
    if (value->is_captured && text_starts_with(type->layout->name, "{async_fn")) {
        place.doubt = "<moved>";
        return place;
    }
    struct member_list members = type_members(rustc_variant(type, state->number)->type);
    const struct ownership *all = ownership_of(state, members);
    const struct ownership *own = all ? &all[value->member - members.items] : NULL;
    // With nothing else to go by, a variable that is moved on any path has a flag.
    if (own ? !own->touches : value->is_captured) {
        place.doubt = own ? "<moved>" : "<perhaps moved>";
        return place;
    }
    uint32_t *flags = arena_allocate(&type->module->program->arena, members.count * sizeof *flags);
    for (size_t i = 0; flags && i < members.count; i++) {
        const struct member *member = &members.items[i];
        if (!own        ? member_is_drop_flag(member)
            : own->flag ? member == own->flag
                        : all[i].is_unexplained)
            flags[place.flag_count++] = member->offset;
    }
    place.flags = flags;
    place.doubt = !place.flag_count ? NULL : own && own->flag ? "<moved>" : "<perhaps moved>";
    return place;
}
