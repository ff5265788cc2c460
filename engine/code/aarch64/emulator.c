/// On aarch64 the decoder keeps all that the emulator needs, so its parts are run as they are.
#include "code/emulator.h"

#include "code/aarch64/encoding.h"
#include "code/instruction_set.h"

/// The parts of the instruction at an address, of which the last has a length. NULL if there are
/// none.
static const struct instruction *decode(struct emulator *emulator, uint64_t address)
{
    const struct instruction *parts = word_map_get_pointer(&emulator->decoded, address);
    if (parts)
        return parts;
    struct program *program = emulator->memory.program;
    const struct module *module = program_module_at(program, address);
    AUTO_VECTOR instruction_list list = {0};
    if (!module ||
        !arena_check(
            &program->arena,
            module_decode(module, (struct range){address, address + INSTRUCTION_BYTES}, &list)) ||
        !list.count)
        return NULL;
    parts = arena_copy(&emulator->memory.pages, list.items, list.count * sizeof *list.items);
    arena_check(&program->arena,
                parts && word_map_set(&emulator->decoded, address, (uintptr_t)parts));
    return parts;
}

static unsigned width_of(const struct operand *operand)
{
    return 8 * MIN(MAX(operand->size, 1), WORD_SIZE);
}

static uint64_t address_of(const struct emulator *emulator, const struct operand *operand)
{
    return operand->number + (operand->is_opaque ? SANDBOX_THREAD_DATA : 0) +
           (operand->base == NO_REGISTER ? 0 : emulator->registers[operand->base]) +
           (operand->index == NO_REGISTER ? 0
                                          : emulator->registers[operand->index] * operand->scale);
}

/// `lane` is 1 for the upper half of a vector.
static uint64_t get(struct emulator *emulator, const struct operand *operand, unsigned lane)
{
    if (operand->kind == OPERAND_MEMORY)
        return emulator_load(emulator, address_of(emulator, operand) + lane * 8UL,
                             width_of(operand) / 8);
    if (operand->kind != OPERAND_REGISTER)
        return operand->number;
    // Of the registers that are not followed, a function saves halves without a thought.
    if (operand->base == NO_REGISTER) {
        emulator->has_failed |= operand->size > WORD_SIZE;
        return 0;
    }
    return low_bits(emulator->registers[operand->base + lane], width_of(operand));
}

static void set(struct emulator *emulator, const struct operand *operand, unsigned lane,
                uint64_t value)
{
    if (operand->kind == OPERAND_MEMORY)
        emulator_store(emulator, address_of(emulator, operand) + lane * 8UL, width_of(operand) / 8,
                       value);
    else if (operand->kind == OPERAND_REGISTER && operand->base != NO_REGISTER)
        emulator->registers[operand->base + lane] = low_bits(value, width_of(operand));
}

static uint64_t calculate(struct emulator *emulator, const struct instruction *part,
                          enum operation operation, const struct operand *sources,
                          struct flags *flags)
{
    uint64_t left = get(emulator, &sources[0], 0), right = get(emulator, &sources[1], 0);
    unsigned bits = width_of(&sources[0]);
    __int128 signed_left = sign_extend(left, bits), signed_right = sign_extend(right, bits);
    switch (operation) {
    case OP_MULTIPLY:
        return left * right;
    case OP_MULTIPLY_HIGH:
        return (unsigned __int128)left * right >> 64;
    case OP_MULTIPLY_HIGH_SIGNED:
        return signed_left * signed_right >> 64;
    case OP_DIVIDE:
        return right ? left / right : 0;
    case OP_DIVIDE_SIGNED:
        return signed_right ? signed_left / signed_right : 0;
    default:
        left = flags_compute(flags, operation, left, right, bits);
        flags->carry ^= part->inverts_carry;
        return left;
    }
}

static void run_other(struct emulator *emulator, const struct instruction *part)
{
    const struct operand *operands = part->operands;
    if (part->exchanges) {
        if (get(emulator, &operands[0], 0) == get(emulator, &operands[2], 0))
            set(emulator, &operands[0], 0, get(emulator, &operands[1], 0));
        return;
    }
    // Floating point, such as a guard's statistics, has no bearing on whom it wakes.
    emulator->has_failed |= operands[0].kind != OPERAND_REGISTER || operands[0].base < FIRST_LANE ||
                            operands[0].base >= MACHINE_REGISTERS - 2 || part->spoils_flags;
    for (unsigned lane = 0; !emulator->has_failed && lane < 2; lane++)
        set(emulator, &operands[0], lane, 0);
}

static enum emulated run(struct emulator *emulator, const struct instruction *part)
{
    const struct operand *operands = part->operands;
    enum operation operation = part->operation;
    struct flags unused, *flags = part->keeps_flags ? &unused : &emulator->flags;
    switch (operation) {
    case OP_MOVE:
    case OP_MOVE_SIGNED:
    case OP_JOIN_LANES: {
        uint64_t low = get(emulator, &operands[1], 0);
        uint64_t high = operation == OP_JOIN_LANES     ? get(emulator, &operands[2], 0)
                        : operands[1].size > WORD_SIZE ? get(emulator, &operands[1], 1)
                                                       : 0;
        set(emulator, &operands[0], 0,
            operation == OP_MOVE_SIGNED ? (uint64_t)sign_extend(low, width_of(&operands[1])) : low);
        if (operands[0].size > WORD_SIZE)
            set(emulator, &operands[0], 1, high);
        break;
    }
    case OP_ADDRESS:
        set(emulator, &operands[0], 0, address_of(emulator, &operands[1]));
        break;
    case OP_ADD ... OP_SHIFT_SIGNED:
    case OP_MULTIPLY ... OP_DIVIDE_SIGNED:
        set(emulator, &operands[0], 0, calculate(emulator, part, operation, operands + 1, flags));
        break;
    case OP_COMPARE:
    case OP_TEST:
        if (operands[2].kind && !flags_hold(flags, part->condition))
            flags_assign(flags, operands[2].number);
        else
            calculate(emulator, part, operation, operands, flags);
        break;
    case OP_SELECT:
        set(emulator, &operands[0], 0,
            get(emulator, &operands[flags_hold(&emulator->flags, part->condition) ? 1 : 2], 0));
        break;
    case OP_BRANCH:
        if (operands[1].kind)
            calculate(emulator, part, OP_TEST, operands + 1, &unused);
        if (!flags_hold(operands[1].kind ? &unused : &emulator->flags, part->condition))
            break;
        emulator->next = operands[0].number;
        return EMULATED_JUMP;
    case OP_JUMP:
        emulator->next = get(emulator, &operands[0], 0);
        return EMULATED_JUMP;
    case OP_CALL:
        emulator->next = get(emulator, &operands[0], 0);
        emulator->registers[LINK_REGISTER] = part->address + INSTRUCTION_BYTES;
        emulator->unpushed_calls++;
        return EMULATED_CALL;
    case OP_RETURN:
        emulator_return(emulator);
        return EMULATED_RETURN;
    case OP_OTHER:
        run_other(emulator, part);
        break;
    default:
        emulator->has_failed |= operation != OP_NOTHING;
    }
    return EMULATED_PLAIN;
}

enum emulated aarch64_emulate(struct emulator *emulator)
{
    const struct instruction *part = decode(emulator, emulator->next);
    if (!part)
        return EMULATED_NOTHING;
    emulator->next += INSTRUCTION_BYTES;
    while (!part->length)
        run(emulator, part++);
    return run(emulator, part);
}
