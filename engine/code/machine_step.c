/// What each operation does to a machine.
#include "code/machine.h"
#include "debuginfo/program.h"

static const struct value unknown = {0};

struct step {
    struct machine *machine;
    struct machine_context *context;
    const struct instruction *instruction;
    uint32_t index;
    struct effect effect;
};

/// A new opaque value. In a loop, copies of the one from the last time round are no longer it.
static struct value fresh(const struct step *step, unsigned lane, uint8_t width)
{
    uint32_t origin = step->index | lane << 31;
    if (origin == step->context->frame_origin)
        return value_in_frame(0);
    machine_forget(step->machine, origin);
    return (struct value){.kind = VALUE_OPAQUE, .width = width, .origin = origin};
}

/// `fixed` receives the part of the address that is a plain number.
static struct value address_of(const struct step *step, const struct operand *operand,
                               uint64_t *fixed)
{
    const struct value *registers = step->machine->registers;
    struct value base = operand->base == NO_REGISTER ? value_number(0) : registers[operand->base];
    struct value index =
        operand->index == NO_REGISTER ? value_number(0) : registers[operand->index];
    if (index.kind == VALUE_NUMBER)
        index.number = (int64_t)((uint64_t)index.number * MAX(operand->scale, 1));
    else if (operand->scale > 1)
        index = unknown;
    *fixed = (uint64_t)operand->number + (base.kind == VALUE_NUMBER ? base.number : 0) +
             (index.kind == VALUE_NUMBER ? index.number : 0);
    if (operand->is_opaque || (base.kind == VALUE_NUMBER && base.width < 8) ||
        (index.kind == VALUE_NUMBER && index.width < 8))
        return unknown;
    return value_add(value_sum(base, index), operand->number);
}

/// The bytes at an address if the program cannot change them.
static const uint8_t *constant_bytes(const struct module *module, uint64_t address, size_t size)
{
    VECTOR_EACH (segment, &module->segments)
        if (range_contains(segment->range, address) && !segment->writable)
            return module_bytes(module, address, size);
    return NULL;
}

static struct value load(struct step *step, const struct operand *operand, unsigned lane)
{
    uint8_t size = MIN(operand->size, 8);
    // A pointer is named when it is used, so that a later copy of it in the frame is recognized.
    struct value *registers = step->machine->registers;
    if (operand->size == 8 && operand->base < FIRST_LANE &&
        registers[operand->base].kind == VALUE_UNKNOWN)
        registers[operand->base] = fresh(step, 1, 8);
    uint64_t fixed;
    struct value address = value_add(address_of(step, operand, &fixed), lane * 8L);
    if (!lane) {
        step->effect.load_address = address;
        step->effect.load_size = operand->size;
    }
    const uint8_t *constant = machine_can_track(address)
                                  ? NULL
                                  : constant_bytes(step->context->module, fixed + lane * 8UL, size);
    if (constant && address.kind == VALUE_NUMBER) {
        struct value value = value_number((int64_t)load_unsigned(constant, size));
        value.is_seeded = address.is_seeded;
        return value_narrow(value, size);
    }
    if (constant && size >= 4 && !operand->is_opaque)
        return (struct value){.kind = VALUE_TABLE, .width = size, .number = (int64_t)fixed};

    struct value value = machine_peek(step->machine, step->context, address, size);
    if (value.kind == VALUE_UNKNOWN) {
        value = fresh(step, lane, size);
        if (machine_can_track(address))
            machine_remember(step->machine, address, size, value);
    }
    return value;
}

static struct value read_operand(struct step *step, const struct operand *operand, unsigned lane)
{
    if (operand->kind == OPERAND_MEMORY)
        return load(step, operand, lane);
    if (operand->kind == OPERAND_NUMBER) {
        struct value value = value_number(operand->number);
        value.origin = step->index;
        return value;
    }
    if (operand->kind != OPERAND_REGISTER || operand->base == NO_REGISTER)
        return unknown;
    // Naming a value as it is copied is what later shows that the copies are equal.
    struct value *held = &step->machine->registers[operand->base + lane];
    if (held->kind == VALUE_UNKNOWN && step->instruction->operation == OP_MOVE)
        *held = fresh(step, lane, 8);
    held->is_stale = false;
    return value_narrow(*held, MIN(operand->size, 8));
}

static void store(struct step *step, struct value address, uint8_t size, struct value value,
                  unsigned lane)
{
    if (!lane) {
        step->effect.store_address = address;
        step->effect.store_size = size;
    }
    address = value_add(address, lane * 8L);
    value = value_narrow(value, MIN(size, 8));
    step->effect.stored[lane] = value;
    if (!machine_can_track(address))
        return;
    machine_remember(step->machine, address,
                     value.kind == VALUE_UNKNOWN && !lane ? size : MIN(size, 8), value);
    if (address.kind == VALUE_STACK)
        machine_note_stack_store(step->context, address.number, value);
}

static void write_operand(struct step *step, const struct operand *operand, struct value value,
                          unsigned lane)
{
    if (operand->kind == OPERAND_MEMORY) {
        store(step, address_of(step, operand, &(uint64_t){0}), operand->size, value, lane);
    } else if (operand->kind == OPERAND_REGISTER && operand->base != NO_REGISTER) {
        value = value_narrow(value, MIN(operand->size, 8));
        value.is_stale = false;
        // Writing 32 bits clears the rest of the register.
        if (value.kind == VALUE_NUMBER && operand->size >= 4)
            value.width = 8;
        step->machine->registers[operand->base + lane] = value;
    }
}

static void move(struct step *step)
{
    const struct operand *to = &step->instruction->operands[0];
    const struct operand *from = &step->instruction->operands[1];
    struct value value = read_operand(step, from, 0);
    struct value upper = to->size == 16 && from->size == 16 ? read_operand(step, from, 1) : unknown;
    if (value.kind == VALUE_NUMBER) {
        if (step->instruction->operation == OP_MOVE_SIGNED)
            value.number = sign_extend(value.number, 8 * from->size);
        value.width = 8;
    }
    write_operand(step, to, value, 0);
    if (to->size == 16)
        write_operand(step, to, upper, 1);
}

static struct value calculate(struct step *step, enum operation operation,
                              const struct operand *operands, struct flags *flags)
{
    struct value left = read_operand(step, &operands[0], 0);
    struct value right = read_operand(step, &operands[1], 0);
    bool is_with_itself = operands[0].kind == OPERAND_REGISTER &&
                          operands[1].kind == OPERAND_REGISTER &&
                          operands[0].base == operands[1].base;
    if (is_with_itself && (operation == OP_XOR || operation == OP_SUBTRACT)) {
        left = right = value_number(0);
        left.origin = step->index;
    }
    // Any number but 0 will do for a frame's address in a test for null.
    if (left.kind == VALUE_FRAME &&
        ((operation == OP_TEST && is_with_itself) ||
         (operation == OP_COMPARE && right.kind == VALUE_NUMBER && !right.number))) {
        left = value_number(1);
        right = value_number(operation == OP_TEST);
    }

    flags->are_known = left.kind == VALUE_NUMBER && right.kind == VALUE_NUMBER;
    flags->are_seeded = left.is_seeded || right.is_seeded;
    if (flags->are_known) {
        left.number = (int64_t)flags_compute(flags, operation, left.number, right.number,
                                             8 * MIN(MAX(operands[0].size, 1), 8));
        left.is_seeded = flags->are_seeded;
        flags->carry ^= step->instruction->inverts_carry;
        flags->are_known = operation < OP_SHIFT_LEFT || operation > OP_SHIFT_SIGNED;
        return left;
    }
    if (operation == OP_ADD)
        return value_sum(left, right);
    if (operation == OP_SUBTRACT && right.kind == VALUE_NUMBER)
        return value_add(left, (int64_t) - (uint64_t)right.number);
    // After a function aligns its stack, the slots are still apart from each other and from the
    // old.
    return operation == OP_AND && left.kind == VALUE_STACK ? value_add(left, -STACK_REALIGNMENT)
                                                           : unknown;
}

static void compare(struct step *step)
{
    const struct instruction *instruction = step->instruction;
    struct flags *flags = &step->machine->flags, before = *flags;
    calculate(step, instruction->operation, instruction->operands, flags);
    if (!instruction->operands[2].kind)
        return;
    if (before.are_known && !flags_hold(&before, instruction->condition)) {
        *flags = before;
        flags_assign(flags, instruction->operands[2].number);
    }
    flags->are_known &= before.are_known;
    flags->are_seeded |= before.are_seeded;
}

static void decide_branch(struct step *step)
{
    const struct operand *tested = &step->instruction->operands[1];
    struct flags own = {0}, *flags = tested->kind ? &own : &step->machine->flags;
    if (tested->kind)
        calculate(step, OP_TEST, tested, &own);
    unsigned condition = step->instruction->condition;
    step->effect.is_decided = flags->are_known && (condition & ~1U) != IF_UNKNOWN;
    step->effect.is_taken = flags_hold(flags, condition);
    step->effect.is_seeded = step->effect.is_decided && flags->are_seeded;
}

/// The result of an instruction that depends on the flags. Flags that a loop's first round happened
/// to give must not pass for all, so only assumed ones and those of a dispatch count.
static struct value choose(struct step *step)
{
    const struct instruction *instruction = step->instruction;
    const struct operand *operands = instruction->operands;
    struct flags *own = &step->machine->flags;
    struct flags flags = own->are_known && own->are_seeded ? *own : step->context->assumed;
    struct value result = value_number(flags_hold(&flags, instruction->condition));
    if (instruction->operation != OP_SET) {
        struct value first = read_operand(step, &operands[operands[2].kind ? 2 : 0], 0),
                     second = read_operand(step, &operands[1], 0);
        if (instruction->operation == OP_SELECT) {
            result = result.number ? second : first;
        } else {
            bool is_with_itself =
                operands[1].kind == OPERAND_REGISTER && operands[0].base == operands[1].base;
            bool are_numbers = first.kind == VALUE_NUMBER && second.kind == VALUE_NUMBER;
            result = is_with_itself ? value_number(0)
                     : are_numbers  ? value_add(first, -second.number)
                                    : unknown;
            result = value_add(result, -(int64_t)flags.carry);
            own->are_known = false;
        }
    }
    result.is_seeded |= flags.are_seeded && result.kind == VALUE_NUMBER;
    return flags.are_known && (instruction->condition & ~1U) != IF_UNKNOWN ? result : unknown;
}

static struct value pop(struct step *step)
{
    struct value *stack = &step->machine->registers[STACK_POINTER];
    struct value value = machine_peek(step->machine, step->context, *stack, 8);
    *stack = value_add(*stack, 8);
    return value;
}

static void spoil(struct step *step)
{
    const struct instruction *instruction = step->instruction;
    for (size_t i = instruction->writes_memory; i < COUNT_OF(instruction->operands); i++)
        if (instruction->operands[i].kind == OPERAND_MEMORY)
            load(step, &instruction->operands[i], 0);
    if (instruction->writes_memory)
        write_operand(step, &instruction->operands[0], unknown, 0);
    for (uint64_t rest = instruction->clobbers; rest; rest &= rest - 1)
        step->machine->registers[__builtin_ctzll(rest)] = unknown;
    step->machine->flags.are_known &= !instruction->spoils_flags;
}

/// GCC keeps values in scratch registers across a call of a function that it knows to spare them.
/// Code that reads such a register afterwards can only be relying on that.
static void return_from_call(const struct step *step)
{
    struct machine *machine = step->machine;
    const struct architecture *architecture = step->context->architecture;
    bool is_direct = step->instruction->operands[0].kind == OPERAND_NUMBER;
    uint64_t preserved = architecture->callee_saved | 1U << STACK_POINTER;
    for (size_t i = 0; i < MACHINE_REGISTERS; i++) {
        struct value *value = &machine->registers[i];
        if (preserved >> i & 1)
            continue;
        bool may_be_result =
            i >= LINK_REGISTER || (i == architecture->second_result &&
                                   value->kind != VALUE_NUMBER && !value_is_frame(*value));
        if (!is_direct || may_be_result)
            *value = unknown;
        value->is_stale = true;
    }
    machine->registers[architecture->result] = fresh(step, 0, 8);
    machine->flags.are_known = false;
}

struct effect machine_step(struct machine *machine, struct machine_context *context,
                           const struct instruction *instruction, uint32_t index)
{
    struct step step = {machine, context, instruction, index};
    const struct operand *operands = instruction->operands;
    struct value *registers = machine->registers;
    switch ((enum operation)instruction->operation) {
    case OP_OTHER: {
        struct value offered =
            instruction->exchanges ? read_operand(&step, &operands[1], 0) : unknown;
        spoil(&step);
        step.effect.stored[0] = offered;
        break;
    }
    case OP_MOVE:
    case OP_MOVE_SIGNED:
        move(&step);
        break;
    case OP_ADDRESS:
        write_operand(&step, &operands[0], address_of(&step, &operands[1], &(uint64_t){0}), 0);
        break;
    case OP_JOIN_LANES: {
        struct value upper = read_operand(&step, &operands[2], 0);
        write_operand(&step, &operands[0], read_operand(&step, &operands[1], 0), 0);
        write_operand(&step, &operands[0], upper, 1);
        break;
    }
    case OP_ADD ... OP_SHIFT_SIGNED: {
        struct flags unused, *flags = instruction->keeps_flags ? &unused : &machine->flags;
        write_operand(&step, &operands[0],
                      calculate(&step, instruction->operation, operands + 1, flags), 0);
        break;
    }
    case OP_MULTIPLY ... OP_DIVIDE_SIGNED:
        write_operand(&step, &operands[0], unknown, 0);
        break;
    case OP_COMPARE ... OP_TEST_BIT:
        compare(&step);
        break;
    case OP_SET ... OP_BORROW:
        write_operand(&step, &operands[0], choose(&step), 0);
        break;
    case OP_PUSH: {
        struct value value = read_operand(&step, &operands[0], 0);
        registers[STACK_POINTER] = value_add(registers[STACK_POINTER], -8);
        store(&step, registers[STACK_POINTER], 8, value, 0);
        break;
    }
    case OP_POP:
        write_operand(&step, &operands[0], pop(&step), 0);
        break;
    case OP_LEAVE:
        registers[STACK_POINTER] = registers[FRAME_POINTER];
        registers[FRAME_POINTER] = pop(&step);
        break;
    case OP_CALL:
        step.effect.target = read_operand(&step, &operands[0], 0);
        return_from_call(&step);
        break;
    case OP_JUMP:
        step.effect.target = read_operand(&step, &operands[0], 0);
        step.effect.is_seeded = step.effect.target.is_seeded;
        break;
    case OP_BRANCH:
        step.effect.target = read_operand(&step, &operands[0], 0);
        decide_branch(&step);
        break;
    case OP_NOTHING:
    case OP_RETURN:
    case OP_TRAP:
        break;
    }
    return step.effect;
}
