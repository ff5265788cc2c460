/// A thread's general registers, numbered by their roles, so that few readers need to know the
/// architecture. On x86-64 the first 16 numbers are DWARF's. target/architecture.h has the rest.
#ifndef ENGINE_TARGET_REGISTERS_H
#define ENGINE_TARGET_REGISTERS_H

#include <stdbool.h>
#include <stdint.h>

// clang-format off
enum register_number {
    RAX, RDX, RCX, RBX, RSI, RDI, RBP, RSP, R8, R9, R10, R11, R12, R13, R14, R15,
    FIRST_ARGUMENT = RDI, SECOND_ARGUMENT = RSI, THIRD_ARGUMENT = RDX,
    FRAME_POINTER = RBP, STACK_POINTER = RSP,
    LINK_REGISTER = 31, ///< x86-64 has none
    PROGRAM_COUNTER, RIP = PROGRAM_COUNTER,
    REGISTER_COUNT,
    NO_REGISTER = 0xff,
};
// clang-format on

/// The registers that a call preserves on every architecture.
enum { CALLEE_SAVED = 1 << RBX | 1 << RBP | 1 << R12 | 1 << R13 | 1 << R14 | 1 << R15 };

struct registers {
    uint64_t values[REGISTER_COUNT];
    uint64_t known; ///< a bit for each
};

static inline bool registers_have(const struct registers *registers, unsigned number)
{
    return number < REGISTER_COUNT && registers->known >> number & 1;
}

static inline void registers_set(struct registers *registers, unsigned number, uint64_t value)
{
    registers->values[number] = value;
    registers->known |= UINT64_C(1) << number;
}

static inline void registers_forget(struct registers *registers, unsigned number)
{
    registers->known &= ~(UINT64_C(1) << number);
}

#endif
