/// Adding fields, with the checks that need no other field.
#include "description.h"
#include "vocabulary.h"

#include <inttypes.h>

static bool check_owner(struct ascope_dwarfgen *gen, const struct ascope_dwarfgen_type *owner,
                        const char *name)
{
    if (!owner || owner->gen != gen)
        return dwarfgen_refuse(gen, here(gen, NULL, name),
                               "the field's owner is NULL or of another description");
    struct place place = here(gen, owner, name);
    if (owner->kind != TYPE_STRUCT && owner->kind != TYPE_FRAME && owner->kind != TYPE_STATE)
        return dwarfgen_refuse(gen, place, "only a struct, a coroutine or a state has fields");
    if (owner->size == ASCOPE_DWARFGEN_UNKNOWN)
        return dwarfgen_refuse(gen, place, "an opaque type has no fields: give it a size");
    if (owner->kind != TYPE_STRUCT && (!name || !*name))
        return dwarfgen_refuse(gen, here(gen, owner, NULL), "a frame's field needs a name");
    return true;
}

static bool has_role(const struct ascope_dwarfgen_type *owner, unsigned role)
{
    enum { CHILDREN = 1 << ASCOPE_DWARFGEN_AWAITS | 1 << ASCOPE_DWARFGEN_OWNS };
    static const unsigned ROLES[] = {
        [ASCOPE_DWARFGEN_STRUCT] = CHILDREN,
        [ASCOPE_DWARFGEN_KEYED] = 1 << ASCOPE_DWARFGEN_KEY | 1 << ASCOPE_DWARFGEN_FRAME,
        [ASCOPE_DWARFGEN_SLICE] = 1 << ASCOPE_DWARFGEN_ITEMS | 1 << ASCOPE_DWARFGEN_COUNT,
        [ASCOPE_DWARFGEN_LIST] = 1 << ASCOPE_DWARFGEN_ITEM | 1 << ASCOPE_DWARFGEN_NEXT,
    };
    unsigned roles =
        owner->kind == TYPE_STRUCT ? ROLES[owner->shape] : CHILDREN | 1 << ASCOPE_DWARFGEN_PARENT;
    return role == ASCOPE_DWARFGEN_DATA || (roles >> role & 1);
}

/// What a role asks of its field's type, if `type` is not that. Link types are checked later.
static const char *unmet_demand(const struct ascope_dwarfgen_type *owner, unsigned role,
                                const struct ascope_dwarfgen_type *type)
{
    const struct ascope_dwarfgen_type *bare = type->bare;
    const struct ascope_dwarfgen_type *pointee =
        bare->kind == TYPE_POINTER ? bare->target->bare : NULL;
    bool is_word = pointee || (dwarfgen_is_integer(bare) && bare->size <= POINTER_SIZE);
    switch (role) {
    case ASCOPE_DWARFGEN_KEY:
        return is_word && bare->size == POINTER_SIZE ? NULL : "a pointer or an 8-byte integer";
    case ASCOPE_DWARFGEN_FRAME:
        return (pointee ? pointee->kind == TYPE_VOID : bare->kind == TYPE_STRUCT && !bare->size)
                   ? NULL
                   : "a void pointer or frame_start";
    case ASCOPE_DWARFGEN_ITEMS:
        return pointee && pointee->size && pointee->size != ASCOPE_DWARFGEN_UNKNOWN
                   ? NULL
                   : "a pointer to a link type that has a size";
    case ASCOPE_DWARFGEN_COUNT:
        return is_word && !pointee ? NULL : "an integer of at most 8 bytes";
    case ASCOPE_DWARFGEN_NEXT:
        return pointee == owner ? NULL : "a pointer to its own struct";
    default:
        return NULL;
    }
}

static bool check_role(struct ascope_dwarfgen *gen, struct place place, const struct member *field)
{
    unsigned role = field->flags & ROLE_MASK;
    if (role > ASCOPE_DWARFGEN_NEXT ||
        field->flags & ~(ROLE_MASK | ASCOPE_DWARFGEN_ARTIFICIAL | ASCOPE_DWARFGEN_SHADOWED))
        return dwarfgen_refuse(gen, place, "the flags %#x are unknown", field->flags);

    static const char *const HOMES[] = {
        [ASCOPE_DWARFGEN_AWAITS] = "a coroutine, a state or a plain struct",
        [ASCOPE_DWARFGEN_OWNS] = "a coroutine, a state or a plain struct",
        [ASCOPE_DWARFGEN_PARENT] = "a coroutine or a state",
        [ASCOPE_DWARFGEN_KEY] = "a keyed struct",
        [ASCOPE_DWARFGEN_FRAME] = "a keyed struct",
        [ASCOPE_DWARFGEN_ITEMS] = "a slice",
        [ASCOPE_DWARFGEN_COUNT] = "a slice",
        [ASCOPE_DWARFGEN_ITEM] = "a list",
        [ASCOPE_DWARFGEN_NEXT] = "a list",
    };
    const char *word = dwarfgen_role_words[role];
    if (!has_role(place.owner, role))
        return dwarfgen_refuse(gen, place, "the role \"%s\" is for a field of %s", word,
                               HOMES[role]);
    if (role != ASCOPE_DWARFGEN_DATA && field->bit_size)
        return dwarfgen_refuse(gen, place, "a bit field cannot have the role \"%s\"", word);
    const char *demand = unmet_demand(place.owner, role, field->type);
    return !demand || dwarfgen_refuse(gen, place, "the role \"%s\" needs %s", word, demand);
}

static bool check_extent(struct ascope_dwarfgen *gen, struct place place,
                         const struct member *field)
{
    const struct ascope_dwarfgen_type *owner = place.owner, *type = field->type;
    if (type->size == ASCOPE_DWARFGEN_UNKNOWN && type->bare->kind != TYPE_ARRAY)
        return dwarfgen_refuse(gen, place, "its type, %s, has no size: use a pointer to it",
                               type->name ?: type->bare->name ?: "which is unnamed");

    bool is_frame = owner->kind != TYPE_STRUCT;
    int64_t first = field->first_bit / 8, end = (end_bit(field) + 7) / 8;
    if (is_frame && first < 0)
        return dwarfgen_refuse(gen, place, "offset %" PRId64 " lies outside the frame", first);
    if (end > (int64_t)owner->size)
        return dwarfgen_refuse(gen, place,
                               "its %" PRId64 " bytes at offset %" PRId64
                               " reach outside the %s, which has %" PRIu64,
                               end - first, first, is_frame ? "frame" : "type", owner->size);
    if (!is_frame && owner->shape == ASCOPE_DWARFGEN_UNION && field->first_bit)
        return dwarfgen_refuse(gen, place, "a union's field starts at offset 0");
    return true;
}

static void add(struct ascope_dwarfgen *gen, struct ascope_dwarfgen_type *owner,
                struct member field)
{
    struct place place = here(gen, owner, field.name);
    if (!check_role(gen, place, &field) || !check_extent(gen, place, &field))
        return;

    struct member *added = dwarfgen_allocate(gen, sizeof *added);
    field.name = dwarfgen_copy(gen, field.name);
    field.origin = gen->origin;
    if (has_failed(gen))
        return;
    *added = field;
    chain_append(&owner->members, added);
    unsigned role = field.flags & ROLE_MASK;
    owner->has_children |= role == ASCOPE_DWARFGEN_AWAITS || role == ASCOPE_DWARFGEN_OWNS;
}

static bool accept(struct ascope_dwarfgen *gen, const struct ascope_dwarfgen_type *owner,
                   const char *name, const struct ascope_dwarfgen_type *type)
{
    return !has_failed(gen) && check_owner(gen, owner, name) &&
           dwarfgen_accept_type(gen, here(gen, owner, name), type);
}

void ascope_dwarfgen_add_field(struct ascope_dwarfgen *gen, struct ascope_dwarfgen_type *owner,
                               const char *name, struct ascope_dwarfgen_type *type, int64_t offset,
                               unsigned flags)
{
    if (!accept(gen, owner, name, type))
        return;
    if (offset < -SIZE_LIMIT || offset > SIZE_LIMIT)
        dwarfgen_refuse(gen, here(gen, owner, name),
                        "offset %" PRId64 " lies outside the address space", offset);
    else
        add(gen, owner,
            (struct member){.name = name, .type = type, .first_bit = offset * 8, .flags = flags});
}

void ascope_dwarfgen_add_bit_field(struct ascope_dwarfgen *gen, struct ascope_dwarfgen_type *owner,
                                   const char *name, struct ascope_dwarfgen_type *type,
                                   uint64_t bit_offset, uint64_t bit_size, unsigned flags)
{
    if (!accept(gen, owner, name, type))
        return;
    struct place place = here(gen, owner, name);
    if (!dwarfgen_is_integer(type))
        dwarfgen_refuse(gen, place, "a bit field's type must be an integer or an enum");
    else if (!bit_size || bit_size > type->size * 8)
        dwarfgen_refuse(gen, place, "a bit field of this type has 1 to %" PRIu64 " bits",
                        type->size * 8);
    else if (bit_offset > SIZE_LIMIT * 8)
        dwarfgen_refuse(gen, place, "bit %" PRIu64 " lies outside the address space", bit_offset);
    else
        add(gen, owner,
            (struct member){.name = name,
                            .type = type,
                            .first_bit = (int64_t)bit_offset,
                            .bit_size = (uint32_t)bit_size,
                            .flags = flags});
}
