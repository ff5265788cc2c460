#include "code/machine.h"

#include "debuginfo/program.h"

const uint8_t argument_registers[ARGUMENT_COUNT] = {
    FIRST_ARGUMENT, SECOND_ARGUMENT, THIRD_ARGUMENT, RCX, R8, R9};

static const struct value unknown = {0};

/// In `steady_slots`, which otherwise hold an offset in the frame plus one.
#define UNSTEADY UINT64_MAX

struct step {
    struct machine *machine;
    struct machine_context *context;
    const struct instruction *instruction;
    uint32_t index;
    struct effect effect;
};

void machine_init(struct machine *machine)
{
    *machine = (struct machine){0};
    machine->registers[FIRST_ARGUMENT] = value_in_frame(0);
    machine->registers[STACK_POINTER] = (struct value){.kind = VALUE_STACK, .width = 8};
}

struct value value_add(struct value value, int64_t addend)
{
    if (value.kind == VALUE_UNKNOWN || value.kind == VALUE_TABLE)
        return addend ? unknown : value;
    value.number = (int64_t)((uint64_t)value.number + (uint64_t)addend);
    return value;
}

/// The low bytes of a value.
static struct value narrow(struct value value, uint8_t size)
{
    if (size >= 8 && value.width >= 8)
        return value;
    if (value.kind == VALUE_NUMBER && value.width >= size)
        value.number = (int64_t)low_bits(value.number, 8 * size);
    else if (value.kind != VALUE_OPAQUE && value.kind != VALUE_TABLE)
        return unknown;
    value.width = MIN(value.width, size);
    return value;
}

static bool is_tracked(struct value address)
{
    return (address.kind == VALUE_FRAME || address.kind == VALUE_STACK) &&
           address.number > INT32_MIN / 2 && address.number < INT32_MAX / 2;
}

static void remove_cell(struct machine *machine, uint32_t index)
{
    machine->cell_count--;
    memmove(&machine->cells[index], &machine->cells[index + 1],
            (machine->cell_count - index) * sizeof *machine->cells);
}

static void remember(struct machine *machine, struct value address, uint8_t size,
                     struct value value)
{
    for (uint32_t i = machine->cell_count; i--;) {
        const struct cell *cell = &machine->cells[i];
        if (cell->base == address.kind && cell->offset < address.number + size &&
            address.number < cell->offset + cell->size)
            remove_cell(machine, i);
    }
    if (value.kind == VALUE_UNKNOWN)
        return;
    if (machine->cell_count == MAX_CELLS) {
        // All else hangs on the frame's address, so a copy of that goes last.
        uint32_t oldest = 0;
        while (oldest < MAX_CELLS / 2 && (value_is_frame(machine->cells[oldest].value) ||
                                          machine->cells[oldest].value.is_seeded))
            oldest++;
        remove_cell(machine, oldest);
    }
    machine->cells[machine->cell_count++] =
        (struct cell){address.kind, size, (int32_t)address.number, value};
}

void machine_seed(struct machine *machine, int32_t offset, uint8_t size, struct value value)
{
    remember(machine, value_in_frame(offset), size, value);
}

struct value machine_peek(const struct machine *machine, const struct machine_context *context,
                          struct value address, uint8_t size)
{
    if (!is_tracked(address))
        return unknown;
    for (const struct cell *cell = machine->cells; cell < machine->cells + machine->cell_count;
         cell++) {
        int64_t skipped = address.number - cell->offset;
        if (cell->base != address.kind || skipped < 0 || skipped + size > cell->size)
            continue;
        struct value value = cell->value;
        if (skipped && (value.kind != VALUE_NUMBER || skipped + size > value.width))
            return unknown;
        if (skipped)
            value.number = (int64_t)((uint64_t)value.number >> 8 * skipped);
        return narrow(value, size);
    }
    uint64_t steady = address.kind == VALUE_STACK && size == 8
                          ? word_map_get(&context->steady_slots, address.number)
                          : 0;
    return steady && steady != UNSTEADY ? value_in_frame((int64_t)steady - 1) : unknown;
}

/// A new opaque value. In a loop, copies of the one from the last time round are no longer it.
static struct value fresh(const struct step *step, unsigned lane, uint8_t width)
{
    struct machine *machine = step->machine;
    uint32_t origin = step->index | lane << 31;
    if (origin == step->context->frame_origin)
        return value_in_frame(0);
    for (size_t i = 0; i < MACHINE_REGISTERS; i++)
        if (machine->registers[i].kind == VALUE_OPAQUE && machine->registers[i].origin == origin)
            machine->registers[i] = unknown;
    for (uint32_t i = machine->cell_count; i--;)
        if (machine->cells[i].value.kind == VALUE_OPAQUE &&
            machine->cells[i].value.origin == origin)
            remove_cell(machine, i);
    return (struct value){.kind = VALUE_OPAQUE, .width = width, .origin = origin};
}

static struct value add_values(struct value left, struct value right)
{
    // Entries of a table are relative to its start, which is added before the jump.
    if (left.kind == VALUE_TABLE || right.kind == VALUE_TABLE)
        return left.kind == VALUE_TABLE ? left : right;
    if (left.kind == VALUE_NUMBER && right.kind != VALUE_NUMBER)
        return value_add(right, left.number);
    if (right.kind != VALUE_NUMBER)
        return unknown;
    left = value_add(left, right.number);
    left.is_seeded |= right.is_seeded;
    return left;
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
    return value_add(add_values(base, index), operand->number);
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
    const uint8_t *constant = is_tracked(address)
                                  ? NULL
                                  : constant_bytes(step->context->module, fixed + lane * 8UL, size);
    if (constant && address.kind == VALUE_NUMBER) {
        struct value value = value_number((int64_t)load_unsigned(constant, size));
        value.is_seeded = address.is_seeded;
        return narrow(value, size);
    }
    if (constant && size >= 4 && !operand->is_opaque)
        return (struct value){.kind = VALUE_TABLE, .width = size, .number = (int64_t)fixed};

    struct value value = machine_peek(step->machine, step->context, address, size);
    if (value.kind == VALUE_UNKNOWN) {
        value = fresh(step, lane, size);
        if (is_tracked(address))
            remember(step->machine, address, size, value);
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
    return narrow(*held, MIN(operand->size, 8));
}

static void note_stack_store(struct machine_context *context, int64_t offset, struct value value)
{
    uint64_t before = word_map_get(&context->steady_slots, offset);
    uint64_t now = value.kind == VALUE_FRAME && value.number >= 0 ? value.number + 1UL : UNSTEADY;
    if (now != before && !word_map_set(&context->steady_slots, offset, before ? UNSTEADY : now))
        context->is_out_of_memory = true;
}

static void store(struct step *step, struct value address, uint8_t size, struct value value,
                  unsigned lane)
{
    if (!lane) {
        step->effect.store_address = address;
        step->effect.store_size = size;
    }
    address = value_add(address, lane * 8L);
    value = narrow(value, MIN(size, 8));
    step->effect.stored[lane] = value;
    if (!is_tracked(address))
        return;
    remember(step->machine, address, value.kind == VALUE_UNKNOWN && !lane ? size : MIN(size, 8),
             value);
    if (address.kind == VALUE_STACK)
        note_stack_store(step->context, address.number, value);
}

static void write_operand(struct step *step, const struct operand *operand, struct value value,
                          unsigned lane)
{
    if (operand->kind == OPERAND_MEMORY) {
        store(step, address_of(step, operand, &(uint64_t){0}), operand->size, value, lane);
    } else if (operand->kind == OPERAND_REGISTER && operand->base != NO_REGISTER) {
        value = narrow(value, MIN(operand->size, 8));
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
        return add_values(left, right);
    if (operation == OP_SUBTRACT && right.kind == VALUE_NUMBER)
        return value_add(left, (int64_t) - (uint64_t)right.number);
    // After a function aligns its stack, the slots are still apart from each other and from the
    // old.
    return operation == OP_AND && left.kind == VALUE_STACK ? value_add(left, -STACK_REALIGNMENT)
                                                           : unknown;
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

static bool merge_value(struct value *value, struct value other)
{
    struct value before = *value;
    if (value->kind != other.kind || value->number != other.number ||
        (value->kind == VALUE_OPAQUE && value->origin != other.origin)) {
        *value = unknown;
    } else {
        value->width = MIN(value->width, other.width);
        value->is_stale |= other.is_stale;
        if (value->origin != other.origin)
            value->origin = NO_INSTRUCTION;
    }
    return value->kind != before.kind || value->width != before.width ||
           value->origin != before.origin;
}

bool machine_merge(struct machine *machine, const struct machine *other)
{
    bool changed = false;
    for (size_t i = 0; i < MACHINE_REGISTERS; i++)
        if (machine->registers[i].kind != VALUE_UNKNOWN)
            changed |= merge_value(&machine->registers[i], other->registers[i]);
    for (uint32_t i = machine->cell_count; i--;) {
        struct cell *cell = &machine->cells[i];
        struct value theirs = unknown;
        for (const struct cell *twin = other->cells; twin < other->cells + other->cell_count;
             twin++)
            if (twin->base == cell->base && twin->offset == cell->offset &&
                twin->size == cell->size)
                theirs = twin->value;
        changed |= merge_value(&cell->value, theirs);
        if (cell->value.kind == VALUE_UNKNOWN)
            remove_cell(machine, i);
    }
    machine->flags.are_known = false;
    return changed;
}
