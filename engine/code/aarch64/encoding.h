/// The fields of an aarch64 instruction, for the few that are recognized without Capstone.
#ifndef ENGINE_CODE_AARCH64_ENCODING_H
#define ENGINE_CODE_AARCH64_ENCODING_H

#include "base/bytes.h"

enum { INSTRUCTION_BYTES = 4, AARCH64_ZERO_OR_STACK = 31 };

#define SUPERVISOR_CALL UINT32_C(0xd4000001)

static inline unsigned field(uint32_t word, unsigned lowest, unsigned count)
{
    return word >> lowest & ((1U << count) - 1);
}

#endif
