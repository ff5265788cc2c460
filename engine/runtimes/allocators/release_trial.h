/// What a pool does with a frame that is destroyed. The frame's destroy function is run in a
/// sandbox until it does something with the frame's memory that can be looked for in other frames.
#ifndef ENGINE_RUNTIMES_ALLOCATORS_RELEASE_TRIAL_H
#define ENGINE_RUNTIMES_ALLOCATORS_RELEASE_TRIAL_H

#include "code/emulator.h"
#include "runtimes/frame_table.h"

enum release_sign {
    SIGN_UNKNOWN,    ///< the run did not come to its end
    SIGN_NONE,       ///< as in an arena that only ever grows
    SIGN_OVERWRITES, ///< the words that the scan goes by, as a list through free blocks does
    SIGN_FREES,      ///< with free(), whatever the state of the pool
    SIGN_LISTS,      ///< its address is appended to a vector
    SIGN_CLEARS_BIT, ///< in a chunk of a pool resource of libstdc++
};

struct release_outcome {
    enum release_sign sign;
    /// A word of the frame, or near it, chose the pool. Only frames with the same word fare alike.
    bool has_selector;
    int32_t selector_offset;
    uint32_t lead;       ///< how far before the frame the pool's block starts
    uint64_t vector;     ///< the address of its start, its end and its limit
    struct range blocks; ///< of the chunk; its bitmap follows
    uint32_t block_size;
};

enum { MOST_NEAR_LOADS = 32 };

struct release_trials {
    struct emulator emulator; ///< first, for its observer
    const struct catalog *catalog;
    struct word_map callees;
    uint64_t steps; ///< of all runs so far

    // The last run.
    const struct found_frame *frame;
    struct release_outcome outcome;
    struct near_load {
        int32_t offset;
        uint64_t value;
    } near_loads[MOST_NEAR_LOADS];
    size_t near_load_count;
    uint64_t code_pointer; ///< the last that was loaded
    uint64_t listed_at;    ///< where the block's address was last stored
    uint64_t end_field;    ///< where the address just past that place was then stored
    uint64_t allocations;
    bool has_dispatched; ///< the block has been passed to a function through a pointer
    bool has_consulted;  ///< since then, something that can change has been read
};

void release_trials_init(struct release_trials *trials, const struct catalog *catalog);
void release_trials_deinit(struct release_trials *trials);

struct release_outcome release_trial(struct release_trials *trials,
                                     const struct found_frame *frame);

#endif
