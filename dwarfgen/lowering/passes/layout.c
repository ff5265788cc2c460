#include "passes/layout.h"

#include "front/types.h"
#include "passes/sets.h"

#include <stdlib.h>

struct extent {
    size_t start, end;
};

typedef VECTOR(struct extent) extent_list;

static int compare_starts(const void *left, const void *right)
{
    size_t a = ((const struct extent *)left)->start;
    size_t b = ((const struct extent *)right)->start;
    return (a > b) - (a < b);
}

/// The lowest place that avoids the state, a generator's value and all that is `taken`.
static size_t find_room(struct plan *plan, extent_list taken, size_t size, size_t alignment)
{
    vector_push(&taken, (struct extent){0, plan->state_size});
    if (plan->function->is_generator && plan->result_offset)
        vector_push(&taken,
                    (struct extent){plan->result_offset, plan->result_offset + plan->result_size});
    qsort(taken.items, taken.count, sizeof *taken.items, compare_starts);

    size_t offset = 0;
    VECTOR_EACH (extent, &taken)
        if (offset + MAX(size, 1) > extent->start)
            offset = MAX(offset, roundup(extent->end, alignment));
    plan->size = MAX(plan->size, offset + size);
    plan->alignment = MAX(plan->alignment, alignment);
    return offset;
}

static struct extent extent_of(const struct variable *variable)
{
    return (struct extent){variable->offset, variable->offset + variable->size};
}

/// Small ones go first, so that they do not push a large one that shares with them off its place.
static int compare_sizes(const void *left, const void *right)
{
    const struct variable *a = *(struct variable *const *)left;
    const struct variable *b = *(struct variable *const *)right;
    if (a->size != b->size)
        return a->size < b->size ? -1 : 1;
    return (a->index > b->index) - (a->index < b->index);
}

static void place_variables(struct plan *plan)
{
    variable_list order = {0};
    VECTOR_EACH (variable, &plan->variables)
        if ((*variable)->is_in_frame)
            vector_push(&order, *variable);
    if (order.count)
        qsort(order.items, order.count, sizeof(struct variable *), compare_sizes);

    VECTOR_EACH (item, &order) {
        struct variable *variable = *item;
        extent_list taken = {0};
        SET_EACH (other, plan->conflicts[variable->index], set_words(plan->variables.count))
            if (plan->variables.items[other]->offset)
                vector_push(&taken, extent_of(plan->variables.items[other]));
        variable->offset = find_room(plan, taken, variable->size, variable->alignment);
    }
}

static void place_awaited(struct plan *plan, struct suspension *suspension)
{
    const struct awaitable *awaited = suspension->awaitable;
    size_t alignment;
    if (suspension->kind == SUSPENSION_EMBEDDED) {
        suspension->size = awaited->function->plan->size;
        alignment = awaited->function->plan->alignment;
    } else if (suspension->kind == SUSPENSION_OPERATION) {
        suspension->size = clang_Type_getSizeOf(awaited->operation_type);
        alignment = clang_Type_getAlignOf(awaited->operation_type);
    } else if (suspension->kind == SUSPENSION_HEAP) {
        CXType result = awaited->function->result;
        suspension->size =
            MAX(sizeof(struct ascope_call),
                heap_result_offset(awaited->function) + MAX(0, clang_Type_getSizeOf(result)));
        alignment = MAX(POINTER_SIZE, clang_Type_getAlignOf(result));
    } else {
        return;
    }
    extent_list taken = {0};
    VECTOR_EACH (variable, &suspension->kept)
        vector_push(&taken, extent_of(*variable));
    suspension->offset = find_room(plan, taken, suspension->size, alignment);
}

const char *member_name(const struct variable *variable)
{
    return format("%s_%zu", variable->name, variable->index);
}

const char *member_type(const struct variable *variable)
{
    // A variable may be saved before it has a value, and UBSan objects to reading such a _Bool.
    if (variable->storage == STORAGE_RESIDENT || variable->is_deduced ||
        type_kind(variable->type) == CXType_Bool)
        return NULL;
    return variable->is_decayed ? "void *" : scalar_stand_in(variable->type);
}

void lay_out_frame(struct plan *plan)
{
    size_t last_state = done_state(plan);
    plan->state_size = last_state <= UINT8_MAX ? 1 : last_state <= UINT16_MAX ? 2 : 4;
    plan->size = plan->alignment = plan->state_size;

    CXType result = plan->function->result;
    if (!is_void(result)) {
        plan->result_size = clang_Type_getSizeOf(result);
        plan->result_offset =
            find_room(plan, (extent_list){0}, plan->result_size, clang_Type_getAlignOf(result));
    }
    place_variables(plan);
    VECTOR_EACH (suspension, &plan->suspensions)
        place_awaited(plan, *suspension);
    plan->size = roundup(plan->size, plan->alignment);
}
