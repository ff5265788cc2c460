/// Compilers merge the code of awaits that are alike, and can leave no line on any of it. But they
/// number states in the order of the source. Between two states whose lines are known, if the
/// source has exactly as many awaits as there are states, the nth await is the nth state.
///
/// Clang has one exception. It gives the final suspension the last number by swapping it with the
/// last await, and the final suspension may have been anywhere. So each such order is tried against
/// the control flow, and a state gets a line only if all those that fit agree on it.
#include "dialects/cpp/source_lines.h"

enum { MOST_AWAITS = 256 };

static void give_line(struct coroutine *coroutine, struct suspension *suspension, uint32_t line)
{
    const struct state_store *store = suspension->stores.items;
    // The code that differs from the other awaits' is what tells which block this one is in.
    const struct body *body = store ? store->body : &coroutine->resume;
    uint32_t instruction = store ? store_last_own(store) : suspension->resume_start;
    suspension->chosen = (struct clue){
        CLUE_SOURCE, body, instruction, ASCOPE_NONE, {coroutine->type.declared.file, line}};
}

static bool is_stored_by_handler(const struct suspension *suspension)
{
    VECTOR_EACH (store, &suspension->stores) {
        uint32_t block = store->lead_in.blocks[store->lead_in.count - 1];
        if (store->body->flow->blocks.items[block].is_handler)
            return true;
    }
    return false;
}

/// In source order each await can be reached from an earlier one, or from the start.
static bool follows_earlier_state(struct coroutine *coroutine, const suspension_list *awaits,
                                  size_t position)
{
    const struct suspension *suspension = awaits->items[position];
    VECTOR_EACH (store, &suspension->stores)
        if (store->body != &coroutine->resume)
            return true;
    const struct suspension *start =
        coroutine->starts_in_ramp
            ? NULL
            : coroutine_suspension(coroutine, coroutine->compiler->first_state);
    for (size_t i = 0; i <= position; i++) {
        const struct suspension *earlier = i ? awaits->items[i - 1] : start;
        if (earlier &&
            (earlier->has_unknown_next || suspension_leads_to(earlier, suspension->number)))
            return true;
    }
    return !suspension->stores.count || is_stored_by_handler(suspension);
}

/// Finds each state's await in the source, or SIZE_MAX where its line does not tell, and ends
/// `places` with the count of awaits. False if the states do not bear the source's order out.
static bool place_states(struct coroutine *coroutine, const suspension_list *awaits,
                         const await_list *lines, size_t *places)
{
    for (size_t i = 0, place = 0; i < awaits->count; i++) {
        uint32_t line = awaits->items[i]->chosen.position.line;
        if (line ? place && line < lines->items[place - 1].line
                 : !follows_earlier_state(coroutine, awaits, i))
            return false;
        places[i] = SIZE_MAX;
        if (!line)
            continue;
        while (place < lines->count && lines->items[place].line < line)
            place++;
        // Where a line has more awaits than states that claim it, only an exact fit says which.
        if (count_claims(awaits, line) < count_awaits_on(lines, line)) {
            if (lines->count != awaits->count || i < place || lines->items[i].line != line)
                continue;
            place = i;
        }
        if (place < lines->count && lines->items[place].line == line)
            places[i] = place++;
    }
    places[awaits->count] = lines->count;
    return true;
}

/// Whether between some two placed states the source has more awaits than states lack a line.
static bool has_await_without_state(const suspension_list *awaits, const size_t *places)
{
    size_t next_place = 0, lineless = 0;
    for (size_t i = 0; i <= awaits->count; i++) {
        if (places[i] == SIZE_MAX) {
            lineless += !awaits->items[i]->chosen.position.line;
            continue;
        }
        if (places[i] - next_place > lineless)
            return true;
        next_place = places[i] + 1;
        lineless = 0;
    }
    return false;
}

static bool is_lineless_store(const struct clue *clue)
{
    return clue->kind == CLUE_STORE && !clue->position.line;
}

static const struct operand *stored_operand(const struct clue *store)
{
    return &store->body->flow->instructions.items[store->instruction].operands[1];
}

/// Whether a store was other states' too, before it was copied back to each. Such a one takes its
/// number from a register. Where every store does, the copies are known by having the same one.
static bool is_copied_store(const struct coroutine *coroutine, const struct suspension *own,
                            const struct clue *store)
{
    const struct operand *number = stored_operand(store);
    if (number->kind == OPERAND_NUMBER ||
        module_instruction_set(coroutine->type.module)->stores_literals)
        return number->kind != OPERAND_NUMBER;
    VECTOR_EACH (other, &coroutine->suspensions)
        VECTOR_EACH (clue, &(*other)->clues)
            if (*other != own && is_lineless_store(clue) && clue->body == store->body &&
                stored_operand(clue)->base == number->base)
                return true;
    return false;
}

/// A store loses its line by being merged with another. If that was no other state's, then this
/// state stands for several awaits.
static bool is_merged_state(const struct coroutine *coroutine, const struct suspension *suspension)
{
    VECTOR_EACH (clue, &suspension->clues)
        if (is_lineless_store(clue) && clue_is_exclusive(clue, suspension) &&
            !is_copied_store(coroutine, suspension, clue))
            return true;
    return false;
}

/// Whether the optimizer may have changed a run of states, though it fits the source in length.
static bool may_be_rearranged(const struct coroutine *coroutine, struct suspension *const *run,
                              size_t count)
{
    // An await that only a handler leads to can be numbered ahead of those in its `try` block.
    for (size_t i = 0; i < count; i++)
        if (is_merged_state(coroutine, run[i]) || (count > 1 && is_stored_by_handler(run[i])))
            return true;
    return false;
}

/// Whether each state of a run leads to the next one, and to no other.
static bool is_chain(struct suspension *const *run, size_t count)
{
    for (size_t i = 0; i + 1 < count; i++)
        if (run[i]->has_unknown_next || run[i]->next.count != 1 ||
            !suspension_leads_to(run[i], run[i + 1]->number))
            return false;
    return true;
}

/// Which of some awaits is the only one in a loop, or SIZE_MAX.
static size_t find_repeated(const struct source_await *awaits, size_t count)
{
    size_t found = SIZE_MAX;
    for (size_t i = 0; i < count; i++) {
        if (awaits[i].is_in_loop && found != SIZE_MAX)
            return SIZE_MAX;
        found = awaits[i].is_in_loop ? i : found;
    }
    return found;
}

/// Fills in the places of a run of states, which are from `place` up to that of the next state. An
/// unrolled loop has a state for each round.
static void place_run(const struct coroutine *coroutine, struct suspension *const *run,
                      size_t count, const await_list *lines, size_t place, size_t *places)
{
    bool numbers_late = coroutine->compiler->numbers_after_optimizing;
    size_t await_count = places[count] - place;
    if (count < await_count || (numbers_late && may_be_rearranged(coroutine, run, count)))
        return;
    size_t surplus = count - await_count;
    size_t repeated = find_repeated(lines->items + place, await_count);
    if (surplus && (!numbers_late || repeated == SIZE_MAX || !is_chain(run, count)))
        return;
    for (size_t i = 0; i < count; i++)
        places[i] = place + (i <= repeated ? i : i - MIN(surplus, i - repeated));
}

/// Whether only loops lead back, and awaits with nothing between them follow each other.
static bool flow_fits(const suspension_list *awaits, const await_list *lines, const size_t *places)
{
    for (size_t from = 0; from < awaits->count; from++) {
        const struct suspension *state = awaits->items[from];
        if (places[from] == SIZE_MAX)
            continue;
        const struct source_await *own = &lines->items[places[from]];
        for (size_t to = 0; to < from; to++)
            if (places[to] != SIZE_MAX && suspension_leads_to(state, awaits->items[to]->number) &&
                !(own->is_in_loop && lines->items[places[to]].is_in_loop))
                return false;
        const struct suspension *next =
            places[from + 1] == places[from] + 1 && from + 1 < awaits->count
                ? awaits->items[from + 1]
                : NULL;
        if (next && own[1].follows_directly && !state->has_unknown_next &&
            !suspension_leads_to(state, next->number))
            return false;
    }
    return true;
}

/// Places what states it can, if they are in the order of the source. False if they are not.
static bool try_order(struct coroutine *coroutine, const suspension_list *awaits,
                      const await_list *lines, size_t *places)
{
    // An await with no state may have been merged into any state that has no line.
    bool numbers_late = coroutine->compiler->numbers_after_optimizing;
    if (!place_states(coroutine, awaits, lines, places) ||
        (numbers_late && has_await_without_state(awaits, places)))
        return false;
    for (size_t first = 0, end; first < awaits->count; first = end + 1) {
        for (end = first; end < awaits->count && !awaits->items[end]->chosen.position.line;)
            end++;
        size_t place = first ? places[first - 1] + 1 : 0;
        if ((!first || place) && places[end] != SIZE_MAX && places[end] > place)
            place_run(coroutine, awaits->items + first, end - first, lines, place, places + first);
    }
    return !numbers_late || flow_fits(awaits, lines, places);
}

/// `agreed` receives a line, or 0, for each state.
static void compare_orders(struct coroutine *coroutine, const suspension_list *awaits,
                           const await_list *lines, uint32_t *agreed)
{
    size_t last = awaits->count - 1;
    bool may_swap =
        coroutine->compiler->numbers_after_optimizing && coroutine->type.outlives_its_end;
    bool has_fit = false;
    for (size_t swapped = may_swap ? 0 : last; swapped <= last; swapped++) {
        struct suspension *order[MOST_AWAITS];
        size_t position[MOST_AWAITS], places[MOST_AWAITS + 1];
        for (size_t i = 0; i <= last; i++) {
            position[i] = i == swapped ? last : i - (i > swapped);
            order[position[i]] = awaits->items[i];
        }
        if (!try_order(coroutine, &(suspension_list){order, awaits->count}, lines, places))
            continue;
        for (size_t i = 0; i <= last; i++) {
            size_t place = places[position[i]];
            uint32_t line = place == SIZE_MAX ? 0 : lines->items[place].line;
            agreed[i] = !has_fit || agreed[i] == line ? line : 0;
        }
        has_fit = true;
    }
}

void coroutine_order_by_source(struct coroutine *coroutine)
{
    const await_list *lines = coroutine_source_awaits(coroutine);
    AUTO_VECTOR suspension_list awaits = {0};
    if (!lines || lines->may_be_reordered ||
        !arena_check(coroutine_arena(coroutine), coroutine_list_awaits(coroutine, &awaits)) ||
        !awaits.count || awaits.count > MOST_AWAITS)
        return;
    VECTOR_EACH (suspension, &coroutine->suspensions)
        suspension_find_next(coroutine, *suspension);
    uint32_t agreed[MOST_AWAITS] = {0};
    compare_orders(coroutine, &awaits, lines, agreed);
    for (size_t i = 0; i < awaits.count; i++) {
        struct suspension *state = awaits.items[i];
        if (agreed[i] && !state->chosen.position.line &&
            (state->stores.count || state->resume_start != NO_INSTRUCTION))
            give_line(coroutine, state, agreed[i]);
    }
}
