/// x86-64 through Capstone.
#include "code/x86_operands.h"

static uint8_t translate_register(unsigned reg)
{
    static const uint16_t families[][5] = {
        [RAX] = {X86_REG_RAX, X86_REG_EAX, X86_REG_AX, X86_REG_AL, X86_REG_AH},
        [RDX] = {X86_REG_RDX, X86_REG_EDX, X86_REG_DX, X86_REG_DL, X86_REG_DH},
        [RCX] = {X86_REG_RCX, X86_REG_ECX, X86_REG_CX, X86_REG_CL, X86_REG_CH},
        [RBX] = {X86_REG_RBX, X86_REG_EBX, X86_REG_BX, X86_REG_BL, X86_REG_BH},
        [RSI] = {X86_REG_RSI, X86_REG_ESI, X86_REG_SI, X86_REG_SIL},
        [RDI] = {X86_REG_RDI, X86_REG_EDI, X86_REG_DI, X86_REG_DIL},
        [RBP] = {X86_REG_RBP, X86_REG_EBP, X86_REG_BP, X86_REG_BPL},
        [RSP] = {X86_REG_RSP, X86_REG_ESP, X86_REG_SP, X86_REG_SPL},
    };
    static const uint16_t numbered[] = {X86_REG_R8, X86_REG_R8D, X86_REG_R8W, X86_REG_R8B};
    static const uint16_t vectors[] = {X86_REG_XMM0, X86_REG_YMM0, X86_REG_ZMM0};
    if (reg == X86_REG_INVALID)
        return NO_REGISTER;
    for (size_t i = 0; i < COUNT_OF(families); i++)
        for (size_t j = 0; j < COUNT_OF(*families); j++)
            if (families[i][j] == reg)
                return i;
    for (size_t i = 0; i < COUNT_OF(numbered); i++)
        if (reg - numbered[i] < 8)
            return R8 + (reg - numbered[i]);
    for (size_t i = 0; i < COUNT_OF(vectors); i++)
        if (reg - vectors[i] < 16)
            return FIRST_LANE + 2 * (reg - vectors[i]);
    return NO_REGISTER;
}

bool x86_is_high_byte(const cs_x86_op *op)
{
    return op->type == X86_OP_REG && (op->reg == X86_REG_AH || op->reg == X86_REG_BH ||
                                      op->reg == X86_REG_CH || op->reg == X86_REG_DH);
}

struct operand x86_translate_operand(const cs_insn *insn, const cs_x86_op *op)
{
    struct operand operand = {.size = op->size, .base = NO_REGISTER, .index = NO_REGISTER};
    if (op->type == X86_OP_REG) {
        operand.kind = OPERAND_REGISTER;
        operand.base = translate_register(op->reg);
    } else if (op->type == X86_OP_IMM) {
        operand.kind = OPERAND_NUMBER;
        operand.number = op->imm;
    } else if (op->type == X86_OP_MEM) {
        operand.kind = OPERAND_MEMORY;
        operand.base = translate_register(op->mem.base);
        operand.index = translate_register(op->mem.index);
        operand.scale = op->mem.scale;
        operand.is_opaque = op->mem.segment == X86_REG_FS || op->mem.segment == X86_REG_GS;
        operand.number = op->mem.disp;
        if (op->mem.base == X86_REG_RIP)
            operand.number += (int64_t)(insn->address + insn->size);
    }
    return operand;
}

static enum operation translate_operation(unsigned id)
{
    // clang-format off
    switch (id) {
    case X86_INS_NOP: case X86_INS_ENDBR64: case X86_INS_VZEROUPPER: return OP_NOTHING;
    case X86_INS_MOV: case X86_INS_MOVABS: case X86_INS_MOVZX:
    case X86_INS_MOVQ: case X86_INS_MOVD: case X86_INS_VMOVQ: case X86_INS_VMOVD:
    case X86_INS_MOVAPS: case X86_INS_MOVUPS: case X86_INS_MOVDQA: case X86_INS_MOVDQU:
    case X86_INS_VMOVAPS: case X86_INS_VMOVUPS: case X86_INS_VMOVDQA: case X86_INS_VMOVDQU:
        return OP_MOVE;
    case X86_INS_MOVSX: case X86_INS_MOVSXD: case X86_INS_CDQE: case X86_INS_CWDE:
        return OP_MOVE_SIGNED;
    case X86_INS_LEA: return OP_ADDRESS;
    case X86_INS_PUNPCKLQDQ: case X86_INS_VPUNPCKLQDQ: case X86_INS_MOVLHPS: case X86_INS_VMOVLHPS:
    case X86_INS_MOVHPS: case X86_INS_VMOVHPS: case X86_INS_PINSRQ: case X86_INS_VPINSRQ:
        return OP_JOIN_LANES;
    case X86_INS_ADD: case X86_INS_INC: return OP_ADD;
    case X86_INS_SUB: case X86_INS_DEC: return OP_SUBTRACT;
    case X86_INS_AND: return OP_AND;
    case X86_INS_OR: return OP_OR;
    case X86_INS_XOR: return OP_XOR;
    case X86_INS_SHL: case X86_INS_SAL: case X86_INS_SHLX: return OP_SHIFT_LEFT;
    case X86_INS_SHR: case X86_INS_SHRX: return OP_SHIFT_RIGHT;
    case X86_INS_SAR: case X86_INS_SARX: return OP_SHIFT_SIGNED;
    case X86_INS_CMP: return OP_COMPARE;
    case X86_INS_TEST: return OP_TEST;
    case X86_INS_BT: return OP_TEST_BIT;
    case X86_INS_SBB: return OP_BORROW;
    case X86_INS_PUSH: return OP_PUSH;
    case X86_INS_POP: return OP_POP;
    case X86_INS_LEAVE: return OP_LEAVE;
    case X86_INS_CALL: return OP_CALL;
    case X86_INS_JMP: return OP_JUMP;
    case X86_INS_RET: return OP_RETURN;
    case X86_INS_UD2: case X86_INS_UD2B: case X86_INS_INT3: case X86_INS_HLT: return OP_TRAP;
    default: return OP_OTHER;
    }
    // clang-format on
}

static uint8_t branch_condition(const cs_x86 *x86)
{
    if ((x86->opcode[0] & 0xf0) == 0x70)
        return x86->opcode[0] & 0xf;
    return x86->opcode[0] == 0x0f ? x86->opcode[1] & 0xf : IF_UNKNOWN;
}

/// Spells out the operands that an instruction only implies.
static void complete_operands(unsigned id, struct instruction *out)
{
    struct operand *operands = out->operands;
    bool is_shift = out->operation >= OP_SHIFT_LEFT && out->operation <= OP_SHIFT_SIGNED;
    if (id == X86_INS_CDQE || id == X86_INS_CWDE) {
        uint8_t size = id == X86_INS_CDQE ? 8 : 4;
        operands[0] = (struct operand){.kind = OPERAND_REGISTER, .size = size, .base = RAX};
        operands[1] = (struct operand){.kind = OPERAND_REGISTER, .size = size / 2, .base = RAX};
    } else if (id == X86_INS_INC || id == X86_INS_DEC || (is_shift && !operands[1].kind)) {
        operands[1] = (struct operand){.kind = OPERAND_NUMBER, .size = 1, .number = 1};
    }
    // Two-operand forms become three-operand ones: result, left, right.
    bool combines = out->operation >= OP_JOIN_LANES && out->operation <= OP_SHIFT_SIGNED;
    if (combines && (!operands[2].kind || id == X86_INS_PINSRQ)) {
        operands[2] = operands[1];
        operands[1] = operands[0];
    }
}

static void describe_other(csh handle, const cs_insn *insn, struct instruction *out)
{
    out->operation = OP_OTHER;
    cs_regs read, written;
    uint8_t read_count, written_count = 0;
    cs_regs_access(handle, insn, read, &read_count, written, &written_count);
    for (size_t i = 0; i < written_count; i++) {
        uint8_t reg = translate_register(written[i]);
        out->spoils_flags |= written[i] == X86_REG_EFLAGS;
        if (reg != NO_REGISTER)
            out->clobbers |= register_bits(reg);
    }
    // Capstone's tables miss some writes, so the first operand is taken to be one.
    const struct operand *first = &out->operands[0];
    if (first->kind == OPERAND_REGISTER && first->base != NO_REGISTER)
        out->clobbers |= register_bits(first->base);
    out->exchanges =
        first->kind == OPERAND_MEMORY && (insn->id == X86_INS_XCHG || insn->id == X86_INS_CMPXCHG);
    out->writes_memory =
        first->kind == OPERAND_MEMORY &&
        (out->operands[1].kind || insn->detail->x86.operands[0].access & CS_AC_WRITE);
}

static struct instruction translate(csh handle, const cs_insn *insn)
{
    const cs_x86 *x86 = &insn->detail->x86;
    struct instruction out = {
        .address = insn->address, .length = insn->size, .operation = translate_operation(insn->id)};
    bool is_awkward = false;
    for (size_t i = 0; i < MIN(x86->op_count, COUNT_OF(out.operands)); i++) {
        out.operands[i] = x86_translate_operand(insn, &x86->operands[i]);
        is_awkward |= x86_is_high_byte(&x86->operands[i]) || x86->operands[i].size > 16;
    }
    is_awkward |= out.operation == OP_JOIN_LANES && out.operands[0].kind == OPERAND_MEMORY;

    unsigned family = x86->opcode[0] == 0x0f ? x86->opcode[1] & 0xf0 : 0;
    if (out.operation == OP_OTHER && !is_awkward && (family == 0x90 || family == 0x40)) {
        out.operation = family == 0x90 ? OP_SET : OP_SELECT;
        out.condition = branch_condition(x86);
    } else if (out.operation == OP_OTHER && cs_insn_group(handle, insn, CS_GRP_JUMP)) {
        out.operation = OP_BRANCH;
        out.condition = branch_condition(x86);
    } else if (out.operation == OP_OTHER || is_awkward) {
        describe_other(handle, insn, &out);
    } else {
        complete_operands(insn->id, &out);
    }
    return out;
}

/// Capstone 4 lacks many AVX-512 instructions. They all have one shape, which gives their length.
static size_t vector_instruction_length(const uint8_t *bytes, size_t size)
{
    size_t prefix = bytes[0] == 0x62 ? 4 : bytes[0] == 0xc4 ? 3 : bytes[0] == 0xc5 ? 2 : 0;
    if (!prefix || size < prefix + 3)
        return 1;
    unsigned map = prefix == 2 ? 1 : bytes[1] & 7;
    unsigned opcode = bytes[prefix], mode = bytes[prefix + 1] >> 6, base = bytes[prefix + 1] & 7;
    bool has_index = mode != 3 && base == 4;
    if (has_index)
        base = bytes[prefix + 2] & 7;
    size_t displacement = mode == 1 ? 1 : mode == 2 || (mode == 0 && base == 5) ? 4 : 0;
    bool has_immediate = map == 3 || (map == 1 && ((opcode & 0xfc) == 0x70 || opcode == 0xc2 ||
                                                   (opcode >= 0xc4 && opcode <= 0xc6)));
    return MIN(size, prefix + 2 + has_index + displacement + has_immediate);
}

bool x86_decode(const uint8_t *bytes, struct range range, instruction_list *instructions)
{
    csh handle;
    if (cs_open(CS_ARCH_X86, CS_MODE_64, &handle))
        return false;
    cs_option(handle, CS_OPT_DETAIL, CS_OPT_ON);
    cs_insn *insn = cs_malloc(handle);
    bool fits = insn;
    size_t size = range.end - range.start;
    for (uint64_t address = range.start; fits && size;) {
        if (cs_disasm_iter(handle, &bytes, &size, &address, insn)) {
            fits = vector_push(instructions, translate(handle, insn));
            continue;
        }
        size_t length = vector_instruction_length(bytes, size);
        fits = vector_push(instructions, {.address = address,
                                          .length = length,
                                          .spoils_flags = true,
                                          .clobbers = ~(uint64_t)(CALLEE_SAVED | 1 << RSP)});
        bytes += length;
        address += length;
        size -= length;
    }
    if (insn)
        cs_free(insn, 1);
    cs_close(&handle);
    return fits;
}
