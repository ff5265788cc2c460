/// Which states a coroutine can go to from each one. Merged awaits share their store, and a number
/// may be made ready even before the dispatch, so each path is run with its own values.
#include "dialects/cpp/coroutine.h"

enum { MOST_VISITS = 16 }; // of one block

struct path {
    struct machine machine;
    uint32_t index;
};

static bool add_next(struct suspension *suspension, struct value number)
{
    if (number.kind != VALUE_NUMBER) {
        suspension->has_unknown_next = true;
        return true;
    }
    return suspension_leads_to(suspension, number.number) ||
           vector_push(&suspension->next, number.number);
}

/// Runs to the end of a block. Returns false if the path ends in it.
static bool run_block(struct coroutine *coroutine, struct suspension *suspension, struct path *path)
{
    struct flow *flow = coroutine->resume.flow;
    const struct frame_type *type = &coroutine->type;
    for (uint32_t end = flow_block_of(flow, path->index)->end; path->index < end; path->index++) {
        flow_step(flow, &path->machine, path->index);
        if (flow_stores_to(flow, path->index, 0))
            return false;
        if (type->state_size && flow_stores_to(flow, path->index, type->state_offset)) {
            struct value number =
                machine_peek(&path->machine, &flow->context, value_in_frame(type->state_offset),
                             type->state_size);
            arena_check(coroutine_arena(coroutine), add_next(suspension, number));
            return false;
        }
    }
    return true;
}

void suspension_find_next(struct coroutine *coroutine, struct suspension *suspension)
{
    struct flow *flow = coroutine->resume.flow;
    struct path path;
    path.index =
        flow_dispatch(flow, coroutine_state_field(coroutine), suspension->number, &path.machine);
    AUTO_VECTOR VECTOR(struct path) pending = {0};
    AUTO_FREE uint8_t *visits = calloc(flow->blocks.count, sizeof *visits);
    bool fits = visits && (path.index == NO_INSTRUCTION || vector_push(&pending, path));
    while (fits && pending.count) {
        path = pending.items[--pending.count];
        const struct block *block = flow_block_of(flow, path.index);
        if (!run_block(coroutine, suspension, &path))
            continue;
        VECTOR_EACH (next, &block->successors) {
            path.index = flow->blocks.items[*next].first;
            if (visits[*next] < MOST_VISITS) {
                visits[*next]++;
                fits &= vector_push(&pending, path);
            }
        }
    }
    arena_check(coroutine_arena(coroutine), fits);
}

bool suspension_leads_to(const struct suspension *suspension, uint32_t number)
{
    VECTOR_EACH (next, &suspension->next)
        if (*next == number)
            return true;
    return false;
}
