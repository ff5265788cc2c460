/// What a coroutine's machine code shows of each suspension point. DWARF does not say which await
/// a state number stands for, nor what that await uses, so the code is run on symbolic values:
/// from each store of a state to the return, and from the entry with each state in the frame.
#ifndef ENGINE_DIALECTS_CPP_SUSPENSIONS_H
#define ENGINE_DIALECTS_CPP_SUSPENSIONS_H

#include "code/flow.h"
#include "dialects/cpp/clues.h"
#include "dialects/frame_type.h"

/// In a passage, which otherwise holds 0 or a state's number plus one.
#define SHARED_PASSAGE UINT32_MAX

/// Code of the coroutine: its resume function, or the ramp, which may be inlined in a caller.
struct body {
    struct flow *flow;            ///< NULL if it cannot be read
    const struct function *debug; ///< NULL without DWARF
    bool *is_suspended;           ///< for each block: whether every path to it stores a state
    /// For each instruction, which state's suspension and which state's resumption run through it.
    struct passage {
        uint32_t suspending, resuming;
    } * passages;
};

/// Blocks that lead to a store, last first.
struct lead_in {
    uint32_t blocks[4];
    size_t count;
    uint32_t store;
};

struct state_store {
    const struct body *body;
    uint32_t instruction;
    struct lead_in lead_in;
    const struct machine *before;
};

/// The last instruction before the way to a store joins other states' ways, if it does.
static inline uint32_t store_last_own(const struct state_store *store)
{
    const struct lead_in *lead_in = &store->lead_in;
    return lead_in->count == 1
               ? store->instruction
               : store->body->flow->blocks.items[lead_in->blocks[lead_in->count - 1]].end - 1;
}

/// Where the number is computed, the code before it is the condition's and no await's.
static inline bool store_has_own_way(const struct state_store *store)
{
    return store->body->passages[store_last_own(store)].suspending != SHARED_PASSAGE;
}

struct suspension {
    uint32_t number;
    VECTOR(struct state_store) stores;
    VECTOR(struct clue) clues;
    bool has_chosen;
    struct clue chosen;    ///< its line is 0 where there is none
    uint32_t last_line;    ///< of the code between the start of its statement and a store
    uint32_t resume_start; ///< the first instruction after the dispatch, or NO_INSTRUCTION

    // These are set by suspension_find_next().
    index_list next; ///< the states that may be stored next
    bool has_unknown_next;

    const char *awaiter_name;
    const struct type *awaiter_type;
    int awaiter_rank;       ///< how good the source of those two is
    int32_t awaiter_offset; ///< where the awaiter starts, if it is known to be in the frame; or -1
    VECTOR(struct frame_slot) slots;    ///< pointers that the await used
    VECTOR(struct range) awaiter_parts; ///< parts of the frame that it used in place
    uint32_t hand_over_count;           ///< how many places it stored the frame's address in
    int32_t handed_over_at;             ///< as in struct frame_state
    bool knows_awaited;
    bool is_yield; ///< by the frame's type; the calls on its line may show it too
};

typedef VECTOR(struct suspension *) suspension_list;

/// Traces every store of a state in a body whose flow, DWARF and scope are set.
void body_trace(struct coroutine *coroutine, struct body *body);

void body_deinit(struct body *body);

/// Whether every path to an instruction has stored a state.
bool body_has_suspended(const struct coroutine *coroutine, const struct body *body, uint32_t index);

/// Finds or adds a suspension. NULL if out of memory.
struct suspension *coroutine_suspension(struct coroutine *coroutine, uint32_t number);

void suspension_deinit(struct suspension *suspension);

/// In transitions.c.
void suspension_find_next(struct coroutine *coroutine, struct suspension *suspension);
bool suspension_leads_to(const struct suspension *suspension, uint32_t number);

/// Whether the code that stores the state also marks the frame as finished.
bool suspension_marks_end(const struct suspension *suspension);

/// Whether that is so, or follows from how the compiler numbers its states.
bool suspension_is_final(const struct coroutine *coroutine, const struct suspension *suspension);

#endif
