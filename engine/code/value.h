/// What is known of the number in a register or in memory, without running the program.
#ifndef ENGINE_CODE_VALUE_H
#define ENGINE_CODE_VALUE_H

#include "base/bytes.h"

#define NO_INSTRUCTION UINT32_MAX

enum value_kind {
    VALUE_UNKNOWN,
    VALUE_NUMBER,
    VALUE_FRAME,  ///< the frame's address, plus `number`
    VALUE_STACK,  ///< the stack pointer at entry, plus `number`
    VALUE_OPAQUE, ///< what the instruction `origin` last produced, plus `number`
    VALUE_TABLE,  ///< some entry of the table of jumps at `number`, whose entries are `width` wide
};

struct value {
    uint8_t kind;
    uint8_t width;   ///< how many of the low bytes this speaks for
    bool is_seeded;  ///< a number computed from one that machine_seed() put in the frame
    bool is_stale;   ///< in a register that a call since may have changed, unless the code reads it
    uint32_t origin; ///< for a number, the instruction that spelt it out, or NO_INSTRUCTION
    int64_t number;
};

static inline struct value value_number(int64_t number)
{
    return (struct value){
        .kind = VALUE_NUMBER, .width = 8, .origin = NO_INSTRUCTION, .number = number};
}

static inline struct value value_in_frame(int64_t offset)
{
    return (struct value){.kind = VALUE_FRAME, .width = 8, .number = offset};
}

static inline bool value_is_frame(struct value value)
{
    return value.kind == VALUE_FRAME && !value.number;
}

static inline struct value value_add(struct value value, int64_t addend)
{
    if (value.kind == VALUE_UNKNOWN || value.kind == VALUE_TABLE)
        return addend ? (struct value){0} : value;
    value.number = (int64_t)((uint64_t)value.number + (uint64_t)addend);
    return value;
}

/// The low bytes of a value.
static inline struct value value_narrow(struct value value, uint8_t size)
{
    if (size >= 8 && value.width >= 8)
        return value;
    if (value.kind == VALUE_NUMBER && value.width >= size)
        value.number = (int64_t)low_bits(value.number, 8 * size);
    else if (value.kind != VALUE_OPAQUE && value.kind != VALUE_TABLE)
        return (struct value){0};
    value.width = MIN(value.width, size);
    return value;
}

static inline struct value value_sum(struct value left, struct value right)
{
    // Entries of a table are relative to its start, which is added before the jump.
    if (left.kind == VALUE_TABLE || right.kind == VALUE_TABLE)
        return left.kind == VALUE_TABLE ? left : right;
    if (left.kind == VALUE_NUMBER && right.kind != VALUE_NUMBER)
        return value_add(right, left.number);
    if (right.kind != VALUE_NUMBER)
        return (struct value){0};
    left = value_add(left, right.number);
    left.is_seeded |= right.is_seeded;
    return left;
}

#endif
