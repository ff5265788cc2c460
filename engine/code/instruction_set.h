/// What differs between the machine codes that we read.
#ifndef ENGINE_CODE_INSTRUCTION_SET_H
#define ENGINE_CODE_INSTRUCTION_SET_H

#include "code/instruction.h"

struct module;

struct instruction_set {
    /// Appends the instructions of a stretch of code. False if out of memory.
    bool (*decode)(const uint8_t *bytes, struct range range, instruction_list *instructions);
    /// The table entry that a linker's stub at an address jumps through, or 0 if there is no stub.
    uint64_t (*stub_slot)(const struct module *module, uint64_t address);
    /// Whether the code seems to spell out an address. This is far quicker than decoding it.
    bool (*mentions)(const uint8_t *bytes, struct range code, uint64_t address);
    /// Where the next object starts after a jump table that the code at `user` has. NULL if the
    /// entries of tables are addresses or relative to the table, which shows where they end.
    uint64_t (*table_end)(const struct module *module, uint64_t user, struct range table);
    /// Whether a store can have its number in it. Otherwise that goes through a register.
    bool stores_literals;
};

extern const struct instruction_set x86_instructions, aarch64_instructions;

const struct instruction_set *module_instruction_set(const struct module *module);

/// Appends nothing for code that the module lacks. False if out of memory.
bool module_decode(const struct module *module, struct range code, instruction_list *instructions);

bool module_code_mentions(const struct module *module, struct range code, uint64_t address);

#endif
