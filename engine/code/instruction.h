/// Machine instructions, cut down to what is needed to follow pointers and small numbers.
#ifndef ENGINE_CODE_INSTRUCTION_H
#define ENGINE_CODE_INSTRUCTION_H

#include "base/bytes.h"
#include "base/vector.h"
#include "target/registers.h"

/// The general registers keep their numbers. A vector register is two of 64 bits each.
enum { FIRST_LANE = PROGRAM_COUNTER, MACHINE_REGISTERS = FIRST_LANE + 2 * 16 };

enum operation {
    OP_OTHER, ///< spoils the registers in `clobbers`, and its first operand if `writes_memory`
    OP_NOTHING,
    OP_MOVE,
    OP_MOVE_SIGNED,
    OP_ADDRESS,
    OP_JOIN_LANES, ///< makes a vector of the low words of the second and the third operand
    OP_ADD,
    OP_SUBTRACT,
    OP_AND,
    OP_OR,
    OP_XOR,
    OP_SHIFT_LEFT,
    OP_SHIFT_RIGHT,
    OP_SHIFT_SIGNED,
    OP_COMPARE, ///< with a third operand, that gives the flags unless the condition holds
    OP_TEST,
    OP_TEST_BIT,
    OP_SET,    ///< to whether the condition holds
    OP_SELECT, ///< moves the second operand if it does, and otherwise any third
    OP_BORROW, ///< subtracts the carry too
    OP_MULTIPLY,
    OP_MULTIPLY_HIGH,
    OP_MULTIPLY_HIGH_SIGNED,
    OP_DIVIDE,
    OP_DIVIDE_SIGNED,
    OP_PUSH,
    OP_POP,
    OP_LEAVE,
    OP_CALL,
    OP_JUMP,
    OP_BRANCH, ///< by the flags, or by a test of its second operand against its third
    OP_RETURN,
    OP_TRAP,
};

/// x86's own numbering: the lowest bit negates.
enum condition {
    IF_OVERFLOW = 0,
    IF_BELOW = 2,
    IF_EQUAL = 4,
    IF_BELOW_OR_EQUAL = 6,
    IF_NEGATIVE = 8,
    IF_UNKNOWN = 10,
    IF_LESS = 12,
    IF_LESS_OR_EQUAL = 14,
};

enum operand_kind { OPERAND_NONE, OPERAND_REGISTER, OPERAND_NUMBER, OPERAND_MEMORY };

struct operand {
    uint8_t kind;
    uint8_t size;
    uint8_t base; ///< also the register of a register operand; NO_REGISTER if we do not follow it
    uint8_t index;
    uint8_t scale;
    bool is_opaque; ///< an address that we cannot follow, such as a thread-local one
    int64_t number; ///< or displacement; an address relative to the instruction is made absolute
};

/// One of the machine's may be several of these at one address.
struct instruction {
    uint64_t address;
    uint8_t length; ///< 0 for all of those but the last
    uint8_t operation;
    uint8_t condition;
    bool writes_memory;
    bool exchanges; ///< what it writes, if anything, is its second operand
    bool spoils_flags;
    bool keeps_flags;   ///< though its operation is one that sets them on x86-64
    bool inverts_carry; ///< from what x86-64 would set
    uint64_t clobbers;  ///< a bit for each register
    struct operand operands[3];
};

typedef VECTOR(struct instruction) instruction_list;

/// The bits of a register in `clobbers`.
static inline uint64_t register_bits(unsigned number)
{
    return (number < FIRST_LANE ? UINT64_C(1) : UINT64_C(3)) << number;
}

/// As `decode` in struct instruction_set.
bool x86_decode(const uint8_t *bytes, struct range range, instruction_list *instructions);
bool aarch64_decode(const uint8_t *bytes, struct range range, instruction_list *instructions);

#endif
