/// aarch64's instructions on registers.
#include "code/aarch64/translation.h"

/// After a subtraction Arm's carry is the opposite of x86's, which our conditions follow.
uint8_t translate_condition(arm64_cc condition)
{
    static const uint8_t conditions[] = {
        [ARM64_CC_INVALID] = IF_UNKNOWN,       [ARM64_CC_EQ] = IF_EQUAL,
        [ARM64_CC_NE] = IF_EQUAL | 1,          [ARM64_CC_LO] = IF_BELOW,
        [ARM64_CC_HS] = IF_BELOW | 1,          [ARM64_CC_MI] = IF_NEGATIVE,
        [ARM64_CC_PL] = IF_NEGATIVE | 1,       [ARM64_CC_VS] = IF_OVERFLOW,
        [ARM64_CC_VC] = IF_OVERFLOW | 1,       [ARM64_CC_LS] = IF_BELOW_OR_EQUAL,
        [ARM64_CC_HI] = IF_BELOW_OR_EQUAL | 1, [ARM64_CC_LT] = IF_LESS,
        [ARM64_CC_GE] = IF_LESS | 1,           [ARM64_CC_LE] = IF_LESS_OR_EQUAL,
        [ARM64_CC_GT] = IF_LESS_OR_EQUAL | 1,
    };
    return condition < COUNT_OF(conditions) ? conditions[condition] : IF_UNKNOWN;
}

/// An instruction's operands. The sources have the size of the first.
struct form {
    struct translation *translation;
    struct operand result, left, right, scratch;
    uint8_t size;
};

static struct operand number(const struct form *form, uint64_t value)
{
    return number_operand((int64_t)value, form->size);
}

/// The last operand, which may be extended and shifted.
static struct operand last_source(const struct form *form)
{
    size_t last = form->translation->detail->op_count - 1;
    return translation_adjust(form->translation, translation_operand(form->translation, last),
                              &form->translation->detail->operands[last], form->size);
}

static struct operand inverted(const struct form *form, struct operand source)
{
    EMIT(form->translation, OP_XOR, form->scratch, source, number(form, UINT64_MAX));
    return form->scratch;
}

static void combine(const struct form *form, enum operation operation, struct operand left,
                    struct operand right)
{
    translation_emit(form->translation,
                     (struct instruction){.operation = operation,
                                          .spoils_flags = form->translation->detail->update_flags,
                                          .inverts_carry = operation != OP_SUBTRACT,
                                          .operands = {form->result, left, right}});
}

static void add(const struct form *form, bool subtracts)
{
    struct translation *translation = form->translation;
    struct operand right = last_source(form);
    if (right.kind != OPERAND_NUMBER || form->left.kind != OPERAND_REGISTER ||
        form->size != WORD_SIZE || translation->detail->update_flags) {
        combine(form, subtracts ? OP_SUBTRACT : OP_ADD, form->left, right);
        return;
    }
    int64_t page = (int64_t)translation->pages[form->left.base];
    EMIT(translation, OP_ADDRESS, form->result,
         memory_operand(page ? NO_REGISTER : form->left.base,
                        page + (subtracts ? -right.number : right.number), WORD_SIZE));
}

/// With a condition, the flags are the third operand unless that holds.
static void compare(const struct form *form, enum operation operation, bool negates)
{
    struct translation *translation = form->translation;
    bool is_conditional = translation->detail->op_count == 3;
    struct operand right = is_conditional ? resized(form->left, form->size) : last_source(form);
    if (negates && !is_conditional) {
        combine(&(struct form){translation, form->scratch}, OP_ADD, form->result, right);
        return;
    }
    if (negates) {
        EMIT(translation, OP_SUBTRACT, form->scratch, number(form, 0), right);
        right = form->scratch;
    }
    translation_emit(translation,
                     (struct instruction){.operation = operation,
                                          .condition = translate_condition(translation->detail->cc),
                                          .spoils_flags = true,
                                          .inverts_carry = operation == OP_TEST,
                                          .operands = {form->result, right, form->right}});
}

/// One choice is `changed` after an operation with a number, and the other is `plain`.
static void select_between(const struct form *form, enum operation operation,
                           struct operand changed, struct operand plain, bool is_plain_if_so)
{
    if (operation == OP_ADD)
        EMIT(form->translation, OP_ADD, form->scratch, changed, number(form, 1));
    else if (operation == OP_SUBTRACT)
        EMIT(form->translation, OP_SUBTRACT, form->scratch, number(form, 0), changed);
    else if (operation == OP_XOR)
        inverted(form, changed);
    uint8_t condition = translate_condition(form->translation->detail->cc);
    translation_emit(
        form->translation,
        (struct instruction){
            .operation = OP_SELECT,
            .condition = condition ^ !is_plain_if_so,
            .operands = {form->result, plain, operation == OP_MOVE ? changed : form->scratch}});
}

/// Moves `width` bits from position `from` of the source to position `to` of a register.
static void move_bits(const struct form *form, struct operand result, unsigned from, unsigned to,
                      unsigned width, bool is_signed)
{
    unsigned bits = 8 * form->size;
    EMIT(form->translation, OP_SHIFT_LEFT, form->scratch, form->left,
         number(form, bits - from - width));
    EMIT(form->translation, is_signed ? OP_SHIFT_SIGNED : OP_SHIFT_RIGHT,
         to ? form->scratch : result, form->scratch, number(form, bits - width));
    if (to)
        EMIT(form->translation, OP_SHIFT_LEFT, result, form->scratch, number(form, to));
}

static void insert(const struct form *form, struct operand bits, unsigned position, unsigned width)
{
    EMIT(form->translation, OP_AND, form->result, form->result,
         number(form, ~(low_bits(UINT64_MAX, width) << position)));
    EMIT(form->translation, OP_OR, form->result, form->result, bits);
}

static void bit_field(const struct form *form, unsigned id)
{
    unsigned position = form->right.number,
             width = translation_operand(form->translation, 3).number;
    bool extracts = id == ARM64_INS_UBFX || id == ARM64_INS_SBFX || id == ARM64_INS_BFXIL;
    bool inserts = id == ARM64_INS_BFI || id == ARM64_INS_BFXIL;
    move_bits(form, inserts ? form->scratch : form->result, extracts ? position : 0,
              extracts ? 0 : position, width, id == ARM64_INS_SBFX || id == ARM64_INS_SBFIZ);
    if (inserts)
        insert(form, form->scratch, extracts ? 0 : position, width);
}

/// `widening` makes words of two halves first, and `finish` takes the product to the last operand.
static void multiply(const struct form *form, enum operation widening, enum operation finish)
{
    struct operand left = form->left, right = form->right;
    struct operand addend = translation_operand(form->translation, 3);
    if (widening != OP_NOTHING) {
        left = form->scratch;
        right = register_operand(SECOND_SCRATCH, WORD_SIZE);
        EMIT(form->translation, widening, left, resized(form->left, 4));
        EMIT(form->translation, widening, right, resized(form->right, 4));
    }
    EMIT(form->translation, OP_MULTIPLY, form->scratch, left, right);
    EMIT(form->translation, finish, form->result, addend.kind ? addend : number(form, 0),
         form->scratch);
}

static bool translate_integer(const struct form *form)
{
    struct translation *translation = form->translation;
    struct operand result = form->result, left = form->left, right = form->right;
    struct operand zero = number(form, 0);
    unsigned id = translation->id;
    // clang-format off
    switch (id) {
    case ARM64_INS_MOV: case ARM64_INS_UMOV: case ARM64_INS_FMOV: case ARM64_INS_MOVZ:
        EMIT(translation, OP_MOVE, result, left); break;
    case ARM64_INS_MOVN: EMIT(translation, OP_MOVE, result, number(form, ~left.number)); break;
    case ARM64_INS_MOVK: insert(form, left, translation->detail->operands[1].shift.value, 16); break;
    case ARM64_INS_ADR:
        EMIT(translation, OP_ADDRESS, result, memory_operand(NO_REGISTER, left.number, 8)); break;
    case ARM64_INS_ADRP:
        // As a sum, so that the page is not taken for the address of whatever starts it.
        EMIT(translation, OP_ADD, result, zero, left);
        if (result.base < FIRST_LANE)
            translation->pages[result.base] = left.number;
        break;
    case ARM64_INS_UXTB: EMIT(translation, OP_MOVE, result, resized(left, 1)); break;
    case ARM64_INS_UXTH: EMIT(translation, OP_MOVE, result, resized(left, 2)); break;
    case ARM64_INS_UXTW: EMIT(translation, OP_MOVE, result, resized(left, 4)); break;
    case ARM64_INS_SXTB: EMIT(translation, OP_MOVE_SIGNED, result, resized(left, 1)); break;
    case ARM64_INS_SXTH: EMIT(translation, OP_MOVE_SIGNED, result, resized(left, 2)); break;
    case ARM64_INS_SXTW: EMIT(translation, OP_MOVE_SIGNED, result, resized(left, 4)); break;
    case ARM64_INS_ADD: case ARM64_INS_SUB: add(form, id == ARM64_INS_SUB); break;
    case ARM64_INS_NEG: case ARM64_INS_NEGS: combine(form, OP_SUBTRACT, zero, last_source(form)); break;
    case ARM64_INS_MVN: combine(form, OP_XOR, last_source(form), number(form, UINT64_MAX)); break;
    case ARM64_INS_AND: combine(form, OP_AND, left, last_source(form)); break;
    case ARM64_INS_EOR: combine(form, OP_XOR, left, last_source(form)); break;
    case ARM64_INS_ORR:
        if (left.kind == OPERAND_NUMBER)
            EMIT(translation, OP_MOVE, result, last_source(form));
        else
            combine(form, OP_OR, left, last_source(form));
        break;
    case ARM64_INS_BIC: combine(form, OP_AND, left, inverted(form, last_source(form))); break;
    case ARM64_INS_ORN: combine(form, OP_OR, left, inverted(form, last_source(form))); break;
    case ARM64_INS_EON: combine(form, OP_XOR, left, inverted(form, last_source(form))); break;
    case ARM64_INS_LSL: combine(form, OP_SHIFT_LEFT, left, right); break;
    case ARM64_INS_LSR: combine(form, OP_SHIFT_RIGHT, left, right); break;
    case ARM64_INS_ASR: combine(form, OP_SHIFT_SIGNED, left, right); break;
    case ARM64_INS_UBFX: case ARM64_INS_SBFX: case ARM64_INS_UBFIZ: case ARM64_INS_SBFIZ:
    case ARM64_INS_BFI: case ARM64_INS_BFXIL: bit_field(form, id); break;
    case ARM64_INS_CMP: case ARM64_INS_CCMP: compare(form, OP_COMPARE, false); break;
    case ARM64_INS_CMN: case ARM64_INS_CCMN: compare(form, OP_COMPARE, true); break;
    case ARM64_INS_TST: compare(form, OP_TEST, false); break;
    case ARM64_INS_CSEL: select_between(form, OP_MOVE, right, left, true); break;
    case ARM64_INS_CSINC: select_between(form, OP_ADD, right, left, true); break;
    case ARM64_INS_CSINV: select_between(form, OP_XOR, right, left, true); break;
    case ARM64_INS_CSNEG: select_between(form, OP_SUBTRACT, right, left, true); break;
    case ARM64_INS_CINC: select_between(form, OP_ADD, left, left, false); break;
    case ARM64_INS_CINV: select_between(form, OP_XOR, left, left, false); break;
    case ARM64_INS_CNEG: select_between(form, OP_SUBTRACT, left, left, false); break;
    case ARM64_INS_CSET: select_between(form, OP_MOVE, number(form, 1), zero, false); break;
    case ARM64_INS_CSETM: select_between(form, OP_MOVE, number(form, UINT64_MAX), zero, false); break;
    case ARM64_INS_MUL: case ARM64_INS_MADD: multiply(form, OP_NOTHING, OP_ADD); break;
    case ARM64_INS_MNEG: case ARM64_INS_MSUB: multiply(form, OP_NOTHING, OP_SUBTRACT); break;
    case ARM64_INS_UMULL: case ARM64_INS_UMADDL: multiply(form, OP_MOVE, OP_ADD); break;
    case ARM64_INS_UMSUBL: multiply(form, OP_MOVE, OP_SUBTRACT); break;
    case ARM64_INS_SMULL: case ARM64_INS_SMADDL: multiply(form, OP_MOVE_SIGNED, OP_ADD); break;
    case ARM64_INS_SMSUBL: multiply(form, OP_MOVE_SIGNED, OP_SUBTRACT); break;
    case ARM64_INS_UMULH: combine(form, OP_MULTIPLY_HIGH, left, right); break;
    case ARM64_INS_SMULH: combine(form, OP_MULTIPLY_HIGH_SIGNED, left, right); break;
    case ARM64_INS_UDIV: combine(form, OP_DIVIDE, left, right); break;
    case ARM64_INS_SDIV: combine(form, OP_DIVIDE_SIGNED, left, right); break;
    default: return false;
    }
    // clang-format on
    return true;
}

/// What compilers use to move pointers and to count, two at a time.
static bool translate_vector(struct translation *translation)
{
    const cs_arm64_op *ops = translation->detail->operands;
    struct operand result = translation_operand(translation, 0);
    struct operand left = translation_operand(translation, 1),
                   right = translation_operand(translation, 2);
    bool has_words = ops[0].vas == ARM64_VAS_2D;
    if (!result.size || !left.size)
        return false;
    switch (translation->id) {
    case ARM64_INS_MOV:
    case ARM64_INS_FMOV:
    case ARM64_INS_INS:
        EMIT(translation, OP_MOVE, ops[0].vess ? result : as_destination(result), left);
        return true;
    case ARM64_INS_MOVI:
    case ARM64_INS_DUP:
        if (!has_words && (left.kind != OPERAND_NUMBER || left.number || ops[1].shift.type))
            return false;
        EMIT(translation, OP_JOIN_LANES, as_destination(result), left, left);
        return true;
    case ARM64_INS_ZIP1:
        if (has_words)
            EMIT(translation, OP_JOIN_LANES, result, left, right);
        return has_words;
    case ARM64_INS_EXT:
        if (result.size == WORD_SIZE || translation_operand(translation, 3).number != WORD_SIZE)
            return false;
        EMIT(translation, OP_JOIN_LANES, result, lane_of(left, 1), right);
        return true;
    case ARM64_INS_ADD:
    case ARM64_INS_SUB:
        if ((ops[0].vas && !has_words) || left.base == NO_REGISTER)
            return false;
        for (unsigned lane = 0; lane <= has_words; lane++)
            EMIT(translation, translation->id == ARM64_INS_ADD ? OP_ADD : OP_SUBTRACT,
                 lane_of(result, lane), lane_of(left, lane), lane_of(right, lane));
        return true;
    default:
        return false;
    }
}

bool translate_arithmetic(struct translation *translation)
{
    struct operand result = translation_operand(translation, 0),
                   left = translation_operand(translation, 1);
    if (is_vector(result))
        return translate_vector(translation);
    if (!result.kind || (left.kind && !left.size))
        return false;
    return translate_integer(&(struct form){
        translation, result, resized(left, result.size), translation_operand(translation, 2),
        register_operand(FIRST_SCRATCH, result.size), result.size});
}
