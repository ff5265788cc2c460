/// The processor's condition flags, as x86-64 sets them.
#ifndef ENGINE_CODE_FLAGS_H
#define ENGINE_CODE_FLAGS_H

#include "code/instruction.h"

struct flags {
    bool are_known, are_seeded, zero, sign, carry, overflow;
};

/// The result of an operation from OP_ADD to OP_TEST_BIT, which sets the flags.
uint64_t flags_compute(struct flags *flags, enum operation operation, uint64_t left, uint64_t right,
                       unsigned bits);
bool flags_hold(const struct flags *flags, unsigned condition);

/// Sets them from the four bits that an aarch64 instruction has for them.
void flags_assign(struct flags *flags, unsigned bits);

#endif
