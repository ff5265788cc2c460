#include "target/architecture.h"

#include "base/bytes.h"

#include <elf.h>

// clang-format off
const struct architecture architecture_x86_64 = {
    .name = "x86-64",
    .elf_machine = EM_X86_64,
    .jump_slot = R_X86_64_JUMP_SLOT,
    .global_data = R_X86_64_GLOB_DAT,
    .copy = R_X86_64_COPY,
    .dwarf_count = 17,
    .from_dwarf = {RAX, RDX, RCX, RBX, RSI, RDI, RBP, RSP, R8, R9, R10, R11, R12, R13, R14, R15,
                   PROGRAM_COUNTER},
    .kernel_count = 20,
    .from_kernel = {R15, R14, R13, R12, RBP, RBX, R11, R10, R9, R8, RAX, RCX, RDX, RSI, RDI,
                    NO_REGISTER, PROGRAM_COUNTER, NO_REGISTER, NO_REGISTER, RSP},
    .callee_saved = CALLEE_SAVED,
    .result = RAX,
    .second_result = RDX,
    .result_address = NO_REGISTER,
    .system_call_arguments = {RDI, RSI, RDX, R10, R8, R9},
};

/// The arguments, and the first registers that a call preserves, share their numbers with x86-64's.
#define AARCH64_REGISTERS {                                                                        \
    /* x0 */ FIRST_ARGUMENT, SECOND_ARGUMENT, THIRD_ARGUMENT, RCX, R8, R9, R10, R11,               \
    /* x8 */ RAX, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25,                                          \
    /* x19 */ RBX, R12, R13, R14, R15, 26, 27, 28, 29, 30,                                         \
    /* x29 */ FRAME_POINTER, LINK_REGISTER, STACK_POINTER, PROGRAM_COUNTER}

const struct architecture architecture_aarch64 = {
    .name = "aarch64",
    .elf_machine = EM_AARCH64,
    .jump_slot = R_AARCH64_JUMP_SLOT,
    .global_data = R_AARCH64_GLOB_DAT,
    .copy = R_AARCH64_COPY,
    .dwarf_count = 33,
    .from_dwarf = AARCH64_REGISTERS,
    .kernel_count = 33,
    .from_kernel = AARCH64_REGISTERS,
    .callee_saved = CALLEE_SAVED | 0x1f << 26,
    .result = FIRST_ARGUMENT,
    .second_result = SECOND_ARGUMENT,
    .result_address = RAX,
    .system_call_arguments = {FIRST_ARGUMENT, SECOND_ARGUMENT, THIRD_ARGUMENT, RCX, R8, R9},
    .has_link_register = true,
};
// clang-format on

const struct architecture *architecture_find(unsigned elf_machine)
{
    static const struct architecture *const all[] = {&architecture_x86_64, &architecture_aarch64};
    for (size_t i = 0; i < sizeof all / sizeof(void *); i++)
        if (all[i]->elf_machine == elf_machine)
            return all[i];
    return NULL;
}

struct registers registers_from_kernel(const struct architecture *architecture, const void *words)
{
    struct registers registers = {0};
    for (size_t i = 0; i < architecture->kernel_count; i++)
        if (architecture->from_kernel[i] != NO_REGISTER)
            registers_set(&registers, architecture->from_kernel[i],
                          load_word((const char *)words + i * WORD_SIZE));
    return registers;
}
