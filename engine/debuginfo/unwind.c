/// libdwfl's own unwinder cannot start from sp and pc alone and say what it lacks, and it forgets
/// rbx in any function that does not save it, which is where coroutines keep their frames.
#include "debuginfo/unwind.h"

#include <dwarf.h>
#include <elfutils/libdwfl.h>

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

static bool read_register(struct evaluation *evaluation, uint64_t number, uint64_t offset,
                          uint64_t *result)
{
    if (!registers_have(evaluation->registers, number)) {
        evaluation->lacks_frame_pointer |= number == RBP;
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
    Dwarf_Addr bias;
    Dwarf_CFI *debug_frame = module->dwfl ? dwfl_module_dwarf_cfi(module->dwfl, &bias) : NULL;
    return debug_frame && !dwarf_cfi_addrframe(debug_frame, code - bias, &rules) ? rules : NULL;
}

/// After a call through a wild pointer there is no code, and the return address is on top.
static enum unwind_result step_from_nowhere(const struct evaluation *evaluation,
                                            const struct native_frame *frame,
                                            struct native_frame *caller)
{
    uint64_t top = frame->registers.values[RSP];
    uint64_t return_address;
    if (frame->code != frame->registers.values[RIP] ||
        !read_word(evaluation, top, &return_address) ||
        !program_module_at(evaluation->program, return_address))
        return UNWIND_FAILED;
    *caller = (struct native_frame){frame->registers, return_address - 1};
    caller->registers.values[RIP] = return_address;
    caller->registers.values[RSP] = top + WORD_SIZE;
    return UNWIND_STEPPED;
}

enum unwind_result unwind_step(struct program *program, const struct thread *thread,
                               const struct native_frame *frame, struct native_frame *caller)
{
    struct evaluation evaluation = {program, thread, &frame->registers};
    struct module *module = program_module_at(program, frame->code);
    if (!module)
        return step_from_nowhere(&evaluation, frame, caller);
    AUTO_FREE Dwarf_Frame *rules = find_rules(module, frame->code);
    Dwarf_Op *ops;
    size_t count;
    bool is_value = false, is_signal = false;
    uint64_t call_frame;
    if (!rules || dwarf_frame_info(rules, NULL, NULL, &is_signal) != RIP ||
        dwarf_frame_cfa(rules, &ops, &count) || !count ||
        !evaluate(&evaluation, ops, count, &call_frame, &is_value))
        return evaluation.lacks_frame_pointer ? UNWIND_NEEDS_FRAME_POINTER : UNWIND_FAILED;
    evaluation.call_frame = call_frame;

    *caller = (struct native_frame){frame->registers};
    caller->registers.known &= CALLEE_SAVED;
    registers_set(&caller->registers, RSP, call_frame);
    for (unsigned number = 0; number < REGISTER_COUNT; number++) {
        Dwarf_Op room[3];
        if (dwarf_frame_register(rules, (int)number, room, &ops, &count))
            return UNWIND_FAILED;
        if (!count && number == RIP)
            return UNWIND_FINISHED;
        if (!count)
            continue;
        uint64_t value;
        if (evaluate(&evaluation, ops, count, &value, &is_value) &&
            (is_value || read_word(&evaluation, value, &value)))
            registers_set(&caller->registers, number, value);
        else
            caller->registers.known &= ~(1U << number);
    }

    // Only a signal handler's stack can lie elsewhere than below its caller's.
    if (!registers_have(&caller->registers, RIP) || !registers_have(&caller->registers, RSP) ||
        (!is_signal && caller->registers.values[RSP] <= frame->registers.values[RSP]))
        return UNWIND_FAILED;
    caller->code = caller->registers.values[RIP] - !is_signal;
    return caller->registers.values[RIP] || is_signal ? UNWIND_STEPPED : UNWIND_FINISHED;
}
