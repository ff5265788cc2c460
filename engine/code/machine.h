/// Running instructions on symbolic values, to learn what a function does with a coroutine's frame.
#ifndef ENGINE_CODE_MACHINE_H
#define ENGINE_CODE_MACHINE_H

#include "base/word_map.h"
#include "code/instruction.h"

struct architecture;
struct module;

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

/// Memory in the frame or on the stack whose content is known.
struct cell {
    uint8_t base; ///< VALUE_FRAME or VALUE_STACK
    uint8_t size;
    int32_t offset;
    struct value value;
};

enum { MAX_CELLS = 40 };

/// Aligning the stack moves it by an unknown amount, for which this stands.
enum { STACK_REALIGNMENT = 1 << 24 };

struct flags {
    bool are_known, are_seeded, zero, sign, carry, overflow;
};

/// The result of an operation from OP_ADD to OP_TEST_BIT, which sets the flags.
uint64_t flags_compute(struct flags *flags, enum operation operation, uint64_t left, uint64_t right,
                       unsigned bits);
bool flags_hold(const struct flags *flags, unsigned condition);

/// Sets them from the four bits that an aarch64 instruction has for them.
void flags_assign(struct flags *flags, unsigned bits);

struct machine {
    struct value registers[MACHINE_REGISTERS];
    struct cell cells[MAX_CELLS]; ///< oldest first
    uint32_t cell_count;
    struct flags flags;
};

/// What is the same for every instruction of a function.
struct machine_context {
    const struct module *module;
    const struct architecture *architecture;
    /// For a function that creates the frame, the instruction whose result is its address.
    /// NO_INSTRUCTION for one that is given it.
    uint32_t frame_origin;
    /// Stack slots that only ever hold one address in the frame. Unoptimized code keeps hundreds,
    /// far more than fit in the cells.
    struct word_map steady_slots;
    /// If known, what instructions that choose between values take unknown flags to be.
    struct flags assumed;
    bool is_out_of_memory;
};

/// What one instruction did. An access that did not happen has size 0.
struct effect {
    struct value load_address;
    uint8_t load_size;
    struct value store_address;
    uint8_t store_size;
    struct value stored[2]; ///< the second for the upper half of a vector
    struct value target;    ///< of a call, jump or branch
    bool is_decided;        ///< whether the way that a branch goes is known
    bool is_taken;
    bool is_seeded; ///< the decision, or the target, came from a seeded number
};

enum { ARGUMENT_COUNT = 6 };
extern const uint8_t argument_registers[ARGUMENT_COUNT];

/// An argument of the call that comes next, as far as it is known.
static inline struct value machine_argument(const struct machine *machine, size_t position)
{
    struct value value = machine->registers[argument_registers[position]];
    return value.is_stale ? (struct value){0} : value;
}

/// The state at the entry of a function whose first argument is the frame.
void machine_init(struct machine *machine);

/// Says what the frame holds at an offset.
void machine_seed(struct machine *machine, int32_t offset, uint8_t size, struct value value);

/// `index` names the instruction as the origin of what it produces.
struct effect machine_step(struct machine *machine, struct machine_context *context,
                           const struct instruction *instruction, uint32_t index);

/// What memory is known to hold.
struct value machine_peek(const struct machine *machine, const struct machine_context *context,
                          struct value address, uint8_t size);

/// Keeps in `machine` only what `other` agrees with. True if that changed anything.
bool machine_merge(struct machine *machine, const struct machine *other);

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

struct value value_add(struct value value, int64_t addend);

#endif
