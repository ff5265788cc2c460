/// Clang gives code that several awaits share no line. Each still has a way of its own to it, if
/// only to put its number in a register, and the end of that way may have the await's line.
#include "dialects/cpp/statements.h"

static bool is_same_place(struct position a, struct position b)
{
    return a.line == b.line && a.column == b.column;
}

/// Whether an instruction is the one that spells out the number that a store stores.
static bool gives_number(const struct state_store *store, uint32_t index)
{
    struct machine machine = *store->before;
    return flow_step(store->body->flow, &machine, store->instruction).stored[0].origin == index;
}

/// Ways that were joined before instructions were chosen keep the awaits' own jumps. Where a store
/// could have had its number in it, no others have it in a register. Ways that were joined later
/// get jumps with the position of the first instruction that they lost, which must be the store.
static bool replaces_own_code(const struct state_store *store)
{
    const struct flow *flow = store->body->flow;
    return module_instruction_set(flow->module)->stores_literals ||
           (store->lead_in.count == 2 &&
            flow->blocks.items[store->lead_in.blocks[0]].first == store->instruction);
}

/// Jumps that follow equal instructions can all be given the position of one, so only one that
/// follows the state's own number counts.
static struct clue find_jump(const struct state_store *store)
{
    const struct body *body = store->body;
    const struct flow *flow = body->flow;
    uint32_t jump = store_last_own(store);
    if (flow->instructions.items[jump].operation != OP_JUMP || !gives_number(store, jump - 1))
        return (struct clue){0};
    struct clue clue = body_locate(body, CLUE_JOIN, jump);
    // An instruction with no position of its own has that of the one before.
    bool is_own = clue.call == ASCOPE_NONE && clue.position.column &&
                  !is_same_place(clue.position, body_locate(body, CLUE_JOIN, jump - 1).position);
    return is_own && replaces_own_code(store) && !body_branches_at(body, clue.position.line)
               ? clue
               : (struct clue){0};
}

/// The ways may join between the call of await_ready() and the test of its result.
static struct clue find_untested_ready(const struct state_store *store)
{
    const struct flow *flow = store->body->flow;
    const struct lead_in *lead_in = &store->lead_in;
    const struct block *own = &flow->blocks.items[lead_in->blocks[lead_in->count - 1]];
    const struct block *test = &flow->blocks.items[lead_in->blocks[1]];
    if (lead_in->count != 3 || own->successors.count != 1 || test->successors.count != 2)
        return (struct clue){0};
    for (uint32_t i = test->first; i < test->end; i++)
        if (flow_is_call(flow, i))
            return (struct clue){0};
    for (uint32_t i = own->end; i-- > own->first;) {
        if (!flow_is_call(flow, i))
            continue;
        struct clue clue = body_locate(store->body, CLUE_JOIN, i);
        return clue_calls(&clue, "await_ready") ? clue : (struct clue){0};
    }
    return (struct clue){0};
}

void suspension_add_join_clue(struct coroutine *coroutine, struct suspension *suspension)
{
    struct clue agreed = {0};
    VECTOR_EACH (store, &suspension->stores) {
        if (!store->body->debug || store->lead_in.count < 2 || !store_has_own_way(store))
            return;
        struct clue clue = find_untested_ready(store);
        if (!clue.position.line)
            clue = find_jump(store);
        if (!clue.position.line || (agreed.body && agreed.position.line != clue.position.line))
            return;
        agreed = clue;
    }
    if (agreed.body)
        suspension_add_clue(coroutine, suspension, agreed);
}
