/// The checks that involve several entries, which are made when a description is complete.
#include "description.h"
#include "vocabulary.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/// A member, and its rank in the order of addition. Of two that conflict, the later is at fault.
struct ranked {
    const struct member *member;
    size_t rank;
};

struct sorted {
    struct ranked *items;
    size_t count, capacity;
};

/// One owner's members, in the orders in which conflicts are neighbours.
struct index {
    struct sorted by_position, by_name;
};

struct checker {
    struct ascope_dwarfgen *gen;
    struct index outer, inner; ///< a type's members; those of one of its states
};

/// Orders fields by their first bit, and enumerators by their value, which is the same word.
static int compare_positions(const void *left, const void *right)
{
    int64_t a = ((const struct ranked *)left)->member->first_bit;
    int64_t b = ((const struct ranked *)right)->member->first_bit;
    return (a > b) - (a < b);
}

/// Fields that overlap are equal, which lets bsearch() find one among fields that do not.
static int compare_extents(const void *left, const void *right)
{
    const struct member *a = ((const struct ranked *)left)->member;
    const struct member *b = ((const struct ranked *)right)->member;
    return (a->first_bit >= end_bit(b)) - (end_bit(a) <= b->first_bit);
}

static int compare_names(const void *left, const void *right)
{
    return strcmp(((const struct ranked *)left)->member->name,
                  ((const struct ranked *)right)->member->name);
}

static bool make_room(struct ascope_dwarfgen *gen, struct sorted *sorted, size_t count)
{
    sorted->count = 0;
    if (sorted->items && count <= sorted->capacity)
        return true;
    struct ranked *items = reallocarray(sorted->items, count, sizeof *items);
    if (!items) {
        dwarfgen_no_memory(gen);
        return false;
    }
    sorted->items = items;
    sorted->capacity = count;
    return true;
}

static void append(struct sorted *sorted, const struct member *member, size_t rank)
{
    sorted->items[sorted->count++] = (struct ranked){member, rank};
}

static bool build_index(struct ascope_dwarfgen *gen, struct index *index,
                        const struct ascope_dwarfgen_type *owner)
{
    if (!make_room(gen, &index->by_position, owner->members.count + 1) ||
        !make_room(gen, &index->by_name, owner->members.count + 1))
        return false;
    bool is_disjoint = owner->kind != TYPE_ENUM &&
                       (owner->kind != TYPE_STRUCT || owner->shape != ASCOPE_DWARFGEN_UNION);
    size_t rank = 0;
    if (owner->kind == TYPE_FRAME)
        append(&index->by_position, &owner->coroutine->state_field, rank);
    for (const struct member *member = owner->members.first; member; member = member->next) {
        rank++;
        if (is_disjoint && end_bit(member) > member->first_bit)
            append(&index->by_position, member, rank);
        if (member->name && !(member->flags & ASCOPE_DWARFGEN_SHADOWED))
            append(&index->by_name, member, rank);
    }
    qsort(index->by_position.items, index->by_position.count, sizeof(struct ranked),
          compare_positions);
    qsort(index->by_name.items, index->by_name.count, sizeof(struct ranked), compare_names);
    return true;
}

struct conflict {
    const struct member *culprit, *other;
};

/// Finds two of `own` that are equal, or one that equals any of `inherited`, which may be NULL.
static struct conflict find_conflict(const struct sorted *own, const struct sorted *inherited,
                                     comparison_fn_t compare)
{
    for (size_t index = 0; index < own->count; index++) {
        const struct ranked *item = &own->items[index];
        if (index && !compare(item - 1, item))
            return item->rank > item[-1].rank ? (struct conflict){item->member, item[-1].member}
                                              : (struct conflict){item[-1].member, item->member};
        const struct ranked *other =
            inherited ? bsearch(item, inherited->items, inherited->count, sizeof *item, compare)
                      : NULL;
        if (other)
            return (struct conflict){item->member, other->member};
    }
    return (struct conflict){0};
}

static struct place place_of(const struct ascope_dwarfgen_type *owner, const struct member *member)
{
    return (struct place){owner, member->name, member->origin};
}

static const char *describe_extent(struct ascope_dwarfgen *gen, const struct member *field)
{
    int64_t unit = field->bit_size ? 1 : 8;
    return dwarfgen_format(gen, "%s %" PRId64 " to %" PRId64, field->bit_size ? "bits" : "bytes",
                           field->first_bit / unit, end_bit(field) / unit - 1)
               ?: "";
}

static bool check_conflicts(struct ascope_dwarfgen *gen, const struct ascope_dwarfgen_type *owner,
                            struct index *own, const struct index *inherited)
{
    if (!build_index(gen, own, owner))
        return false;
    struct conflict found =
        find_conflict(&own->by_name, inherited ? &inherited->by_name : NULL, compare_names);
    if (found.culprit)
        return dwarfgen_refuse(gen, place_of(owner, found.culprit), "duplicate name%s",
                               owner->kind == TYPE_FRAME || owner->kind == TYPE_STATE
                                   ? ": if one variable hides the other, mark that as shadowed"
                                   : "");

    found = find_conflict(&own->by_position, inherited ? &inherited->by_position : NULL,
                          compare_extents);
    return !found.culprit ||
           dwarfgen_refuse(gen, place_of(owner, found.culprit),
                           "at %s, it overlaps the field \"%s\" at %s",
                           describe_extent(gen, found.culprit), found.other->name ?: "",
                           describe_extent(gen, found.other));
}

static bool is_link_end(const struct ascope_dwarfgen_type *type)
{
    return type->kind == TYPE_FRAME ||
           (type->kind == TYPE_STRUCT &&
            (type->has_children || type->shape >= ASCOPE_DWARFGEN_KEYED));
}

static bool check_links(struct ascope_dwarfgen *gen, const struct ascope_dwarfgen_type *owner)
{
    enum {
        LINKS = 1 << ASCOPE_DWARFGEN_AWAITS | 1 << ASCOPE_DWARFGEN_OWNS |
                1 << ASCOPE_DWARFGEN_PARENT | 1 << ASCOPE_DWARFGEN_ITEMS | 1 << ASCOPE_DWARFGEN_ITEM
    };
    for (const struct member *field = owner->members.first; field; field = field->next) {
        unsigned role = field->flags & ROLE_MASK;
        if (LINKS >> role & 1 && !is_link_end(field->type->link_end))
            return dwarfgen_refuse(gen, place_of(owner, field),
                                   "the role \"%s\" needs a type that leads to a frame: a frame "
                                   "type, a keyed struct, a slice, a list or a struct with links, "
                                   "or a pointer to or a fixed array of one",
                                   dwarfgen_role_words[role]);
        if (field->first_bit < 0 && !is_link_end(owner))
            return dwarfgen_refuse(gen, place_of(owner, field),
                                   "its offset lies outside the type: only a struct that leads to "
                                   "a frame may have negative ones");
    }
    return true;
}

static bool check_shape(struct ascope_dwarfgen *gen, const struct ascope_dwarfgen_type *type)
{
    static const unsigned PARTS[][2] = {
        [ASCOPE_DWARFGEN_KEYED] = {ASCOPE_DWARFGEN_KEY, ASCOPE_DWARFGEN_FRAME},
        [ASCOPE_DWARFGEN_SLICE] = {ASCOPE_DWARFGEN_ITEMS, ASCOPE_DWARFGEN_COUNT},
        [ASCOPE_DWARFGEN_LIST] = {ASCOPE_DWARFGEN_ITEM, ASCOPE_DWARFGEN_NEXT},
    };
    for (size_t part = 0; part < 2 && PARTS[type->shape][part]; part++) {
        unsigned role = PARTS[type->shape][part];
        size_t count = 0;
        for (const struct member *field = type->members.first; field; field = field->next)
            count += (field->flags & ROLE_MASK) == role;
        if (count != 1)
            return dwarfgen_refuse(gen, (struct place){type, NULL, type->origin},
                                   "a %s type needs one field with the role \"%s\", and has %zu",
                                   dwarfgen_shape_words[type->shape], dwarfgen_role_words[role],
                                   count);
    }
    return true;
}

/// Each state has its enumerator, so duplicates are looked for among those.
static bool check_states_differ(struct checker *checker, const struct ascope_dwarfgen_type *frame)
{
    struct ascope_dwarfgen *gen = checker->gen;
    if (!build_index(gen, &checker->inner, frame->coroutine->state_field.type))
        return false;
    struct sorted *states = &checker->inner.by_name;
    struct conflict found = find_conflict(states, NULL, compare_names);
    if (found.culprit)
        return dwarfgen_refuse(gen, (struct place){frame, NULL, found.culprit->origin},
                               "duplicate state: two are named \"%s\"", found.culprit->name);

    qsort(states->items, states->count, sizeof *states->items, compare_positions);
    found = find_conflict(states, NULL, compare_positions);
    return !found.culprit ||
           dwarfgen_refuse(gen, (struct place){frame, NULL, found.culprit->origin},
                           "duplicate state: \"%s\" and \"%s\" both have the value %" PRIu64,
                           found.other->name, found.culprit->name, found.culprit->value);
}

static bool check_frame(struct checker *checker, const struct ascope_dwarfgen_type *frame)
{
    struct ascope_dwarfgen *gen = checker->gen;
    const struct coroutine *coroutine = frame->coroutine;
    struct place place = {frame, NULL, frame->origin};
    if (!coroutine->states.count)
        return dwarfgen_refuse(gen, place, "it has no states");
    if (!coroutine->has_key)
        return dwarfgen_refuse(gen, place, "it needs a resume function or a key");
    if (!check_states_differ(checker, frame) ||
        !check_conflicts(gen, frame, &checker->outer, NULL) || !check_links(gen, frame))
        return false;
    for (const struct state *state = coroutine->states.first; state; state = state->next)
        if (!check_conflicts(gen, state->fields, &checker->inner, &checker->outer) ||
            !check_links(gen, state->fields))
            return false;
    return true;
}

static bool check_type(struct checker *checker, const struct ascope_dwarfgen_type *type)
{
    struct ascope_dwarfgen *gen = checker->gen;
    switch (type->kind) {
    case TYPE_FRAME:
        return check_frame(checker, type);
    case TYPE_STRUCT:
        return check_conflicts(gen, type, &checker->outer, NULL) && check_links(gen, type) &&
               check_shape(gen, type);
    case TYPE_ENUM:
        return check_conflicts(gen, type, &checker->outer, NULL);
    default:
        return true;
    }
}

/// The next type that `owner` holds by value, or NULL. A frame holds its states.
static struct ascope_dwarfgen_type *next_part(struct ascope_dwarfgen_type *owner)
{
    const struct member *field = owner->search.next_field;
    const struct state *state = owner->search.next_state;
    if (field) {
        owner->search.next_field = field->next;
        return field->type->stored;
    }
    if (state)
        owner->search.next_state = state->next;
    return state ? state->fields : NULL;
}

/// A search in depth, with its stack in the types: frames can be embedded thousands deep.
static bool check_nothing_holds_itself(struct ascope_dwarfgen *gen)
{
    for (struct ascope_dwarfgen_type *type = gen->types.first; type; type = type->next) {
        bool has_fields = type->kind != TYPE_ENUM && type->kind != TYPE_FUNCTION;
        type->search = (struct search){
            .next_field = has_fields ? type->members.first : NULL,
            .next_state = type->kind == TYPE_FRAME ? type->coroutine->states.first : NULL,
        };
    }
    for (struct ascope_dwarfgen_type *root = gen->types.first; root; root = root->next) {
        root->search.container = NULL;
        for (struct ascope_dwarfgen_type *owner = root; owner;) {
            const struct member *field = owner->search.next_field;
            struct ascope_dwarfgen_type *part = next_part(owner);
            owner->search.is_open = part;
            if (!part) {
                owner = owner->search.container;
            } else if (part->search.is_open) {
                return dwarfgen_refuse(gen, place_of(owner, field),
                                       "its type would contain itself: use a pointer");
            } else {
                part->search.container = owner;
                owner = part;
            }
        }
    }
    return true;
}

static int compare_symbols(const struct key *a, const struct key *b)
{
    return strcmp(a->symbol ?: "", b->symbol ?: "");
}

static int compare_keys(const void *left, const void *right)
{
    const struct key *a = *(struct key *const *)left, *b = *(struct key *const *)right;
    return compare_symbols(a, b) ?: (a->address > b->address) - (a->address < b->address);
}

static bool check_keys(struct ascope_dwarfgen *gen)
{
    struct key **keys = dwarfgen_allocate(gen, gen->keys.count * sizeof *keys);
    if (!keys)
        return false;
    size_t count = 0;
    for (struct key *key = gen->keys.first; key; key = key->next)
        keys[count++] = key;
    qsort(keys, count, sizeof *keys, compare_keys);
    gen->sorted_keys = keys;

    uint32_t symbol_count = 0;
    for (size_t index = 0; index < count; index++) {
        struct key *key = keys[index];
        if (index && !compare_keys(&keys[index - 1], &keys[index]))
            return dwarfgen_refuse(gen, (struct place){key->frame, NULL, key->origin},
                                   "%s stands for the coroutine \"%s\" already: a resume function "
                                   "or a key must identify one frame type",
                                   key->symbol ?: "the address",
                                   keys[index - 1]->frame->coroutine->name);
        if (key->symbol && (!index || compare_symbols(keys[index - 1], key)))
            symbol_count++;
        key->symbol_number = symbol_count;
    }
    return true;
}

const struct ascope_dwarfgen_error *ascope_dwarfgen_check(struct ascope_dwarfgen *gen)
{
    if (has_failed(gen))
        return ascope_dwarfgen_first_error(gen);

    struct checker checker = {.gen = gen};
    const struct ascope_dwarfgen_type *type = gen->types.first;
    while (type && check_type(&checker, type))
        type = type->next;
    free(checker.outer.by_position.items);
    free(checker.outer.by_name.items);
    free(checker.inner.by_position.items);
    free(checker.inner.by_name.items);

    if (!gen->error && check_nothing_holds_itself(gen))
        check_keys(gen);
    return gen->error;
}
