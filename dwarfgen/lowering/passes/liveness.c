#include "passes/liveness.h"

#include "front/diagnostics.h"
#include "front/types.h"
#include "passes/sets.h"

// Above this, copying at each suspension costs more than reaching into the frame.
enum { LARGEST_SAVED = 64 };

/// The facts that flow forwards, each a set as it is on entry to a step.
enum fact { GIVEN_VALUE, ESCAPED, CHANGED, FACT_COUNT };

struct step_facts {
    VECTOR(size_t) successors;
    uint64_t *before[FACT_COUNT];
    uint64_t *live_before;
    bool is_reachable;
};

struct analysis {
    struct plan *plan;
    struct step_facts *steps;
    size_t words;
    uint64_t *scratch;
};

/// NULL unless the token is an evaluated mention of a variable that the plan declares.
static struct variable *variable_used(const struct token *token)
{
    struct variable *variable = token->variable;
    return variable && variable->scope && token->access != ACCESS_NONE ? variable : NULL;
}

/// A call of setjmp or alloca acts as a variable of the whole function, whose address is kept.
static void add_hazards(struct plan *plan)
{
    VECTOR_EACH (step, &plan->steps) {
        VECTOR_EACH (token, &(*step)->uses) {
            struct variable *variable = (*token)->variable;
            if (!variable || !variable->hazard || variable->scope)
                continue;
            variable->scope = plan->steps.items[0]->scope;
            variable->index = plan->variables.count;
            vector_push(&plan->variables, variable);
        }
    }
}

static void find_scopes_and_successors(struct analysis *analysis)
{
    struct plan *plan = analysis->plan;
    VECTOR(struct scope *) scopes = {0};
    for (size_t i = 0; i < plan->steps.count; i++) {
        struct step *step = plan->steps.items[i];
        struct step_facts *facts = &analysis->steps[i];
        if (!step->scope->variables) {
            step->scope->variables = new_set(analysis->words);
            vector_push(&scopes, step->scope);
        }
        if (!step->ends_flow && i + 1 < plan->steps.count)
            vector_push(&facts->successors, i + 1);
        VECTOR_EACH (label, &step->targets)
            vector_push(&facts->successors, (*label)->step);
        for (size_t k = 0; step->may_reach_any_label && k < plan->user_labels.count; k++)
            vector_push(&facts->successors, plan->user_labels.items[k]->step);
        for (enum fact fact = 0; fact < FACT_COUNT; fact++)
            facts->before[fact] = new_set(analysis->words);
        facts->live_before = new_set(analysis->words);
    }
    VECTOR_EACH (variable, &plan->variables)
        set_add((*variable)->scope->variables, (*variable)->index);
    // A scope's opening brace is a step of the scope around it, which therefore comes first.
    VECTOR_EACH (scope, &scopes)
        if ((*scope)->outer)
            set_merge((*scope)->variables, (*scope)->outer->variables, (*scope)->outer->variables,
                      analysis->words);
}

/// Leaves in `scratch` the fact as it is after the step.
static void apply_step(const struct analysis *analysis, size_t index, enum fact fact)
{
    const struct step *step = analysis->plan->steps.items[index];
    size_t size = analysis->words * sizeof(uint64_t);
    memcpy(analysis->scratch, analysis->steps[index].before[fact], size);
    if (fact == CHANGED && step->suspension)
        memset(analysis->scratch, 0, size);
    VECTOR_EACH (token, &step->uses) {
        const struct variable *variable = variable_used(*token);
        if (!variable)
            continue;
        if ((*token)->access >= (fact == ESCAPED ? ACCESS_ESCAPE : ACCESS_WRITE))
            set_add(analysis->scratch, variable->index);
        // Saved copies conflict only with what is kept at the same suspensions, so between those a
        // resident variable may overwrite them.
        if (fact == CHANGED && variable->storage == STORAGE_RESIDENT)
            memset(analysis->scratch, 0xff, size);
    }
}

static void flow_forwards(struct analysis *analysis, enum fact fact)
{
    const struct plan *plan = analysis->plan;
    analysis->steps[0].is_reachable = true;
    for (bool goes_on = true; goes_on;) {
        goes_on = false;
        for (size_t i = 0; i < plan->steps.count; i++) {
            if (!analysis->steps[i].is_reachable)
                continue;
            apply_step(analysis, i, fact);
            VECTOR_EACH (next, &analysis->steps[i].successors) {
                struct step_facts *successor = &analysis->steps[*next];
                bool is_new =
                    set_merge(successor->before[fact], analysis->scratch,
                              plan->steps.items[*next]->scope->variables, analysis->words);
                goes_on |= (is_new || !successor->is_reachable) && *next <= i;
                successor->is_reachable = true;
            }
        }
    }
}

/// Leaves it in `scratch`.
static void find_live_after(const struct analysis *analysis, size_t index)
{
    memset(analysis->scratch, 0, analysis->words * sizeof(uint64_t));
    VECTOR_EACH (next, &analysis->steps[index].successors)
        set_merge(analysis->scratch, analysis->steps[*next].live_before,
                  analysis->steps[*next].live_before, analysis->words);
}

static void flow_backwards(struct analysis *analysis)
{
    const struct plan *plan = analysis->plan;
    uint64_t *live = analysis->scratch;
    for (bool goes_on = true; goes_on;) {
        goes_on = false;
        for (size_t i = plan->steps.count; i-- > 0;) {
            const struct step *step = plan->steps.items[i];
            find_live_after(analysis, i);
            if (step->declaration && !step->declaration->variable->is_parameter)
                set_remove(live, step->declaration->variable->index);
            VECTOR_EACH (token, &step->uses)
                if (variable_used(*token) && (*token)->access == ACCESS_WRITE)
                    set_remove(live, (*token)->variable->index);
            VECTOR_EACH (token, &step->uses)
                if (variable_used(*token) && (*token)->access != ACCESS_WRITE)
                    set_add(live, (*token)->variable->index);
            goes_on |= set_merge(analysis->steps[i].live_before, live, step->scope->variables,
                                 analysis->words);
        }
    }
}

/// Leaves in `scratch` the variables whose values must outlast the step.
static void find_kept(const struct analysis *analysis, size_t index)
{
    const struct step_facts *facts = &analysis->steps[index];
    find_live_after(analysis, index);
    for (size_t i = 0; i < analysis->words; i++)
        analysis->scratch[i] =
            facts->before[GIVEN_VALUE][i] & (analysis->scratch[i] | facts->before[ESCAPED][i]);
}

/// Whether it can be given its value by a copy after its declaration, which then drops `const`.
static bool can_be_reloaded(const struct variable *variable)
{
    return variable->is_decayed || !is_const(variable->type) ||
           !(variable->is_address_taken || is_array(variable->type));
}

static void keep_at(const struct analysis *analysis, size_t index, struct variable *variable)
{
    struct suspension *suspension = analysis->plan->steps.items[index]->suspension;
    vector_push(&suspension->kept, variable);
    variable->is_in_frame = true;
    if (suspension->kind == SUSPENSION_START)
        return;
    if (variable->hazard)
        refuse(variable->token, "%s (see line %u)", variable->hazard, suspension->at->line);
    if (variable->is_pinned_to_register)
        refuse(variable->token,
               "'%s' is tied to a register, so it cannot live across the "
               "suspension on line %u",
               variable->name, suspension->at->line);

    variable->storage = STORAGE_SAVED;
    variable->must_be_resident |=
        set_has(analysis->steps[index].before[ESCAPED], variable->index) ||
        variable->size > LARGEST_SAVED || is_volatile(variable->type) ||
        !can_be_reloaded(variable) || !is_visible(suspension->bindings, variable);
}

static void choose_storage(const struct analysis *analysis)
{
    const struct plan *plan = analysis->plan;
    for (size_t i = 0; i < plan->steps.count; i++) {
        if (!plan->steps.items[i]->suspension)
            continue;
        find_kept(analysis, i);
        SET_EACH (member, analysis->scratch, analysis->words)
            keep_at(analysis, i, plan->variables.items[member]);
    }
    VECTOR_EACH (item, &plan->variables) {
        struct variable *variable = *item;
        if (!variable->must_be_resident &&
            (!variable->is_initialized_apart || can_be_reloaded(variable)))
            continue;
        if (variable->has_unknown_alignment ||
            is_variably_modified(variable->type) > variable->is_decayed)
            refuse(variable->token,
                   "'%s' must lie in the frame, so its size and alignment must be "
                   "constants that name nothing local",
                   variable->name);
        variable->storage = STORAGE_RESIDENT;
        variable->is_in_frame = true;
    }
}

static void find_conflicts(const struct analysis *analysis)
{
    struct plan *plan = analysis->plan;
    uint64_t *residents = new_set(analysis->words);
    plan->conflicts = allocate(plan->variables.count * sizeof(uint64_t *));
    VECTOR_EACH (variable, &plan->variables) {
        if ((*variable)->is_in_frame)
            plan->conflicts[(*variable)->index] = new_set(analysis->words);
        if ((*variable)->storage == STORAGE_RESIDENT)
            set_add(residents, (*variable)->index);
    }

    uint64_t *together = analysis->scratch;
    for (size_t i = 0; i < plan->steps.count; i++) {
        const struct step *step = plan->steps.items[i];
        find_kept(analysis, i);
        if (!step->suspension) {
            VECTOR_EACH (token, &step->uses)
                if (variable_used(*token))
                    set_add(together, (*token)->variable->index);
            for (size_t word = 0; word < analysis->words; word++)
                together[word] &= residents[word];
        }
        SET_EACH (member, together, analysis->words)
            set_merge(plan->conflicts[member], together, together, analysis->words);
    }
}

void assign_storage(struct plan *plan)
{
    add_hazards(plan);
    struct analysis analysis = {
        .plan = plan,
        .steps = allocate(plan->steps.count * sizeof(struct step_facts)),
        .words = set_words(plan->variables.count),
    };
    analysis.scratch = new_set(analysis.words);
    find_scopes_and_successors(&analysis);
    VECTOR_EACH (parameter, &plan->function->parameters)
        set_add(analysis.steps[0].before[GIVEN_VALUE], (*parameter)->index);

    flow_forwards(&analysis, GIVEN_VALUE);
    flow_forwards(&analysis, ESCAPED);
    flow_backwards(&analysis);
    choose_storage(&analysis);
    find_conflicts(&analysis);

    flow_forwards(&analysis, CHANGED);
    for (size_t i = 0; i < plan->steps.count; i++) {
        struct suspension *suspension = plan->steps.items[i]->suspension;
        for (size_t k = 0; suspension && k < suspension->kept.count; k++) {
            struct variable *variable = suspension->kept.items[k];
            if (variable->storage == STORAGE_SAVED &&
                set_has(analysis.steps[i].before[CHANGED], variable->index))
                vector_push(&suspension->changed, variable);
        }
    }
}
