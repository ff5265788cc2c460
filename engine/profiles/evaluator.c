#include "profiles/evaluator.h"

#include "profiles/syntax.h"

void tally_restart(struct tally *tally, struct outcome *outcome)
{
    if (tally->outcome)
        __atomic_fetch_add(&tally->outcome->matches, tally->matches, __ATOMIC_RELAXED);
    *tally = (struct tally){outcome};
}

void evaluator_report_matches(struct evaluator *evaluator)
{
    for (size_t i = 0; i < TALLY_COUNT; i++)
        tally_restart(&evaluator->tallies[i], NULL);
}

static uint64_t fail(struct evaluator *evaluator, const char *fault, uint64_t address)
{
    if (!evaluator->fault) {
        evaluator->fault = fault;
        evaluator->fault_address = address;
    }
    return 0;
}

static inline uint64_t load(struct evaluator *evaluator, const struct formula *formula,
                            uint64_t base)
{
    uint64_t number, address = base + formula->number;
    if (!page_cache_load(&evaluator->memory, address, formula->size, &number))
        return fail(evaluator, UNREADABLE, address);
    return formula->is_signed ? (uint64_t)sign_extend(number, 8 * formula->size) : number;
}

static uint64_t divide(const struct formula *formula, uint64_t left, uint64_t right)
{
    bool is_quotient = formula->number == '/';
    if (!formula->is_signed)
        return is_quotient ? left / right : left % right;
    if (right == UINT64_MAX)
        return is_quotient ? -left : 0;
    return is_quotient ? (int64_t)left / (int64_t)right : (int64_t)left % (int64_t)right;
}

static uint64_t combine(struct evaluator *evaluator, const struct formula *formula,
                        const uint64_t *variables)
{
    uint64_t left = formula_run(evaluator, formula->left, variables);
    if (formula->number == (left ? PAIR('|', '|') : PAIR('&', '&')))
        return left != 0;
    uint64_t right = formula_run(evaluator, formula->right, variables);
    // With their sign bits turned over, signed numbers compare as unsigned ones.
    uint64_t sign = (uint64_t)formula->is_signed << 63;
    switch (formula->number) {
    case '+':
        return left + right;
    case '-':
        return left - right;
    case '*':
        return left * right;
    case '/':
    case '%':
        return right ? divide(formula, left, right) : fail(evaluator, "divides by", 0);
    case '&':
        return left & right;
    case '|':
        return left | right;
    case '^':
        return left ^ right;
    case PAIR('<', '<'):
        return right < 64 ? left << right : 0;
    case PAIR('>', '>'):
        return left & sign ? ~(~left >> MIN(right, 63)) : right < 64 ? left >> right : 0;
    case PAIR('=', '='):
        return left == right;
    case PAIR('!', '='):
        return left != right;
    case '<':
        return (left ^ sign) < (right ^ sign);
    case '>':
        return (left ^ sign) > (right ^ sign);
    case PAIR('<', '='):
        return (left ^ sign) <= (right ^ sign);
    case PAIR('>', '='):
        return (left ^ sign) >= (right ^ sign);
    default:
        return right != 0;
    }
}

static uint64_t locate_thread_local(struct evaluator *evaluator, const struct formula *formula)
{
    uint64_t block =
        evaluator->thread < evaluator->threads.count
            ? thread_storage_block(evaluator->memory.program,
                                   &evaluator->threads.items[evaluator->thread], formula->index)
            : 0;
    return block ? block + formula->number : fail(evaluator, NO_THREAD, formula->number);
}

uint64_t formula_run(struct evaluator *evaluator, const struct formula *formula,
                     const uint64_t *variables)
{
    uint64_t bits;
    switch (formula->kind) {
    case FORMULA_FIELD:
        return load(evaluator, formula, variables[formula->index]);
    case FORMULA_VARIABLE:
        return variables[formula->index] + formula->number;
    case FORMULA_LOAD:
        return load(evaluator, formula, formula_run(evaluator, formula->left, variables));
    case FORMULA_THREAD_LOCAL:
        return locate_thread_local(evaluator, formula);
    case FORMULA_BITS:
        bits = formula_run(evaluator, formula->left, variables) >> formula->number;
        return formula->is_signed ? (uint64_t)sign_extend(bits, formula->size)
                                  : low_bits(bits, formula->size);
    case FORMULA_BINARY:
        return combine(evaluator, formula, variables);
    case FORMULA_CHOICE:
        return formula_run(evaluator,
                           formula_run(evaluator, formula->third, variables) ? formula->left
                                                                             : formula->right,
                           variables);
    default:
        return formula->number;
    }
}
