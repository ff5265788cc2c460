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

/// In source order each await can be reached from an earlier one, or from the start. Where blocks
/// were moved before the states were numbered, some cannot.
static bool follows_earlier_state(struct coroutine *coroutine, const struct suspension *suspension)
{
    const struct flow *flow = coroutine->resume.flow;
    VECTOR_EACH (store, &suspension->stores)
        if (store->body != &coroutine->resume ||
            flow->blocks.items[store->lead_in.blocks[store->lead_in.count - 1]].is_handler)
            return true;
    const struct cpp_compiler *compiler = coroutine->compiler;
    for (uint32_t number = compiler->first_state; number < suspension->number;
         number += compiler->state_step) {
        const struct suspension *earlier = coroutine_suspension(coroutine, number);
        if (earlier && flow_search(flow, earlier->resume_start, look_for_store, suspension))
            return true;
    }
    return !suspension->stores.count;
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

bool coroutine_source_denies(struct coroutine *coroutine, uint32_t line)
{
    AUTO_VECTOR line_list lines = {0};
    AUTO_VECTOR suspension_list awaits = {0};
    bool denies = list_source_awaits(coroutine, &lines) && list_awaits(coroutine, &awaits) &&
                  lines.count >= awaits.count;
    VECTOR_EACH (own, &lines)
        denies &= *own != line;
    return denies;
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
        size_t claims = line ? count_claims(&awaits, line) : 0, in_source = 0;
        if (claims < 2)
            continue;
        // With fewer awaits than states, some are hidden in macros.
        if (!lines.count && (!list_source_awaits(coroutine, &lines) || lines.count < awaits.count))
            return;
        VECTOR_EACH (own, &lines)
            in_source += *own == line;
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

void coroutine_order_by_source(struct coroutine *coroutine)
{
    AUTO_VECTOR line_list lines = {0};
    AUTO_VECTOR suspension_list awaits = {0};
    if (!list_source_awaits(coroutine, &lines) || lines.may_be_reordered ||
        !arena_check(coroutine_arena(coroutine), list_awaits(coroutine, &awaits)))
        return;

    // The known lines must bear the order out. `places` gives each one's await in the source.
    AUTO_FREE size_t *places = calloc(awaits.count + 1, sizeof *places);
    if (!arena_check(coroutine_arena(coroutine), places))
        return;
    for (size_t i = 0, place = 0; i < awaits.count; i++) {
        uint32_t line = awaits.items[i]->chosen.position.line;
        if (line ? place && line < lines.items[place - 1]
                 : !follows_earlier_state(coroutine, awaits.items[i]))
            return;
        while (line && place < lines.count && lines.items[place] < line)
            place++;
        places[i] = line && place < lines.count && lines.items[place] == line ? place++ : SIZE_MAX;
    }
    places[awaits.count] = lines.count;

    for (size_t first = 0, end; first < awaits.count; first = end + 1) {
        for (end = first; end < awaits.count && !awaits.items[end]->chosen.position.line;)
            end++;
        size_t place = first ? places[first - 1] + 1 : 0;
        if ((first && !place) || places[end] == SIZE_MAX || places[end] - place != end - first)
            continue;
        for (size_t i = first; i < end; i++)
            if (awaits.items[i]->stores.count || awaits.items[i]->resume_start != NO_INSTRUCTION)
                give_line(coroutine, awaits.items[i], lines.items[place + (i - first)]);
    }
}
