#include "tracing/probe_plan.h"

#include "dialects/opaque.h"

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

static bool find_step(enum rule_kind kind, uint16_t *step)
{
    static const struct {
        enum rule_kind kind;
        enum ascope_layout_step step;
    } steps[] = {
        {RULE_FRAME, ASCOPE_STEP_FRAME}, {RULE_POINTER, ASCOPE_STEP_POINTER},
        {RULE_KEYED, ASCOPE_STEP_KEYED}, {RULE_KEYED_POINTER, ASCOPE_STEP_KEYED_POINTER},
        {RULE_ARRAY, ASCOPE_STEP_ARRAY}, {RULE_SLICE, ASCOPE_STEP_SLICE},
    };
    for (size_t i = 0; i < COUNT_OF(steps); i++) {
        *step = steps[i].step;
        if (steps[i].kind == kind)
            return true;
    }
    return false;
}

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
            .other_size = link->other_size,
            .type = link->kind == RULE_FRAME ? index_of_type(plan, link->type) : 0,
            .offset = link->offset,
            .other = link->other,
            .count = link->kind == RULE_ARRAY ? link->count : 1,
            .stride = link->stride,
        };
        if (!find_step(link->kind, &rule.step) ||
            (link->inner && !compile_shape(plan, link->inner, &rule.inner)))
            return false;
        plan->rules.items[next++] = rule;
    }
    return true;
}

static bool compile_states(struct probe_plan *plan, uint64_t index)
{
    struct frame_type *type = plan->frame_types.items[index];
    if (!type->layout || type_is_opaque(type))
        return false;
    VECTOR_EACH (variant, type_variants(type->layout)) {
        uint32_t number = type->state_size ? low_bits(variant->value, 8 * type->state_size) : 0;
        const struct frame_state *state =
            catalog_state(&plan->walker->catalog, type, number, false);
        struct ascope_layout_state compiled = {index << 32 | number};
        if (state && state->kind == ASCOPE_SITE_DONE)
            continue;
        if (!state || state->parent.count ||
            !compile_shape(plan, &state->children, &compiled.children) ||
            !probe_plan_check(plan, vector_push(&plan->states, compiled)))
            return false;
    }
    return true;
}

bool probe_plan_add_keyed_layouts(struct probe_plan *plan)
{
    struct catalog *catalog = &plan->walker->catalog;
    catalog_find_all_keys(catalog);
    for (size_t i = 0; i < catalog->keyed_types.capacity; i++) {
        struct word_map_entry key = catalog->keyed_types.entries[i];
        if (key.value)
            probe_plan_check(
                plan, vector_push(&plan->keys,
                                  {key.key, index_of_type(plan, (void *)(uintptr_t)key.value)}));
    }
    // Compiling one type's states may add other types.
    for (size_t i = 0; i < plan->frame_types.count; i++)
        if (i == ASCOPE_TREE_ROOT || !compile_states(plan, i))
            return false;
    return plan->keys.count;
}

/// The words of the promise that a parent sets. A generator goes on pointing at its last consumer.
static uint32_t parent_words(struct probe_plan *plan, struct frame_type *type)
{
    const struct frame_state *state = catalog_state(&plan->walker->catalog, type, 0, false);
    uint32_t words = 0;
    for (uint32_t i = 0; state && !type->can_yield && i < state->slot_count; i++) {
        struct frame_slot slot = state->slots[i];
        // The likeliest link looks self-set where a parent has inlined the making of the frame.
        if (slot.roles & SLOT_UPWARD && (!i || !(slot.roles & SLOT_SELF_SET)) &&
            slot.offset % WORD_SIZE == 0 && slot.offset / WORD_SIZE < 8 * sizeof words)
            words |= 1U << slot.offset / WORD_SIZE;
    }
    return words;
}

void probe_plan_add_resumed_type(struct probe_plan *plan, struct frame_type *type)
{
    uint32_t index = index_of_type(plan, type);
    if (index < plan->types.count &&
        probe_plan_check(
            plan, vector_push(&plan->keys, {type->resume.start, index}) &&
                      word_map_set(&plan->resumed_types, type->resume.start, (uintptr_t)type)))
        plan->types.items[index].parent_words = parent_words(plan, type);
}
