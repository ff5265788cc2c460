/// A profile's expressions once their names are bound to a program, and their values in a target.
#ifndef ENGINE_PROFILES_EVALUATOR_H
#define ENGINE_PROFILES_EVALUATOR_H

#include "debuginfo/page_cache.h"
#include "debuginfo/thread_locals.h"
#include "debuginfo/types.h"

/// An expression has at most so many variables: `this`, and what is around it.
enum { VARIABLE_COUNT = 16 };

enum { TALLY_COUNT = 256 };

enum formula_kind {
    FORMULA_CONSTANT,     ///< `number`
    FORMULA_VARIABLE,     ///< the one at `index`, plus `number`
    FORMULA_FIELD,        ///< the `size` bytes at that sum
    FORMULA_LOAD,         ///< those at `left` plus `number`
    FORMULA_THREAD_LOCAL, ///< `number` into the thread's block at `index`
    FORMULA_BITS,         ///< `size` bits of `left`, from bit `number` on
    FORMULA_BINARY,       ///< `number` is the operator
    FORMULA_CHOICE,       ///< third ? left : right
};

struct formula {
    enum formula_kind kind;
    uint16_t index;
    uint8_t size;
    bool is_signed;
    uint64_t number;
    const struct formula *left, *right, *third;
};

/// What has become of one key of a profile.
struct outcome {
    const struct profile_node *node;
    size_t index;
    const char *failure; ///< why it does not fit the program, or NULL
    const char *remedy;
    bool is_optional; ///< that calls for no warning
    /// These three are of the last reading.
    uint64_t matches;
    const char *fault; ///< what was first wrong in the target's memory, to go before the address
    uint64_t fault_address;
    uint32_t faulty_readings;
};

struct expression {
    struct formula formula;
    const struct type *type;
    struct outcome *outcome;
    uint64_t length; ///< of the array that it points into, or 0
    bool uses_thread;
};

struct evaluator {
    struct page_cache memory;
    thread_storage_list threads;
    uint32_t thread;        ///< whose thread-locals are meant, or ASCOPE_NONE
    uint64_t steps_left;    ///< damaged links must not make more work than there is memory
    VECTOR(uint64_t) nodes; ///< of the lists and trees that are being visited
    const char *fault;
    uint64_t fault_address;
    /// Threads that counted in the outcomes themselves would wait for each other's caches.
    struct tally {
        struct outcome *outcome;
        uint64_t matches;
    } tallies[TALLY_COUNT];
};

void tally_restart(struct tally *tally, struct outcome *outcome);

static inline void evaluator_count_match(struct evaluator *evaluator, struct outcome *outcome)
{
    struct tally *tally = &evaluator->tallies[outcome->index % TALLY_COUNT];
    if (tally->outcome != outcome)
        tally_restart(tally, outcome);
    tally->matches++;
}

/// Adds what has been counted to the outcomes.
void evaluator_report_matches(struct evaluator *evaluator);

/// Leaves `fault` set if the value is not known.
uint64_t formula_run(struct evaluator *evaluator, const struct formula *formula,
                     const uint64_t *variables);

/// Always false.
static inline bool outcome_note_fault(struct outcome *outcome, const char *fault, uint64_t address)
{
    const char *first = __atomic_load_n(&outcome->fault, __ATOMIC_RELAXED);
    if (!first && __atomic_compare_exchange_n(&outcome->fault, &first, fault, false,
                                              __ATOMIC_RELAXED, __ATOMIC_RELAXED)) {
        outcome->fault_address = address;
        outcome->faulty_readings++;
    }
    return false;
}

/// False, with a fault in the expression's outcome, if the value is not known.
static inline bool evaluate(struct evaluator *evaluator, const struct expression *expression,
                            const uint64_t *variables, uint64_t *value)
{
    const struct formula *formula = &expression->formula;
    evaluator->fault = NULL;
    if (formula->kind == FORMULA_VARIABLE)
        *value = variables[formula->index] + formula->number;
    else if (formula->kind == FORMULA_FIELD &&
             page_cache_load(&evaluator->memory, variables[formula->index] + formula->number,
                             formula->size, value))
        *value = formula->is_signed ? (uint64_t)sign_extend(*value, 8 * formula->size) : *value;
    else
        *value = formula_run(evaluator, formula, variables);
    return !evaluator->fault ||
           outcome_note_fault(expression->outcome, evaluator->fault, evaluator->fault_address);
}

#define UNREADABLE "cannot read"
#define NO_THREAD "has no thread for the thread-local at"

#endif
