/// Which words of a frame the walker needs, in order to link it to others.
#include "base/error.h"
#include "base/text.h"
#include "debuginfo/names.h"
#include "dialects/cpp/coroutine.h"
#include "profiles/profiles.h"

enum {
    MOST_UPWARD = 12,
    MOST_AWAITED = 6,
    MOST_HELD = 5,
    UNTYPED_WORDS = 4, // looked at where a promise's or an awaiter's type is not known
    GUESSED_PROMISE_END = FRAME_HEADER_SIZE + UNTYPED_WORDS * WORD_SIZE,
    LARGEST_STORAGE = 32,
    DEEPEST_MEMBER = 32,
};

/// Likelier links first. Integers count because atomic state words often hold a handle.
enum rank { RANK_HANDLE, RANK_POINTER, RANK_INTEGER, RANK_SIGNED, RANK_COUNT };

struct slot_list {
    struct frame_slot *items;
    uint32_t count;
    uint32_t limit;
};

static void add_slot(struct slot_list *list, struct frame_slot slot)
{
    VECTOR_EACH (other, list) {
        if (other->offset == slot.offset &&
            (other->roles & SLOT_UPWARD) == (slot.roles & SLOT_UPWARD) &&
            (other->addend == slot.addend || slot.roles & SLOT_HELD))
            return;
    }
    if (list->count < MIN(list->limit, MAX_SLOTS) && slot.offset % WORD_SIZE == 0)
        list->items[list->count++] = slot;
}

static void add_ranked(struct slot_list *list, const struct type *type, uint64_t offset,
                       uint8_t roles, enum rank rank, int depth)
{
    if (type->size < WORD_SIZE || depth > DEEPEST_MEMBER || list->count >= list->limit ||
        text_equals(type->name, "exception_ptr"))
        return;
    if (name_matches(type->name, "coroutine_handle")) {
        if (rank == RANK_HANDLE)
            add_slot(list, (struct frame_slot){offset, 0, roles});
    } else if (type->kind == TYPE_POINTER || type->kind == TYPE_REFERENCE) {
        const struct type *target = type_target(type);
        if (rank == RANK_POINTER && (target->kind == TYPE_UNKNOWN || target->kind >= TYPE_POINTER))
            add_slot(list, (struct frame_slot){offset, 0, roles & ~SLOT_HANDLE,
                                               MIN(target->size, UINT16_MAX)});
    } else if (type->kind == TYPE_INTEGER) {
        if (rank == (type->is_signed ? RANK_SIGNED : RANK_INTEGER))
            add_slot(list, (struct frame_slot){offset, 0, roles & ~SLOT_HANDLE});
    } else if (type->kind == TYPE_ARRAY && type->target->size >= WORD_SIZE) {
        for (uint64_t at = 0; at < MIN(type->size, LARGEST_STORAGE); at += type->target->size)
            add_ranked(list, type->target, offset + at, roles & ~SLOT_HANDLE, rank, depth + 1);
    } else if (type->kind == TYPE_ARRAY) {
        // Variants and type-erased handlers keep their contents in raw bytes.
        bool is_storage =
            type->target->size == 1 && !type->target->is_text && type->size <= LARGEST_STORAGE;
        for (uint64_t at = 0; is_storage && rank == RANK_INTEGER && at + WORD_SIZE <= type->size;
             at += WORD_SIZE)
            add_slot(list, (struct frame_slot){offset + at, 0, roles & ~SLOT_HANDLE});
    } else if (type->kind == TYPE_STRUCT || type->kind == TYPE_UNION) {
        // A union's handle may not be the member that is in use.
        uint8_t inner = type->kind == TYPE_UNION ? roles & ~SLOT_HANDLE : roles;
        struct member_list members = type_members(type);
        // Last first: bases tend to hold executors and allocators, and there may not be room for
        // all.
        for (size_t i = members.count; i--;)
            if (!text_starts_with(members.items[i].name, "_vptr"))
                add_ranked(list, members.items[i].type, offset + members.items[i].offset, inner,
                           rank, depth + 1);
    }
}

static void add_pointers(struct slot_list *list, const struct type *type, uint64_t offset,
                         uint8_t roles, uint64_t frame_size)
{
    if (type && !type->is_incomplete) {
        for (enum rank rank = 0; rank < RANK_COUNT; rank++)
            add_ranked(list, type, offset, roles, rank, 0);
        return;
    }
    uint64_t end = MIN(offset + (uint64_t)UNTYPED_WORDS * WORD_SIZE, frame_size);
    for (; offset + WORD_SIZE <= end; offset += WORD_SIZE)
        add_slot(list, (struct frame_slot){offset, 0, roles & ~SLOT_HANDLE});
}

static bool stores_pointer(struct flow *flow, uint32_t offset)
{
    for (uint32_t i = 0; flow && i < flow->instructions.count; i++)
        if (flow->uses[i].store == (int32_t)offset && flow->uses[i].store_size == WORD_SIZE &&
            flow_effect(flow, i).stored[0].kind != VALUE_NUMBER)
            return true;
    return false;
}

void coroutine_find_upward_slots(struct coroutine *coroutine)
{
    struct frame_type *type = &coroutine->type;
    const char *name = coroutine->promise_rule ? coroutine->promise_rule->parent : NULL;
    struct slot_list list = {coroutine->upward, 0, MOST_UPWARD};
    struct member parent;
    type->has_named_parent = name && type_find_member(coroutine->promise, name, &parent);
    if (name && !type->has_named_parent && !coroutine->promise->is_incomplete)
        program_warn(
            type->module->program,
            error_format(ASCOPE_BAD_INPUT,
                         "correct the profile's `parent`; frames were linked by shape instead",
                         "%s has no member %s", type_qualified_name(coroutine->promise), name));
    if (type->has_named_parent)
        add_pointers(&list, parent.type, type->promise.start + parent.offset,
                     SLOT_UPWARD | SLOT_PARENT | SLOT_HANDLE, type->extent);
    else
        add_pointers(&list, coroutine->promise, type->promise.start, SLOT_UPWARD | SLOT_HANDLE,
                     type->extent);
    coroutine->upward_count = list.count;
    VECTOR_EACH (slot, &list)
        if (stores_pointer(coroutine->resume.flow, slot->offset) ||
            stores_pointer(coroutine->ramp.flow, slot->offset))
            slot->roles |= SLOT_SELF_SET;
}

static void add_part(struct frame_state *state, struct range part)
{
    for (uint32_t i = 0; i < state->awaiter_part_count; i++) {
        struct range *other = &state->awaiter_parts[i];
        if (part.start <= other->end && other->start <= part.end) {
            *other = (struct range){MIN(part.start, other->start), MAX(part.end, other->end)};
            return;
        }
    }
    if (state->awaiter_part_count < MAX_AWAITER_PARTS)
        state->awaiter_parts[state->awaiter_part_count++] = part;
}

static bool is_stored_with_state(const struct suspension *suspension, uint64_t offset)
{
    VECTOR_EACH (store, &suspension->stores) {
        const struct flow *flow = store->body->flow;
        const struct block *block = &flow->blocks.items[store->lead_in.blocks[0]];
        for (uint32_t i = block->first; i < block->end; i++)
            if (flow_stores_to(flow, i, offset))
                return true;
    }
    return false;
}

/// Without DWARF an awaiter has no size. Other locals follow it, and an empty one has what an
/// earlier awaiter left in its place.
static void add_awaiter_words(const struct coroutine *coroutine,
                              const struct suspension *suspension, struct slot_list *list)
{
    uint64_t start = suspension->awaiter_offset;
    uint64_t end = MIN(start + (uint64_t)UNTYPED_WORDS * WORD_SIZE, coroutine->type.extent);
    for (uint64_t at = start; at + WORD_SIZE <= end; at += WORD_SIZE)
        if (is_stored_with_state(suspension, at) ||
            (at == start && flow_is_live(coroutine->resume.flow, suspension->resume_start,
                                         (struct range){at, at + WORD_SIZE})))
            add_slot(list, (struct frame_slot){at, 0, SLOT_AWAITED});
}

static void add_awaited(const struct coroutine *coroutine, const struct suspension *suspension,
                        struct frame_state *state, struct slot_list *list)
{
    list->limit = list->count + MOST_AWAITED;
    // Without DWARF, a promise's pointer to its neighbour in a list passes for one to a child. But
    // to join a list is to leave one's address in the list's head too.
    bool hands_over_once = suspension->hand_over_count <= suspension->stores.count;
    VECTOR_EACH (slot, &suspension->slots)
        if (coroutine->promise || hands_over_once || slot->offset >= GUESSED_PROMISE_END)
            add_slot(list, *slot);
    if (suspension->awaiter_offset >= 0) {
        uint64_t start = suspension->awaiter_offset;
        const struct type *awaiter = suspension->awaiter_type;
        if (coroutine->promise)
            add_pointers(list, awaiter, start, SLOT_AWAITED, coroutine->type.extent);
        else
            add_awaiter_words(coroutine, suspension, list);
        add_part(state,
                 (struct range){start, start + (awaiter ? MAX(awaiter->size, 1) : WORD_SIZE)});
    }
    VECTOR_EACH (part, &suspension->awaiter_parts)
        add_part(state, *part);
    state->knows_awaited = suspension->knows_awaited || suspension->slots.count;
    if (hands_over_once)
        state->handed_over_at = suspension->handed_over_at;
}

static bool is_in_awaiter(const struct frame_state *state, uint64_t offset)
{
    for (uint32_t i = 0; i < state->awaiter_part_count; i++)
        if (range_contains(state->awaiter_parts[i], offset))
            return true;
    return false;
}

static void add_held(const struct coroutine *coroutine, const struct suspension *suspension,
                     const struct frame_state *state, struct slot_list *list)
{
    const struct flow *flow = coroutine->resume.flow;
    if (suspension->resume_start == NO_INSTRUCTION)
        return;
    CLEANUP(word_map_deinit) struct word_map offsets = {0};
    AUTO_VECTOR VECTOR(uint64_t) sorted = {0};
    for (size_t i = 0; i < flow->instructions.count; i++) {
        const struct frame_use *use = &flow->uses[i];
        int32_t offset = use->load_size >= WORD_SIZE ? use->load : use->escapes[0];
        if (coroutine_is_local(coroutine, offset) && !word_map_get(&offsets, offset))
            arena_check(coroutine_arena(coroutine),
                        word_map_set(&offsets, offset, true) && vector_push(&sorted, offset));
    }
    // Parameters come early in a frame, and they are how a coroutine is told of its group.
    vector_sort(&sorted, keyed_compare);
    list->limit = list->count + MOST_HELD;
    for (size_t i = 0; i < sorted.count && list->count < list->limit; i++) {
        uint64_t offset = sorted.items[i];
        bool is_own_handle = value_is_frame(machine_peek(
            &flow->initial, &flow->context, value_in_frame((int64_t)offset), WORD_SIZE));
        if (offset + WORD_SIZE <= coroutine->type.extent && !is_own_handle &&
            !is_in_awaiter(state, offset) &&
            flow_is_live(flow, suspension->resume_start,
                         (struct range){offset, offset + WORD_SIZE}))
            add_slot(list, (struct frame_slot){offset, 0, SLOT_HELD});
    }
}

/// Without DWARF, what passes for the promise may be an awaiter, and its pointers those of a wait
/// list. A link is set by the parent, and lies before any awaiter.
static bool may_be_link(const struct frame_slot *slot, const struct suspension *suspension)
{
    return !(slot->roles & SLOT_SELF_SET) &&
           !(suspension && slot->offset >= (uint32_t)suspension->awaiter_offset);
}

void coroutine_fill_slots(struct coroutine *coroutine, const struct suspension *suspension,
                          struct frame_state *state)
{
    struct slot_list list = {state->slots, 0, MAX_SLOTS};
    for (size_t i = 0; i < coroutine->upward_count; i++)
        if (coroutine->promise || may_be_link(&coroutine->upward[i], suspension))
            add_slot(&list, coroutine->upward[i]);
    if (suspension) {
        add_awaited(coroutine, suspension, state, &list);
        add_held(coroutine, suspension, state, &list);
    }
    state->slot_count = list.count;
    VECTOR_EACH (slot, &list)
        state->span = MAX(state->span, slot->offset + WORD_SIZE);
}
