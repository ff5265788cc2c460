/// libdwfl's own unwinder cannot start from sp and pc alone and say what it lacks, and it forgets
/// rbx in any function that does not save it, which is where coroutines keep their frames.
#include "debuginfo/unwind.h"

#include "debuginfo/units.h"

struct evaluation {
    struct program *program;
    const struct thread *thread;
    const struct registers *registers;
    uint64_t call_frame;
    bool lacks_frame_pointer;
};

static bool read_word(const struct evaluation *evaluation, uint64_t address, uint64_t *word)
{
    return target_read_stack(evaluation->program->target, evaluation->thread, address, word,
                             sizeof *word);
}

static bool read_register(struct evaluation *evaluation, uint64_t dwarf_number, uint64_t offset,
                          uint64_t *result)
{
    unsigned number =
        architecture_register(evaluation->program->target->architecture, dwarf_number);
    if (!registers_have(evaluation->registers, number)) {
        evaluation->lacks_frame_pointer |= number == FRAME_POINTER;
        return false;
    }
    *result = evaluation->registers->values[number] + offset;
    return true;
}

static bool combine(uint8_t operation, uint64_t *left, uint64_t right)
{
    if (operation == DW_OP_plus)
        *left += right;
    else if (operation == DW_OP_and)
        *left &= right;
    else if (operation == DW_OP_shl)
        *left <<= right & 63;
    else if (operation == DW_OP_ge)
        *left = (int64_t)*left >= (int64_t)right;
    else
        return false;
    return true;
}

/// Knows the operations that compilers, the C library and the linker's stubs use here.
static bool evaluate(struct evaluation *evaluation, const Dwarf_Op *ops, size_t count,
                     uint64_t *result, bool *is_value)
{
    uint64_t stack[8] = {0};
    uint64_t *top = stack;
    bool done = true;
    for (const Dwarf_Op *op = ops; done && op < ops + count; op++) {
        if (top == &stack[COUNT_OF(stack) - 1])
            return false;
        *is_value = op->atom == DW_OP_stack_value || op->atom == DW_OP_regx;
        if (op->atom == DW_OP_call_frame_cfa)
            *++top = evaluation->call_frame;
        else if (op->atom >= DW_OP_lit0 && op->atom <= DW_OP_lit31)
            *++top = op->atom - DW_OP_lit0;
        else if (op->atom == DW_OP_bregx || op->atom == DW_OP_regx)
            done = read_register(evaluation, op->number, op->number2, ++top);
        else if (op->atom >= DW_OP_breg0 && op->atom <= DW_OP_breg31)
            done = read_register(evaluation, op->atom - DW_OP_breg0, op->number, ++top);
        else if (op->atom == DW_OP_plus_uconst)
            *top += op->number;
        else if (op->atom == DW_OP_deref)
            done = read_word(evaluation, *top, top);
        else if (op->atom != DW_OP_stack_value &&
                 (done = top > stack && combine(op->atom, top - 1, *top)))
            top--;
    }
    *result = *top;
    return done;
}

static Dwarf_Frame *find_rules(struct module *module, uint64_t code)
{
    if (!module->has_loaded_cfi)
        module->cfi = dwarf_getcfi_elf(module->elf);
    module->has_loaded_cfi = true;

    Dwarf_Frame *rules;
    if (module->cfi && !dwarf_cfi_addrframe(module->cfi, code - module->bias, &rules))
        return rules;
    Dwarf_CFI *debug_frame = dwarf_getcfi(module_dwarf(module));
    return debug_frame && !dwarf_cfi_addrframe(debug_frame, code - module->dwarf_bias, &rules)
               ? rules
               : NULL;
}

/// Pointer authentication signs a return address in the bits above the address space, whose size
/// only some cores give. Nothing is mapped there.
static uint64_t strip_signature(const struct ascope_target *target, uint64_t address)
{
    if (!target->architecture->has_link_register || !target->mappings.count)
        return address;
    return low_bits(address,
                    64 - __builtin_clzll((vector_last(&target->mappings)->range.end - 1) | 1));
}

/// After a call through a wild pointer there is no code, and the return address is where the call
/// put it.
static enum unwind_result step_from_nowhere(const struct evaluation *evaluation,
                                            const struct native_frame *frame,
                                            struct native_frame *caller)
{
    int depth = architecture_call_depth(evaluation->program->target->architecture);
    uint64_t top = frame->registers.values[STACK_POINTER];
    uint64_t return_address = frame->registers.values[LINK_REGISTER];
    if (frame->code != frame->registers.values[PROGRAM_COUNTER] ||
        !(depth ? read_word(evaluation, top, &return_address)
                : registers_have(&frame->registers, LINK_REGISTER)) ||
        !program_module_at(evaluation->program, return_address))
        return UNWIND_FAILED;
    *caller = (struct native_frame){frame->registers, return_address - 1};
    caller->registers.values[PROGRAM_COUNTER] = return_address;
    caller->registers.values[STACK_POINTER] = top + depth;
    registers_forget(&caller->registers, LINK_REGISTER);
    return UNWIND_STEPPED;
}

/// On aarch64 a signal handler returns to `mov x8, #139; svc #0`, which has no call frame
/// information. The interrupted registers follow the siginfo_t and the head of the ucontext_t.
static bool step_from_signal(const struct evaluation *evaluation, const struct native_frame *frame,
                             struct native_frame *caller)
{
    enum { REGISTERS_OFFSET = 128 + 176 + 8 };
    struct ascope_target *target = evaluation->program->target;
    uint64_t code, words[MOST_KERNEL_REGISTERS];
    if (target->architecture != &architecture_aarch64 ||
        !program_read(evaluation->program, frame->registers.values[PROGRAM_COUNTER], &code,
                      sizeof code) ||
        code != UINT64_C(0xd4000001d2801168) ||
        !target_read_stack(target, evaluation->thread,
                           frame->registers.values[STACK_POINTER] + REGISTERS_OFFSET, words,
                           sizeof words))
        return false;
    caller->registers = registers_from_kernel(target->architecture, words);
    caller->code = caller->registers.values[PROGRAM_COUNTER];
    return true;
}

/// Applies the rule for each register. That of `return_column` gives the program counter.
static enum unwind_result restore_registers(struct evaluation *evaluation, Dwarf_Frame *rules,
                                            int return_column, struct registers *registers)
{
    const struct architecture *architecture = evaluation->program->target->architecture;
    for (int column = 0; column <= return_column; column++) {
        unsigned number =
            column == return_column ? PROGRAM_COUNTER : architecture_register(architecture, column);
        if (number == NO_REGISTER)
            continue;
        Dwarf_Op room[3], *ops;
        size_t count;
        if (dwarf_frame_register(rules, column, room, &ops, &count))
            return UNWIND_FAILED;
        uint64_t value;
        bool is_value = false;
        if (count) {
            if (evaluate(evaluation, ops, count, &value, &is_value) &&
                (is_value || read_word(evaluation, value, &value)))
                registers_set(registers, number, value);
            else
                registers_forget(registers, number);
        } else if (column == return_column) {
            // With no operations, a register is undefined if `ops` is set, and else unchanged.
            if (ops || !architecture->has_link_register)
                return UNWIND_FINISHED;
            if (!read_register(evaluation, column, 0, &value))
                return UNWIND_NEEDS_LINK_REGISTER;
            registers_set(registers, PROGRAM_COUNTER, value);
        }
    }
    return UNWIND_STEPPED;
}

enum unwind_result unwind_step(struct program *program, const struct thread *thread,
                               const struct native_frame *frame, struct native_frame *caller)
{
    struct evaluation evaluation = {program, thread, &frame->registers};
    if (step_from_signal(&evaluation, frame, caller))
        return UNWIND_STEPPED;
    const struct architecture *architecture = program->target->architecture;
    struct module *module = program_module_at(program, frame->code);
    if (!module)
        return step_from_nowhere(&evaluation, frame, caller);
    AUTO_FREE Dwarf_Frame *rules = find_rules(module, frame->code);
    Dwarf_Op *ops;
    size_t count;
    bool is_value = false, is_signal = false;
    uint64_t call_frame;
    int return_column = rules ? dwarf_frame_info(rules, NULL, NULL, &is_signal) : -1;
    if (architecture_register(architecture, return_column) !=
            (architecture->has_link_register ? LINK_REGISTER : PROGRAM_COUNTER) ||
        dwarf_frame_cfa(rules, &ops, &count) || !count ||
        !evaluate(&evaluation, ops, count, &call_frame, &is_value))
        return evaluation.lacks_frame_pointer ? UNWIND_NEEDS_FRAME_POINTER : UNWIND_FAILED;
    evaluation.call_frame = call_frame;

    *caller = (struct native_frame){frame->registers};
    caller->registers.known &= architecture->callee_saved;
    registers_set(&caller->registers, STACK_POINTER, call_frame);
    enum unwind_result result =
        restore_registers(&evaluation, rules, return_column, &caller->registers);
    if (result != UNWIND_STEPPED)
        return result;

    // Only a signal handler's stack can lie elsewhere than below its caller's, and only a function
    // that has called nothing can have no frame.
    uint64_t least =
        frame->registers.values[STACK_POINTER] + !registers_have(&frame->registers, LINK_REGISTER);
    if (!registers_have(&caller->registers, PROGRAM_COUNTER) ||
        !registers_have(&caller->registers, STACK_POINTER) ||
        (!is_signal && caller->registers.values[STACK_POINTER] < least))
        return UNWIND_FAILED;
    caller->registers.values[PROGRAM_COUNTER] =
        strip_signature(program->target, caller->registers.values[PROGRAM_COUNTER]);
    caller->code = caller->registers.values[PROGRAM_COUNTER] - !is_signal;
    return caller->registers.values[PROGRAM_COUNTER] || is_signal ? UNWIND_STEPPED
                                                                  : UNWIND_FINISHED;
}
