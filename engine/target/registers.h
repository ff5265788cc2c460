/// A thread's general registers on x86-64, by their DWARF numbers.
#ifndef ENGINE_TARGET_REGISTERS_H
#define ENGINE_TARGET_REGISTERS_H

#include <stdbool.h>
#include <stdint.h>

// clang-format off
enum register_number {
    RAX, RDX, RCX, RBX, RSI, RDI, RBP, RSP, R8, R9, R10, R11, R12, R13, R14, R15, RIP,
    REGISTER_COUNT
};
// clang-format on

/// The registers that a call preserves.
enum { CALLEE_SAVED = 1 << RBX | 1 << RBP | 1 << R12 | 1 << R13 | 1 << R14 | 1 << R15 };

struct registers {
    uint64_t values[REGISTER_COUNT];
    uint32_t known; ///< a bit for each
};

/// The words of the kernel's `user_regs_struct`, which ptrace and cores both give.
enum { KERNEL_REGISTER_COUNT = 27 };

struct registers registers_from_kernel(const void *words);

static inline bool registers_have(const struct registers *registers, unsigned number)
{
    return number < REGISTER_COUNT && registers->known >> number & 1;
}

static inline void registers_set(struct registers *registers, unsigned number, uint64_t value)
{
    registers->values[number] = value;
    registers->known |= 1U << number;
}

#endif
