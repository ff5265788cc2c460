#include "dialects/cpp/source_lines.h"

#include "debuginfo/source_files.h"

bool coroutine_list_awaits(struct coroutine *coroutine, suspension_list *awaits)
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

const await_list *coroutine_source_awaits(struct coroutine *coroutine)
{
    await_list *lines = &coroutine->source_awaits;
    if (!coroutine->has_sought_source) {
        struct position declared = coroutine->type.declared;
        const char *text = coroutine->debug ? function_source(coroutine->debug, declared) : NULL;
        coroutine->has_sought_source = true;
        coroutine->has_source = text && arena_check(coroutine_arena(coroutine),
                                                    source_list_awaits(text, declared.line, lines));
    }
    return coroutine->has_source ? lines : NULL;
}

size_t count_awaits_on(const await_list *lines, uint32_t line)
{
    size_t count = 0;
    VECTOR_EACH (own, lines)
        count += own->line == line;
    return count;
}

bool coroutine_source_denies(struct coroutine *coroutine, uint32_t line)
{
    const await_list *lines = coroutine_source_awaits(coroutine);
    AUTO_VECTOR suspension_list awaits = {0};
    return lines && coroutine_list_awaits(coroutine, &awaits) && lines->count >= awaits.count &&
           !count_awaits_on(lines, line);
}

uint32_t coroutine_statement_start(struct coroutine *coroutine, uint32_t line)
{
    const await_list *lines = coroutine_source_awaits(coroutine);
    if (lines)
        VECTOR_EACH (own, lines)
            if (own->line == line)
                return own->statement_line;
    return 0;
}

size_t count_claims(const suspension_list *awaits, uint32_t line)
{
    size_t count = 0;
    VECTOR_EACH (other, awaits)
        count += (*other)->chosen.position.line == line;
    return count;
}

void coroutine_doubt_shared_lines(struct coroutine *coroutine)
{
    AUTO_VECTOR suspension_list awaits = {0};
    if (!arena_check(coroutine_arena(coroutine), coroutine_list_awaits(coroutine, &awaits)))
        return;
    VECTOR_EACH (suspension, &awaits) {
        uint32_t line = (*suspension)->chosen.position.line;
        size_t claims = line ? count_claims(&awaits, line) : 0;
        if (claims < 2)
            continue;
        const await_list *lines = coroutine_source_awaits(coroutine);
        // With fewer awaits than states, some are hidden in macros.
        if (!lines || lines->count < awaits.count)
            return;
        size_t in_source = count_awaits_on(lines, line);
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
    const await_list *lines = start == line ? NULL : coroutine_source_awaits(coroutine);
    if (!lines)
        return;
    uint32_t keyword = 0;
    VECTOR_EACH (own, lines)
        keyword = own->line >= start && own->line <= line ? own->line : keyword;
    if (keyword && keyword != line)
        suspension->chosen.position = (struct position){suspension->chosen.position.file, keyword};
}
