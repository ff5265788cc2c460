#include "code/aarch64/translation.h"

#include "target/architecture.h"

void translation_emit(struct translation *translation, struct instruction part)
{
    part.address = translation->address;
    part.keeps_flags = !part.spoils_flags;
    const struct operand *written = &part.operands[0];
    bool only_reads = (part.operation >= OP_COMPARE && part.operation <= OP_TEST_BIT) ||
                      part.operation == OP_BRANCH;
    if (!only_reads && written->kind == OPERAND_REGISTER && written->base < FIRST_LANE)
        translation->pages[written->base] = translation->slots[written->base] = 0;
    for (uint32_t rest = part.clobbers; rest; rest &= rest - 1)
        translation->pages[__builtin_ctz(rest)] = translation->slots[__builtin_ctz(rest)] = 0;
    translation->failed |= !vector_push(translation->instructions, part);
}

struct operand general_register(unsigned number, uint8_t size)
{
    return number == AARCH64_ZERO_OR_STACK
               ? number_operand(0, size)
               : register_operand(architecture_aarch64.from_dwarf[number], size);
}

static struct operand vector_register(unsigned number, uint8_t size)
{
    enum { LOW_COUNT = 8, FIRST_HIGH = 25 };
    unsigned slot = number < LOW_COUNT ? number : number - FIRST_HIGH + LOW_COUNT;
    bool is_followed = number < LOW_COUNT || number >= FIRST_HIGH;
    return register_operand(is_followed ? FIRST_LANE + 2 * slot : NO_REGISTER, size);
}

struct operand translate_register(unsigned reg)
{
    static const struct {
        uint16_t first;
        uint8_t size;
    } vectors[] = {{ARM64_REG_B0, 1}, {ARM64_REG_H0, 2},  {ARM64_REG_S0, 4},
                   {ARM64_REG_D0, 8}, {ARM64_REG_Q0, 16}, {ARM64_REG_V0, 16}};
    if (reg - ARM64_REG_X0 <= 28)
        return general_register(reg - ARM64_REG_X0, 8);
    if (reg - ARM64_REG_W0 <= 30)
        return general_register(reg - ARM64_REG_W0, 4);
    if (reg == ARM64_REG_X29 || reg == ARM64_REG_X30)
        return register_operand(reg == ARM64_REG_X29 ? FRAME_POINTER : LINK_REGISTER, 8);
    if (reg == ARM64_REG_SP || reg == ARM64_REG_WSP)
        return register_operand(STACK_POINTER, reg == ARM64_REG_SP ? 8 : 4);
    if (reg == ARM64_REG_XZR || reg == ARM64_REG_WZR)
        return number_operand(0, reg == ARM64_REG_XZR ? 8 : 4);
    for (size_t i = 0; i < COUNT_OF(vectors); i++)
        if (reg - vectors[i].first < 32)
            return vector_register(reg - vectors[i].first, vectors[i].size);
    return register_operand(NO_REGISTER, 8);
}

struct operand translation_operand(const struct translation *translation, size_t position)
{
    const cs_arm64_op *op = &translation->detail->operands[position];
    if (position >= translation->detail->op_count)
        return (struct operand){0};
    if (op->type == ARM64_OP_IMM)
        return number_operand((int64_t)((uint64_t)op->imm << (op->shift.value & 63)), 8);
    if (op->type != ARM64_OP_REG)
        return (struct operand){0};
    struct operand operand = translate_register(op->reg);
    if (op->vess == ARM64_VESS_D)
        return lane_of(operand, op->vector_index & 1);
    if (op->vess)
        return register_operand(NO_REGISTER, 0);
    bool is_half = op->vas == ARM64_VAS_8B || op->vas == ARM64_VAS_4H || op->vas == ARM64_VAS_2S ||
                   op->vas == ARM64_VAS_1D;
    return is_half ? resized(operand, 8) : operand;
}

struct operand translation_adjust(struct translation *translation, struct operand source,
                                  const cs_arm64_op *how, uint8_t size)
{
    if (source.kind == OPERAND_NUMBER)
        return resized(source, size);
    struct operand scratch = register_operand(FIRST_SCRATCH, size);
    uint8_t narrow = how->ext ? 1 << (how->ext - ARM64_EXT_UXTB) % 4 : size;
    if (narrow < size) {
        EMIT(translation, how->ext >= ARM64_EXT_SXTB ? OP_MOVE_SIGNED : OP_MOVE, scratch,
             resized(source, narrow));
        source = scratch;
    }
    if (!how->shift.value)
        return source;
    if (how->shift.type == ARM64_SFT_ROR)
        translation_emit(translation, (struct instruction){.clobbers = UINT64_C(1) << FIRST_SCRATCH,
                                                           .operands = {scratch}});
    else
        EMIT(translation,
             how->shift.type == ARM64_SFT_LSR   ? OP_SHIFT_RIGHT
             : how->shift.type == ARM64_SFT_ASR ? OP_SHIFT_SIGNED
                                                : OP_SHIFT_LEFT,
             scratch, source, number_operand(how->shift.value, size));
    return scratch;
}
