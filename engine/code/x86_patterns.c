/// What is found in x86-64 code by its bytes alone.
#include "code/instruction_set.h"
#include "debuginfo/program.h"

/// The jump may come after a marker, and have a prefix.
static uint64_t stub_slot(const struct module *module, uint64_t address)
{
    enum { JUMP_LENGTH = 6, LONGEST_PREFIX = 5 };
    const uint8_t *stub = module_bytes(module, address, LONGEST_PREFIX + JUMP_LENGTH);
    if (!stub)
        stub = module_bytes(module, address, JUMP_LENGTH);
    const uint8_t *jump =
        stub ? memmem(stub, stub[0] == 0xff ? 2 : LONGEST_PREFIX + 2, "\xff\x25", 2) : NULL;
    return jump
               ? address + (jump - stub) + JUMP_LENGTH + sign_extend(load_unsigned(jump + 2, 4), 32)
               : 0;
}

/// The address is relative to the instruction, or absolute.
static bool mentions(const uint8_t *bytes, struct range code, uint64_t address)
{
    for (size_t at = 0; at + sizeof(int32_t) <= code.end - code.start; at++) {
        int32_t number;
        memcpy(&number, bytes + at, sizeof number);
        if (code.start + at + sizeof number + number == address || (uint32_t)number == address)
            return true;
    }
    return false;
}

const struct instruction_set x86_instructions = {
    .decode = x86_decode,
    .stub_slot = stub_slot,
    .mentions = mentions,
    .stores_literals = true,
};
