/// What differs between processors, other than their instructions, which code/ knows.
#ifndef ENGINE_TARGET_ARCHITECTURE_H
#define ENGINE_TARGET_ARCHITECTURE_H

#include "target/registers.h"

#include <stddef.h>

enum { SYSTEM_CALL_ARGUMENTS = 6, MOST_KERNEL_REGISTERS = 34 };

struct architecture {
    const char *name;
    uint16_t elf_machine;
    uint32_t jump_slot, global_data, copy; ///< types of relocation

    uint8_t dwarf_count;
    uint8_t from_dwarf[REGISTER_COUNT];
    /// The kernel's `user_regs_struct`, which ptrace and cores both give.
    uint8_t kernel_count;
    uint8_t from_kernel[MOST_KERNEL_REGISTERS];

    uint32_t callee_saved; ///< a bit for each register
    uint8_t result, second_result;
    uint8_t result_address; ///< has the place for a large result, if no argument does
    uint8_t system_call_arguments[SYSTEM_CALL_ARGUMENTS];
    /// A call puts the return address in LINK_REGISTER, and not on the stack.
    bool has_link_register;
};

extern const struct architecture architecture_x86_64, architecture_aarch64;

#ifdef __aarch64__
#define HOST_ARCHITECTURE (&architecture_aarch64)
#else
#define HOST_ARCHITECTURE (&architecture_x86_64)
#endif

/// By an ELF header's `e_machine`. NULL for one that we do not read.
const struct architecture *architecture_find(unsigned elf_machine);

/// Our number for one of DWARF's, or NO_REGISTER if that is no general register.
static inline unsigned architecture_register(const struct architecture *architecture,
                                             uint64_t dwarf_number)
{
    return dwarf_number < architecture->dwarf_count ? architecture->from_dwarf[dwarf_number]
                                                    : NO_REGISTER;
}

/// How far the stack pointer at a function's entry is below its caller's.
static inline int architecture_call_depth(const struct architecture *architecture)
{
    return architecture->has_link_register ? 0 : 8;
}

static inline bool registers_have_callee_saved(const struct registers *registers,
                                               const struct architecture *architecture)
{
    return (registers->known & architecture->callee_saved) == architecture->callee_saved;
}

/// `words` has `kernel_count` of them.
struct registers registers_from_kernel(const struct architecture *architecture, const void *words);

#endif
