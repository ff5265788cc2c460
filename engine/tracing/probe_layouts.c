#include "tracing/probe_plan.h"

#include "dialects/opaque.h"
#include "runtimes/task_headers.h"

enum { MOST_AT_FIRST = 256 }; // types that are analysed before the kernel asks for them

static uint32_t index_of_type(struct probe_plan *plan, struct frame_type *type)
{
    uint64_t known = word_map_get(&plan->type_index, (uintptr_t)type);
    if (known)
        return known - 1;
    catalog_describe(&plan->walker->catalog, type);
    bool fits = vector_push(&plan->types, {type->state_offset, type->state_size,
                                           .is_library = type->is_library}) &&
                vector_push(&plan->frame_types, type) &&
                word_map_set(&plan->type_index, (uintptr_t)type, plan->types.count);
    return probe_plan_check(plan, fits) ? plan->types.count - 1 : 0;
}

static void add_key(struct probe_plan *plan, uint64_t key, struct frame_type *type, uint32_t index)
{
    probe_plan_check(plan, vector_push(&plan->keys, {key, index}) &&
                               word_map_set(&plan->types_by_key, key, (uintptr_t)type));
}

/// A deadline would make a tree of its own for every wait, so it is not read.
static const uint8_t steps[] = {
    [RULE_FRAME] = ASCOPE_STEP_FRAME, [RULE_POINTER] = ASCOPE_STEP_POINTER,
    [RULE_KEYED] = ASCOPE_STEP_KEYED, [RULE_KEYED_POINTER] = ASCOPE_STEP_KEYED_POINTER,
    [RULE_ARRAY] = ASCOPE_STEP_ARRAY, [RULE_SLICE] = ASCOPE_STEP_SLICE,
    [RULE_LIST] = ASCOPE_STEP_LIST,   [RULE_IF] = ASCOPE_STEP_IF,
    [RULE_KEEP] = ASCOPE_STEP_KEEP,   [RULE_KEEP_TIME] = ASCOPE_STEP_KEEP,
    [RULE_KEPT] = ASCOPE_STEP_KEPT,   [RULE_WAIT] = ASCOPE_STEP_WAIT,
};

/// What is held but not awaited takes no time, and is left out.
static bool compile_shape(struct probe_plan *plan, const struct link_shape *shape,
                          struct ascope_layout_shape *result)
{
    uint64_t known = word_map_get(&plan->shapes, (uintptr_t)shape);
    uint32_t next = known ? known - 1 : plan->rules.count;
    *result = (struct ascope_layout_shape){next, next};
    for (size_t i = 0; i < shape->count; i++)
        result->end += !shape->items[i].is_owned;
    if (known)
        return true;
    if (!probe_plan_check(plan, vector_reserve(&plan->rules, result->end) &&
                                    word_map_set(&plan->shapes, (uintptr_t)shape, next + 1UL)))
        return false;
    plan->rules.count = result->end;
    for (size_t i = 0; i < shape->count; i++) {
        const struct link_rule *link = &shape->items[i];
        if (link->is_owned)
            continue;
        struct ascope_layout_rule rule = {
            .step = steps[link->kind],
            .other_size = link->kind == RULE_KEEP_TIME ? 0 : link->other_size,
            .is_negated = link->test.is_negated,
            .type = link->kind == RULE_FRAME ? index_of_type(plan, link->type) : 0,
            .offset = link->offset,
            .other = link->other,
            .count = link->kind == RULE_ARRAY ? link->count : 1,
            .stride = link->stride,
            .low = link->test.low,
            .mask = link->test.mask,
            .span = link->test.span,
        };
        // Only a reading, which the engine walks again, can make sense of waits and plain types.
        if ((plan->plan.has_hooks && link->kind >= RULE_KEEP) ||
            (link->inner && !compile_shape(plan, link->inner, &rule.inner)))
            return false;
        plan->rules.items[next++] = rule;
    }
    return true;
}

static bool compile_state(struct probe_plan *plan, uint64_t index, uint32_t number)
{
    const struct frame_state *state =
        catalog_state(&plan->walker->catalog, plan->frame_types.items[index], number, false);
    struct ascope_layout_state compiled = {index << 32 | number};
    return state &&
           (state->kind == ASCOPE_SITE_DONE ||
            (!state->parent.count && compile_shape(plan, &state->children, &compiled.children) &&
             probe_plan_check(plan, vector_push(&plan->states, compiled))));
}

static bool compile_states(struct probe_plan *plan, uint64_t index)
{
    const struct frame_type *type = plan->frame_types.items[index];
    if (word_map_get(&plan->compiled, index))
        return true;
    if (index >= ASCOPE_NO_CALLER || !type->is_keyed || (type->state_size && !type->layout) ||
        !probe_plan_check(plan, word_map_set(&plan->compiled, index, true)))
        return false;
    bool is_whole = type->state_size || compile_state(plan, index, 0);
    if (type->state_size)
        VECTOR_EACH (variant, type_variants(type->layout))
            is_whole &= compile_state(plan, index, low_bits(variant->value, 8 * type->state_size));
    return is_whole &&
           probe_plan_check(plan, vector_push(&plan->states, {index << 32 | ASCOPE_LAST_STATE}));
}

bool probe_plan_add_keyed_layouts(struct probe_plan *plan)
{
    struct catalog *catalog = &plan->walker->catalog;
    catalog_find_all_keys(catalog);
    for (size_t i = 0; i < catalog->keyed_types.capacity; i++) {
        struct word_map_entry key = catalog->keyed_types.entries[i];
        struct frame_type *type = (void *)(uintptr_t)key.value;
        if (type)
            add_key(plan, key.key, type, index_of_type(plan, type));
    }
    bool is_whole = plan->keys.count;
    // Compiling one type's states may add other types.
    for (size_t i = 0; i < plan->frame_types.count; i++) {
        const struct frame_type *type = plan->frame_types.items[i];
        is_whole &=
            compile_states(plan, i) && type->layout && !type_is_opaque(type) && !type->is_plain;
    }
    return is_whole;
}

/// Compiles the types from `first` on, with those that they lead to. All that a large program's
/// tasks could await would take seconds, and the kernel asks for what it comes to need.
static void compile_onwards(struct probe_plan *plan, size_t first, size_t most)
{
    for (size_t i = first; i < MIN(plan->frame_types.count, first + most); i++)
        compile_states(plan, i);
}

static void add_kind(struct probe_plan *plan, const struct task_kind *kind)
{
    uint32_t index = kind->root ? index_of_type(plan, kind->root) : ASCOPE_NONE;
    if (index >= plan->types.count)
        return;
    struct ascope_layout_type *type = &plan->types.items[index];
    type->flags_offset = kind->state_offset;
    type->busy_flags = kind->runtime->busy_bits;
    type->ready_flags = kind->runtime->ready_bits;
    add_key(plan, kind->vtable, kind->root, index);
}

void probe_plan_add_polled_layouts(struct probe_plan *plan)
{
    const struct word_map *kinds = &plan->walker->catalog.task_kinds;
    size_t first = plan->frame_types.count;
    for (size_t i = 0; i < kinds->capacity; i++)
        if (kinds->entries[i].value)
            add_kind(plan, (void *)(uintptr_t)kinds->entries[i].value);
    compile_onwards(plan, first, MOST_AT_FIRST);
}

/// Notes the words of the promise that a parent sets. A generator goes on pointing at its last
/// consumer.
static void add_resumed_type(struct probe_plan *plan, struct frame_type *type)
{
    uint32_t index = index_of_type(plan, type);
    const struct frame_state *state = catalog_state(&plan->walker->catalog, type, 0, false);
    if (!state || index >= MIN(plan->types.count, ASCOPE_NO_CALLER))
        return;
    add_key(plan, type->resume.start, type, index);
    struct ascope_layout_type *layout = &plan->types.items[index];
    for (uint32_t i = 0; !type->can_yield && i < state->slot_count; i++) {
        struct frame_slot slot = state->slots[i];
        // The likeliest link looks self-set where a parent has inlined the making of the frame.
        if (!(slot.roles & SLOT_UPWARD) || (i && slot.roles & SLOT_SELF_SET) ||
            (type->has_named_parent && !(slot.roles & SLOT_PARENT)) || slot.offset % WORD_SIZE ||
            slot.offset / WORD_SIZE >= 8 * sizeof layout->parent_words)
            continue;
        layout->parent_words |= 1U << slot.offset / WORD_SIZE;
        layout->promise_words |= slot.roles & SLOT_HANDLE ? 0 : 1U << slot.offset / WORD_SIZE;
    }
}

bool probe_plan_add_resumed_layouts(struct probe_plan *plan, bool takes_all)
{
    const struct catalog *catalog = &plan->walker->catalog;
    // Samples have no async callers from when the kernel asks for a type until it gets it.
    takes_all |= catalog->signatures.count <= MOST_AT_FIRST;
    for (size_t i = 0; i < catalog->types.count; i++) {
        struct frame_type *type = catalog->types.items[i];
        if (type->is_keyed)
            continue;
        if (takes_all || type->is_described)
            add_resumed_type(plan, type);
        else
            add_key(plan, type->resume.start, type, ASCOPE_TYPE_TO_COME);
    }
    return catalog->signatures.count;
}

void probe_plan_supply(struct probe_plan *plan, uint64_t wanted)
{
    enum { MOST_AT_ONCE = 32 };
    struct catalog *catalog = &plan->walker->catalog;
    size_t first = plan->frame_types.count;
    struct frame_type *type = word_map_get_pointer(&plan->types_by_key, wanted);
    struct task_kind *kind = word_map_get_pointer(&catalog->task_kinds, wanted);
    if (wanted - ASCOPE_WANTS_STATES < first) {
        compile_states(plan, wanted - ASCOPE_WANTS_STATES);
    } else if (kind) {
        task_kind_describe(catalog, kind);
        add_kind(plan, kind);
    } else if (type && !type->is_keyed) {
        add_resumed_type(plan, type);
    } else if (program_module_at(&plan->walker->program, wanted) &&
               (type = catalog_keyed_type(catalog, wanted))) {
        add_key(plan, wanted, type, index_of_type(plan, type));
    }
    compile_onwards(plan, first, MOST_AT_ONCE);
}

static bool leads_to(const struct probe_plan *plan, const struct found_frame *frame,
                     uint64_t parent)
{
    const struct frame_state *state = frame->state;
    uint64_t known = word_map_get(&plan->type_index, (uintptr_t)state->type);
    for (uint32_t i = 0; known && i < state->slot_count; i++) {
        const struct ascope_layout_type *layout = &plan->types.items[known - 1];
        uint32_t words = frame->words[i] == parent                           ? layout->parent_words
                         : frame->words[i] == parent + ASCOPE_PROMISE_OFFSET ? layout->promise_words
                                                                             : 0;
        uint32_t word = state->slots[i].offset / WORD_SIZE;
        if (word < 8 * sizeof words && words >> word & 1)
            return true;
    }
    return false;
}

bool probe_plan_ascends_rightly(const struct probe_plan *plan)
{
    const struct walker *walker = plan->walker;
    CLEANUP(word_map_deinit) struct word_map awaiting = {0};
    VECTOR_EACH (frame, &walker->table.frames) {
        const struct found_frame *parent = walker_parent(walker, frame);
        if (frame->state->type->is_keyed || !parent || !frame_is_active(frame) ||
            frame->link == LINK_OWNED || frame->is_running || parent->is_running)
            continue;
        if (!leads_to(plan, frame, parent->address) || word_map_get(&awaiting, frame->parent) ||
            !word_map_set(&awaiting, frame->parent, true))
            return false;
    }
    return true;
}
