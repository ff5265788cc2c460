/// One function's control flow, with what is known before each instruction on every path to it.
#ifndef ENGINE_CODE_FLOW_H
#define ENGINE_CODE_FLOW_H

#include "code/facts.h"
#include "code/instruction_set.h"
#include "debuginfo/landing_pads.h"

typedef VECTOR(uint32_t) index_list;

struct block {
    uint32_t first; ///< instruction
    uint32_t end;
    bool is_reached;
    bool is_pending;
    bool is_handler; ///< reached only by an exception
    struct facts entry;
    index_list successors;
    index_list predecessors;
};

/// An instruction's dealings with the frame. Offsets that do not apply are -1.
struct frame_use {
    uint32_t block;
    int32_t load;
    int32_t store;
    uint8_t load_size;
    uint8_t store_size;
    bool stores_literal; ///< a number that the code spells out for this store
    int32_t escapes[3];  ///< addresses inside the frame that it passes on or stores
};

struct flow {
    struct module *module;
    struct machine_context context;
    instruction_list instructions; ///< by address
    landing_pad_list landing_pads; ///< their blocks have no predecessors
    uint32_t entry;
    struct machine initial;
    struct frame_use *uses; ///< for each instruction
    VECTOR(struct block) blocks;
    fact_list facts;
};

/// In flow_builder.c. Analyses a function whose code is `parts`, the first of which starts with its
/// entry. Returns NULL if there is no such code, and also if memory runs out, which the program's
/// arena records. `frame_origin` is as in struct machine_context.
struct flow *flow_create(struct module *module, const struct range *parts, size_t part_count,
                         const struct machine *initial, uint32_t frame_origin);

/// Accepts NULL.
void flow_destroy(struct flow *flow);

/// The instruction that contains an address, or NO_INSTRUCTION.
uint32_t flow_find(const struct flow *flow, uint64_t address);

/// The one that starts there, or NO_INSTRUCTION.
uint32_t flow_find_start(const struct flow *flow, uint64_t address);

static inline struct block *flow_block_of(const struct flow *flow, uint32_t index)
{
    return &flow->blocks.items[flow->uses[index].block];
}

static inline struct effect flow_step(struct flow *flow, struct machine *machine, uint32_t index)
{
    return machine_step(machine, &flow->context, &flow->instructions.items[index], index);
}

void flow_state_before(struct flow *flow, uint32_t index, struct machine *machine);

/// What an instruction does with what is known before it.
struct effect flow_effect(struct flow *flow, uint32_t index);

/// The instruction that one goes on to unless it jumps, or NO_INSTRUCTION.
uint32_t flow_following(const struct flow *flow, uint32_t index);

/// The instruction after one that had this effect, or NO_INSTRUCTION if that is outside the
/// function or is not known.
uint32_t flow_next(const struct flow *flow, uint32_t index, const struct effect *effect);

/// Whether an instruction is a call, or a jump out of the function.
bool flow_is_call(const struct flow *flow, uint32_t index);

/// The symbol that such an instruction goes to, or NULL. `address`, unless NULL, receives where
/// that is, or 0 if it is in another module.
const char *flow_callee(const struct flow *flow, uint32_t index, uint64_t *address);

/// The import that the linker's stub at an address leads to, or NULL.
const char *module_stub_target(struct module *module, uint64_t address);

static inline bool flow_stores_to(const struct flow *flow, uint32_t index, uint64_t offset)
{
    const struct frame_use *use = &flow->uses[index];
    return use->store >= 0 && offset - use->store < use->store_size;
}

/// Runs the function from its entry with a number in a field of the frame, for as long as that
/// decides the way. Returns the instruction after the last such decision, and the machine there.
uint32_t flow_dispatch(struct flow *flow, struct range field, uint32_t number,
                       struct machine *machine);

/// The first instruction at or after `start` that stores a number, or NO_INSTRUCTION. `address`
/// receives where it stores it.
uint32_t flow_find_store(struct flow *flow, uint32_t start, uint64_t number, struct value *address);

/// Whether an instruction stores or passes on an address in a part of the frame.
bool flow_passes_on(const struct flow *flow, uint32_t index, struct range part);

/// Whether it does that, or stores to the part.
bool flow_may_write(const struct flow *flow, uint32_t index, struct range place);

/// Whether any instruction may.
bool flow_ever_writes(const struct flow *flow, struct range place);

enum search_step { SEARCH_GO_ON, SEARCH_TURN_BACK, SEARCH_FOUND };

/// Looks at the instructions on every path from `start`, which may be NO_INSTRUCTION.
bool flow_search(const struct flow *flow, uint32_t start,
                 enum search_step (*look)(const struct flow *, uint32_t index, const void *goal),
                 const void *goal);

/// Whether some path from `start` reads or passes on a part of the frame before it writes the
/// part's first byte.
bool flow_is_live(const struct flow *flow, uint32_t start, struct range part);

#endif
