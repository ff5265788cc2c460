/// Compilers merge the code of awaits that are alike, and can leave no line on any of it. But they
/// number states in the order of the source. Between two states whose lines are known, if the
/// source has exactly as many awaits as there are states, the nth await is the nth state.
#include "debuginfo/source_files.h"
#include "dialects/cpp/coroutine.h"
#include "dialects/cpp/source_awaits.h"

static void give_line(struct coroutine *coroutine, struct suspension *suspension, uint32_t line)
{
    const struct state_store *store = suspension->stores.items;
    // The code that differs from the other awaits' is what tells which block this one is in.
    const struct body *body = store ? store->body : &coroutine->resume;
    uint32_t instruction = store ? store_last_own(store) : suspension->resume_start;
    suspension->chosen = (struct clue){
        CLUE_SOURCE, body, instruction, ASCOPE_NONE, {coroutine->type.declared.file, line}};
}

static enum search_step look_for_store(const struct flow *flow, uint32_t index, const void *goal)
{
    VECTOR_EACH (store, &((const struct suspension *)goal)->stores) {
        // A store that several states share is told by the block that gives it the number.
        uint32_t block = store->lead_in.blocks[store->lead_in.count - 1];
        if (store->body->flow == flow && flow->uses[index].block == block)
            return SEARCH_FOUND;
    }
    return SEARCH_GO_ON;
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

/// In source order each await can be reached from an earlier one, or from the start. Where blocks
/// were moved before the states were numbered, some cannot.
static bool follows_earlier_state(struct coroutine *coroutine, const struct suspension *suspension)
{
    const struct flow *flow = coroutine->resume.flow;
    VECTOR_EACH (store, &suspension->stores)
        if (store->body != &coroutine->resume)
            return true;
    const struct cpp_compiler *compiler = coroutine->compiler;
    for (uint32_t number = compiler->first_state; number < suspension->number;
         number += compiler->state_step) {
        const struct suspension *earlier = coroutine_suspension(coroutine, number);
        if (earlier && flow_search(flow, earlier->resume_start, look_for_store, suspension))
            return true;
    }
    return !suspension->stores.count || is_stored_by_handler(suspension);
}

/// The states that are awaits, in order. Where the last is not seen to be final, it counts.
static bool list_awaits(struct coroutine *coroutine, suspension_list *awaits)
{
    const struct cpp_compiler *compiler = coroutine->compiler;
    for (uint32_t number =
             compiler->first_state + (coroutine->starts_in_ramp ? 0 : compiler->state_step);
         number <= coroutine->last_state; number += compiler->state_step) {
        struct suspension *suspension = coroutine_suspension(coroutine, number);
        if (!suspension || suspension_is_final(coroutine, suspension))
            break;
        if (!vector_push(awaits, suspension))
            return false;
    }
    return true;
}

static bool list_source_awaits(struct coroutine *coroutine, line_list *lines)
{
    const char *text = function_source(coroutine->debug, coroutine->type.declared);
    return text && arena_check(coroutine_arena(coroutine),
                               source_list_awaits(text, coroutine->type.declared.line, lines));
}

static size_t count_awaits_on(const line_list *lines, uint32_t line)
{
    size_t count = 0;
    VECTOR_EACH (own, lines)
        count += *own == line;
    return count;
}

bool coroutine_source_denies(struct coroutine *coroutine, uint32_t line)
{
    AUTO_VECTOR line_list lines = {0};
    AUTO_VECTOR suspension_list awaits = {0};
    return list_source_awaits(coroutine, &lines) && list_awaits(coroutine, &awaits) &&
           lines.count >= awaits.count && !count_awaits_on(&lines, line);
}

static size_t count_claims(const suspension_list *awaits, uint32_t line)
{
    size_t count = 0;
    VECTOR_EACH (other, awaits)
        count += (*other)->chosen.position.line == line;
    return count;
}

void coroutine_doubt_shared_lines(struct coroutine *coroutine)
{
    AUTO_VECTOR line_list lines = {0};
    AUTO_VECTOR suspension_list awaits = {0};
    if (!arena_check(coroutine_arena(coroutine), list_awaits(coroutine, &awaits)))
        return;
    VECTOR_EACH (suspension, &awaits) {
        uint32_t line = (*suspension)->chosen.position.line;
        size_t claims = line ? count_claims(&awaits, line) : 0;
        if (claims < 2)
            continue;
        // With fewer awaits than states, some are hidden in macros.
        if (!lines.count && (!list_source_awaits(coroutine, &lines) || lines.count < awaits.count))
            return;
        size_t in_source = count_awaits_on(&lines, line);
        VECTOR_EACH (other, &awaits)
            if (in_source && claims > in_source && (*other)->chosen.position.line == line)
                (*other)->chosen = (struct clue){0};
    }
}

void coroutine_snap_to_source(struct coroutine *coroutine, struct suspension *suspension)
{
    // Only a statement that starts further up can have such an operand.
    uint32_t line = suspension->chosen.position.line, start = line;
    VECTOR_EACH (clue, &suspension->clues)
        if ((clue->kind == CLUE_STATEMENT || clue->kind == CLUE_STORE) &&
            clue_is_exclusive(clue, suspension) && coroutine_contains(coroutine, clue->position))
            start = MIN(start, clue->position.line);
    AUTO_VECTOR line_list lines = {0};
    if (start == line || !list_source_awaits(coroutine, &lines))
        return;
    uint32_t keyword = 0;
    VECTOR_EACH (own, &lines)
        keyword = *own >= start && *own <= line ? *own : keyword;
    if (keyword && keyword != line)
        suspension->chosen.position = (struct position){suspension->chosen.position.file, keyword};
}

/// Finds each state's await in the source, or SIZE_MAX where its line does not tell, and ends
/// `places` with the count of awaits. False if the states do not bear the source's order out.
static bool place_states(struct coroutine *coroutine, const suspension_list *awaits,
                         const line_list *lines, size_t *places)
{
    for (size_t i = 0, place = 0; i < awaits->count; i++) {
        uint32_t line = awaits->items[i]->chosen.position.line;
        if (line ? place && line < lines->items[place - 1]
                 : !follows_earlier_state(coroutine, awaits->items[i]))
            return false;
        places[i] = SIZE_MAX;
        if (!line)
            continue;
        while (place < lines->count && lines->items[place] < line)
            place++;
        // Where a line has more awaits than states that claim it, only an exact fit says which.
        if (count_claims(awaits, line) < count_awaits_on(lines, line)) {
            if (lines->count != awaits->count || i < place || lines->items[i] != line)
                continue;
            place = i;
        }
        if (place < lines->count && lines->items[place] == line)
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

/// A store loses its line by being merged with another. If that was no other state's, then this
/// state stands for several awaits.
static bool is_merged_state(const struct suspension *suspension)
{
    VECTOR_EACH (clue, &suspension->clues)
        if (clue->kind == CLUE_STORE && !clue->position.line && clue_is_exclusive(clue, suspension))
            return true;
    return false;
}

/// Whether the optimizer may have changed a run of states, though it fits the source in length.
static bool may_be_rearranged(struct suspension *const *run, size_t count)
{
    // An await that only a handler leads to can be numbered ahead of those in its `try` block.
    for (size_t i = 0; i < count; i++)
        if (is_merged_state(run[i]) || (count > 1 && is_stored_by_handler(run[i])))
            return true;
    return false;
}

void coroutine_order_by_source(struct coroutine *coroutine)
{
    AUTO_VECTOR line_list lines = {0};
    AUTO_VECTOR suspension_list awaits = {0};
    if (!list_source_awaits(coroutine, &lines) || lines.may_be_reordered ||
        !arena_check(coroutine_arena(coroutine), list_awaits(coroutine, &awaits)))
        return;
    AUTO_FREE size_t *places = calloc(awaits.count + 1, sizeof *places);
    if (!arena_check(coroutine_arena(coroutine), places) ||
        !place_states(coroutine, &awaits, &lines, places))
        return;
    // Such an await may have been merged into any state that has no line.
    bool numbers_late = coroutine->compiler->numbers_after_optimizing;
    if (numbers_late && has_await_without_state(&awaits, places))
        return;

    for (size_t first = 0, end; first < awaits.count; first = end + 1) {
        for (end = first; end < awaits.count && !awaits.items[end]->chosen.position.line;)
            end++;
        size_t place = first ? places[first - 1] + 1 : 0;
        if ((first && !place) || places[end] == SIZE_MAX || places[end] - place != end - first ||
            (numbers_late && may_be_rearranged(awaits.items + first, end - first)))
            continue;
        for (size_t i = first; i < end; i++)
            if (awaits.items[i]->stores.count || awaits.items[i]->resume_start != NO_INSTRUCTION)
                give_line(coroutine, awaits.items[i], lines.items[place + (i - first)]);
    }
}
