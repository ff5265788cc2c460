/// x86-64 is run from Capstone's operands, since the decoder leaves out much that it has.
#include "code/emulator.h"
#include "code/x86_operands.h"

enum { LONGEST_INSTRUCTION = 15 };

struct decoded {
    unsigned id;
    uint8_t length;
    uint8_t count;
    uint8_t operation; ///< OP_BRANCH, OP_SET or OP_SELECT, if it has a condition
    uint8_t condition;
    uint8_t high_bytes; ///< a bit for each operand
    struct operand operands[3];
};

static void find_condition(const cs_x86 *x86, struct decoded *decoded)
{
    bool is_long = x86->opcode[0] == 0x0f;
    unsigned opcode = x86->opcode[is_long], row = opcode >> 4;
    decoded->condition = opcode & 15;
    decoded->operation = row == (is_long ? 8 : 7) ? OP_BRANCH
                         : is_long && row == 9    ? OP_SET
                         : is_long && row == 4    ? OP_SELECT
                                                  : OP_OTHER;
}

static const struct decoded *decode(struct emulator *emulator, uint64_t address)
{
    struct decoded *decoded = word_map_get_pointer(&emulator->decoded, address);
    if (decoded)
        return decoded;
    struct program *program = emulator->memory.program;
    const struct module *module = program_module_at(program, address);
    const uint8_t *bytes = NULL;
    size_t size = LONGEST_INSTRUCTION;
    while (module && size && !(bytes = module_bytes(module, address, size)))
        size--;
    if (!emulator->capstone && !cs_open(CS_ARCH_X86, CS_MODE_64, &emulator->capstone))
        cs_option(emulator->capstone, CS_OPT_DETAIL, CS_OPT_ON);
    cs_insn *insn;
    if (!bytes || !cs_disasm(emulator->capstone, bytes, size, address, 1, &insn))
        return NULL;
    const cs_x86 *x86 = &insn->detail->x86;
    struct decoded fresh = {insn->id, insn->size, MIN(x86->op_count, COUNT_OF(fresh.operands))};
    find_condition(x86, &fresh);
    for (size_t i = 0; i < fresh.count; i++) {
        struct operand *operand = &fresh.operands[i];
        *operand = x86_translate_operand(insn, &x86->operands[i]);
        fresh.high_bytes |= x86_is_high_byte(&x86->operands[i]) << i;
        if (operand->size > 2 * WORD_SIZE ||
            (operand->kind == OPERAND_REGISTER && operand->base == NO_REGISTER))
            fresh.id = X86_INS_INVALID;
    }
    cs_free(insn, 1);
    decoded = arena_copy(&emulator->memory.pages, &fresh, sizeof fresh);
    arena_check(&program->arena,
                decoded && word_map_set(&emulator->decoded, address, (uintptr_t)decoded));
    return decoded;
}

static void push(struct emulator *emulator, uint64_t value)
{
    emulator_store(emulator, emulator->registers[RSP] -= WORD_SIZE, WORD_SIZE, value);
}

static uint64_t pop(struct emulator *emulator)
{
    return emulator_load(emulator, (emulator->registers[RSP] += WORD_SIZE) - WORD_SIZE, WORD_SIZE);
}

struct step {
    struct emulator *emulator;
    const struct decoded *decoded;
};

static uint64_t address_of(struct step step, size_t index)
{
    const struct operand *operand = &step.decoded->operands[index];
    const uint64_t *registers = step.emulator->registers;
    return operand->number + (operand->is_opaque ? SANDBOX_THREAD_DATA : 0) +
           (operand->base == NO_REGISTER ? 0 : registers[operand->base]) +
           (operand->index == NO_REGISTER ? 0 : registers[operand->index] * operand->scale);
}

static unsigned width_of(struct step step, size_t index)
{
    return 8 * MIN(MAX(step.decoded->operands[index].size, 1), WORD_SIZE);
}

/// `lane` is 1 for the upper half of a vector.
static uint64_t get_lane(struct step step, size_t index, unsigned lane)
{
    const struct operand *operand = &step.decoded->operands[index];
    unsigned bits = width_of(step, index);
    if (operand->kind == OPERAND_MEMORY)
        return emulator_load(step.emulator, address_of(step, index) + lane * 8UL, bits / 8);
    if (operand->kind != OPERAND_REGISTER)
        return operand->number;
    unsigned shift = step.decoded->high_bytes >> index & 1 ? 8 : 0;
    return low_bits(step.emulator->registers[operand->base + lane] >> shift, bits);
}

static void set_lane(struct step step, size_t index, unsigned lane, uint64_t value)
{
    const struct operand *operand = &step.decoded->operands[index];
    unsigned bits = width_of(step, index);
    if (operand->kind == OPERAND_MEMORY) {
        emulator_store(step.emulator, address_of(step, index) + lane * 8UL, bits / 8, value);
    } else if (operand->kind == OPERAND_REGISTER) {
        unsigned shift = step.decoded->high_bytes >> index & 1 ? 8 : 0;
        uint64_t *held = &step.emulator->registers[operand->base + lane];
        uint64_t others = bits >= 32 ? 0 : *held & ~(low_bits(UINT64_MAX, bits) << shift);
        *held = others | low_bits(value, bits) << shift;
    }
}

static uint64_t get(struct step step, size_t index)
{
    return get_lane(step, index, 0);
}

static void set(struct step step, size_t index, uint64_t value)
{
    set_lane(step, index, 0, value);
}

static void set_vector(struct step step, uint64_t low, uint64_t high)
{
    set_lane(step, 0, 0, low);
    if (step.decoded->operands[0].size > WORD_SIZE)
        set_lane(step, 0, 1, high);
}

static uint64_t compute(struct step step, enum operation operation, uint64_t left, uint64_t right)
{
    return flags_compute(&step.emulator->flags, operation, left, right, width_of(step, 0));
}

/// With AVX the two sources follow the destination, and without it the destination is the first.
static bool run_vector(struct step step)
{
    size_t second = step.decoded->count - 1, first = second ? second - 1 : 0;
    bool is_to_memory = step.decoded->operands[0].kind == OPERAND_MEMORY;
    switch (step.decoded->id) {
#define EITHER(name) X86_INS_##name : case X86_INS_V##name
    case EITHER(MOVUPS):
    case EITHER(MOVAPS):
    case EITHER(MOVUPD):
    case EITHER(MOVAPD):
    case EITHER(MOVDQU):
    case EITHER(MOVDQA):
        set_vector(step, get(step, 1), get_lane(step, 1, 1));
        return true;
    case EITHER(MOVQ):
    case EITHER(MOVD):
        set_vector(step, get(step, 1), 0);
        return true;
    case EITHER(MOVDDUP):
        set_vector(step, get(step, 1), get(step, 1));
        return true;
    case EITHER(MOVHPS):
    case EITHER(MOVLHPS):
    case EITHER(PUNPCKLQDQ):
        if (is_to_memory)
            set(step, 0, get_lane(step, 1, 1));
        else
            set_vector(step, get(step, first), get(step, second));
        return true;
    case EITHER(MOVHLPS):
        set_vector(step, get_lane(step, second, 1), get_lane(step, first, 1));
        return true;
    case EITHER(PXOR):
    case EITHER(XORPS):
        set_vector(step, get(step, first) ^ get(step, second),
                   get_lane(step, first, 1) ^ get_lane(step, second, 1));
        return true;
    case EITHER(PADDQ):
        set_vector(step, get(step, first) + get(step, second),
                   get_lane(step, first, 1) + get_lane(step, second, 1));
        return true;
    case EITHER(PSHUFD): {
        uint64_t words[] = {get(step, 1), get_lane(step, 1, 1)}, result[2] = {0};
        for (unsigned i = 0; i < 4; i++) {
            unsigned pick = get(step, 2) >> 2 * i & 3;
            result[i / 2] |= (uint64_t)(uint32_t)(words[pick / 2] >> pick % 2 * 32) << i % 2 * 32;
        }
        set_vector(step, result[0], result[1]);
        return true;
    }
    case EITHER(MOVSD):
    case EITHER(MOVSS):
    case EITHER(MOVLPS):
        if (step.decoded->operands[second].kind == OPERAND_MEMORY && is_to_memory)
            return false;
        set(step, 0, get(step, second));
        return true;
    default:
        // Floating point, such as a guard's statistics, has no bearing on whom it wakes.
        if (step.decoded->operands[0].kind != OPERAND_REGISTER ||
            step.decoded->operands[0].base < FIRST_LANE)
            return false;
        set_vector(step, 0, 0);
        return true;
    }
}

static enum operation arithmetic_of(unsigned id)
{
    static const uint8_t operations[X86_INS_ENDING] = {
        [X86_INS_ADD] = OP_ADD,          [X86_INS_SUB] = OP_SUBTRACT,
        [X86_INS_AND] = OP_AND,          [X86_INS_OR] = OP_OR,
        [X86_INS_XOR] = OP_XOR,          [X86_INS_SHL] = OP_SHIFT_LEFT,
        [X86_INS_SAL] = OP_SHIFT_LEFT,   [X86_INS_SHR] = OP_SHIFT_RIGHT,
        [X86_INS_SAR] = OP_SHIFT_SIGNED, [X86_INS_INC] = OP_ADD,
        [X86_INS_DEC] = OP_SUBTRACT,     [X86_INS_CMP] = OP_COMPARE,
        [X86_INS_TEST] = OP_TEST,        [X86_INS_BT] = OP_TEST_BIT,
    };
    return id < COUNT_OF(operations) ? operations[id] : OP_OTHER;
}

static void compare_and_exchange(struct step step)
{
    uint64_t *expected = &step.emulator->registers[RAX], found = get(step, 0);
    unsigned bits = width_of(step, 0);
    if (compute(step, OP_COMPARE, *expected, found))
        *expected = (bits >= 32 ? 0 : *expected - low_bits(*expected, bits)) | found;
    else
        set(step, 0, get(step, 1));
}

/// With RDX and RAX as one number. False for a division that would trap, or one of small numbers.
static bool multiply_or_divide(struct step step)
{
    uint64_t *registers = step.emulator->registers, operand = get(step, 0);
    unsigned id = step.decoded->id, bits = width_of(step, 0);
    bool is_signed = id == X86_INS_IMUL || id == X86_INS_IDIV;
    bool divides = id == X86_INS_DIV || id == X86_INS_IDIV;
    // The upper half of a dividend is taken to be the extension of the lower, as compilers make it.
    __int128 left =
        is_signed ? (__int128)sign_extend(registers[RAX], bits) : low_bits(registers[RAX], bits);
    __int128 right = is_signed ? (__int128)sign_extend(operand, bits) : operand;
    if (bits < 32 || (divides && !right))
        return false;
    unsigned __int128 product = (unsigned __int128)left * right;
    registers[RAX] = low_bits(divides ? (uint64_t)(left / right) : (uint64_t)product, bits);
    registers[RDX] =
        low_bits(divides ? (uint64_t)(left % right) : (uint64_t)(product >> bits), bits);
    return true;
}

static bool run_integer(struct step step)
{
    uint64_t *registers = step.emulator->registers;
    unsigned id = step.decoded->id, count = step.decoded->count;
    switch (id) {
    case X86_INS_MOV:
    case X86_INS_MOVABS:
    case X86_INS_MOVZX:
        set(step, 0, get(step, 1));
        return true;
    case X86_INS_MOVSX:
    case X86_INS_MOVSXD:
        set(step, 0, sign_extend(get(step, 1), width_of(step, 1)));
        return true;
    case X86_INS_CDQE:
        registers[RAX] = sign_extend(registers[RAX], 32);
        return true;
    case X86_INS_LEA:
        set(step, 0, address_of(step, 1));
        return true;
    case X86_INS_NOT:
        set(step, 0, ~get(step, 0));
        return true;
    case X86_INS_NEG:
        set(step, 0, compute(step, OP_SUBTRACT, 0, get(step, 0)));
        return true;
    case X86_INS_ADC:
    case X86_INS_SBB: {
        uint64_t right = get(step, 1) + step.emulator->flags.carry;
        set(step, 0, compute(step, id == X86_INS_ADC ? OP_ADD : OP_SUBTRACT, get(step, 0), right));
        return true;
    }
    case X86_INS_IMUL:
        if (count == 1)
            return multiply_or_divide(step);
        set(step, 0, get(step, count - 2) * get(step, count - 1));
        return true;
    case X86_INS_MUL:
    case X86_INS_DIV:
    case X86_INS_IDIV:
        return multiply_or_divide(step);
    case X86_INS_CDQ:
    case X86_INS_CQO: {
        unsigned bits = id == X86_INS_CQO ? 64 : 32;
        registers[RDX] = sign_extend(registers[RAX], bits) < 0 ? low_bits(UINT64_MAX, bits) : 0;
        return true;
    }
    case X86_INS_XCHG:
    case X86_INS_XADD: {
        uint64_t left = get(step, 0), right = get(step, 1);
        set(step, 0, id == X86_INS_XADD ? compute(step, OP_ADD, left, right) : right);
        set(step, 1, left);
        return true;
    }
    case X86_INS_CMPXCHG:
        compare_and_exchange(step);
        return true;
    case X86_INS_PUSH:
        push(step.emulator, get(step, 0));
        return true;
    case X86_INS_POP:
        set(step, 0, pop(step.emulator));
        return true;
    case X86_INS_LEAVE:
        registers[RSP] = registers[RBP];
        registers[RBP] = pop(step.emulator);
        return true;
    case X86_INS_NOP:
    case X86_INS_ENDBR64:
    case X86_INS_PAUSE:
    case X86_INS_MFENCE:
    case X86_INS_VZEROUPPER:
        return true;
    default:
        return run_vector(step);
    }
}

static enum emulated run(struct step step)
{
    struct emulator *emulator = step.emulator;
    const struct decoded *decoded = step.decoded;
    if (decoded->operation != OP_OTHER) {
        if ((decoded->condition & ~1U) == IF_UNKNOWN)
            return EMULATED_NOTHING;
        bool holds = flags_hold(&emulator->flags, decoded->condition);
        if (decoded->operation != OP_BRANCH)
            set(step, 0, decoded->operation == OP_SET ? holds : get(step, holds));
        else if (holds)
            emulator->next = get(step, 0);
        return decoded->operation == OP_BRANCH && holds ? EMULATED_JUMP : EMULATED_PLAIN;
    }
    if (decoded->id == X86_INS_RET) {
        emulator->next = pop(emulator);
        return EMULATED_RETURN;
    }
    if (decoded->id == X86_INS_CALL || decoded->id == X86_INS_JMP) {
        uint64_t target = get(step, 0);
        if (decoded->id == X86_INS_CALL)
            push(emulator, emulator->next);
        emulator->next = target;
        return decoded->id == X86_INS_CALL ? EMULATED_CALL : EMULATED_JUMP;
    }
    enum operation operation = arithmetic_of(decoded->id);
    if (operation == OP_OTHER)
        return run_integer(step) ? EMULATED_PLAIN : EMULATED_NOTHING;
    uint64_t result = compute(step, operation, get(step, 0), decoded->count > 1 ? get(step, 1) : 1);
    if (operation < OP_COMPARE)
        set(step, 0, result);
    return EMULATED_PLAIN;
}

enum emulated x86_emulate(struct emulator *emulator)
{
    const struct decoded *decoded = decode(emulator, emulator->next);
    if (!decoded || decoded->id == X86_INS_INVALID)
        return EMULATED_NOTHING;
    emulator->next += decoded->length;
    return run((struct step){emulator, decoded});
}
