#include "code/flags.h"

uint64_t flags_compute(struct flags *flags, enum operation operation, uint64_t left, uint64_t right,
                       unsigned bits)
{
    unsigned shift = right & (bits == 64 ? 63 : 31);
    left = low_bits(left, bits);
    right = low_bits(right, bits);
    uint64_t result = left & right, overflow = 0;
    bool carry = false;
    if (operation == OP_ADD) {
        result = left + right;
        carry = low_bits(result, bits) < left;
        overflow = (left ^ result) & (right ^ result);
    } else if (operation == OP_SUBTRACT || operation == OP_COMPARE) {
        result = left - right;
        carry = left < right;
        overflow = (left ^ right) & (left ^ result);
    } else if (operation == OP_OR || operation == OP_XOR) {
        result = operation == OP_OR ? left | right : left ^ right;
    } else if (operation == OP_SHIFT_LEFT || operation == OP_SHIFT_RIGHT) {
        result = operation == OP_SHIFT_LEFT ? left << shift : left >> shift;
    } else if (operation == OP_SHIFT_SIGNED) {
        result = sign_extend(left, bits) >> shift;
    } else if (operation == OP_TEST_BIT) {
        carry = left >> shift & 1;
    }
    result = low_bits(result, bits);
    flags->zero = !result;
    flags->sign = sign_extend(result, bits) < 0;
    flags->carry = carry;
    flags->overflow = sign_extend(overflow, bits) < 0;
    return result;
}

bool flags_hold(const struct flags *flags, unsigned condition)
{
    bool is_less = flags->sign != flags->overflow;
    const bool outcomes[] = {
        [IF_OVERFLOW] = flags->overflow,
        [IF_BELOW] = flags->carry,
        [IF_EQUAL] = flags->zero,
        [IF_BELOW_OR_EQUAL] = flags->carry || flags->zero,
        [IF_NEGATIVE] = flags->sign,
        [IF_LESS] = is_less,
        [IF_LESS_OR_EQUAL] = is_less || flags->zero,
    };
    return outcomes[condition & ~1U] != (condition & 1);
}

void flags_assign(struct flags *flags, unsigned bits)
{
    flags->sign = bits & 8;
    flags->zero = bits & 4;
    flags->carry = !(bits & 2);
    flags->overflow = bits & 1;
}
