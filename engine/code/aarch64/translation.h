/// One aarch64 instruction becomes several of ours where it does several things: a pair of loads,
/// an update of the base register, a shifted operand.
#ifndef ENGINE_CODE_AARCH64_TRANSLATION_H
#define ENGINE_CODE_AARCH64_TRANSLATION_H

#include "code/aarch64/encoding.h"
#include "code/instruction.h"

#include <capstone.h>

/// Of the vector registers we follow the 15 that compilers take first, from either end. The room
/// of the 16th holds what passes between the parts of an instruction.
enum { FIRST_SCRATCH = MACHINE_REGISTERS - 2, SECOND_SCRATCH };

struct translation {
    instruction_list *instructions;
    bool failed;
    uint64_t address;
    unsigned id; ///< Capstone's
    const cs_arm64 *detail;
    /// For each register, what an `adrp` has put there, or the address of the table entry that was
    /// loaded into it, since the last call or jump. Otherwise 0.
    uint64_t pages[FIRST_LANE], slots[FIRST_LANE];
};

/// Appends a part, which leaves the flags alone.
void translation_emit(struct translation *translation, struct instruction part);

#define EMIT(translation, what, ...)                                                               \
    translation_emit(translation,                                                                  \
                     (struct instruction){.operation = (what), .operands = {__VA_ARGS__}})

/// A register, an element of a vector, or a number with its shift. The zero register is a number.
struct operand translation_operand(const struct translation *translation, size_t position);

/// The general register with a number that the encoding has, where 31 is the zero register.
struct operand general_register(unsigned number, uint8_t size);

/// From Capstone's number for it.
struct operand translate_register(unsigned reg);

/// The same register or number, extended and shifted as Capstone's operand says.
struct operand translation_adjust(struct translation *translation, struct operand source,
                                  const cs_arm64_op *how, uint8_t size);

/// In memory.c. Each returns false for an instruction of another kind.
bool translate_access(struct translation *translation);
bool translate_atomic(struct translation *translation, uint32_t word);
void translate_unknown_access(struct translation *translation, size_t position, uint32_t word);

/// In arithmetic.c.
bool translate_arithmetic(struct translation *translation);
uint8_t translate_condition(arm64_cc condition);

static inline struct operand number_operand(int64_t number, uint8_t size)
{
    return (struct operand){OPERAND_NUMBER, size, NO_REGISTER, NO_REGISTER, .number = number};
}

static inline struct operand register_operand(unsigned number, uint8_t size)
{
    return (struct operand){OPERAND_REGISTER, size, number, NO_REGISTER};
}

static inline struct operand memory_operand(unsigned base, int64_t offset, uint8_t size)
{
    return (struct operand){OPERAND_MEMORY, size, base, NO_REGISTER, .number = offset};
}

static inline struct operand resized(struct operand operand, uint8_t size)
{
    operand.size = size;
    return operand;
}

static inline bool is_vector(struct operand operand)
{
    return operand.kind == OPERAND_REGISTER && operand.base >= FIRST_LANE;
}

/// Writing a part of a vector register clears the rest.
static inline struct operand as_destination(struct operand operand)
{
    return is_vector(operand) ? resized(operand, 2 * WORD_SIZE) : operand;
}

/// One word of a vector register.
static inline struct operand lane_of(struct operand vector, unsigned lane)
{
    return register_operand(vector.base == NO_REGISTER ? NO_REGISTER : vector.base + lane,
                            WORD_SIZE);
}

#endif
