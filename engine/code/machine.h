/// Running instructions on symbolic values, to learn what a function does with a coroutine's frame.
#ifndef ENGINE_CODE_MACHINE_H
#define ENGINE_CODE_MACHINE_H

#include "base/word_map.h"
#include "code/flags.h"
#include "code/value.h"

struct architecture;
struct module;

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

/// In machine_step.c. `index` names the instruction as the origin of what it produces.
struct effect machine_step(struct machine *machine, struct machine_context *context,
                           const struct instruction *instruction, uint32_t index);

/// What memory is known to hold.
struct value machine_peek(const struct machine *machine, const struct machine_context *context,
                          struct value address, uint8_t size);

/// Whether memory at an address can have a cell.
static inline bool machine_can_track(struct value address)
{
    return (address.kind == VALUE_FRAME || address.kind == VALUE_STACK) &&
           address.number > INT32_MIN / 2 && address.number < INT32_MAX / 2;
}

/// Says what memory holds at such an address, which may be that it is unknown.
void machine_remember(struct machine *machine, struct value address, uint8_t size,
                      struct value value);

/// Drops every copy of the opaque value of an origin.
void machine_forget(struct machine *machine, uint32_t origin);

/// Keeps the context's `steady_slots` true.
void machine_note_stack_store(struct machine_context *context, int64_t offset, struct value value);

#endif
