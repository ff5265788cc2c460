/// What a suspended C++ coroutine holds is what destroying it would release. So its destroy
/// function is run in a sandbox. That runs the destructors of just the objects that are alive at
/// this await, on their real values, wherever the optimizer has put them.
#ifndef ENGINE_SNAPSHOT_CPP_REHEARSAL_H
#define ENGINE_SNAPSHOT_CPP_REHEARSAL_H

#include "code/emulator.h"
#include "dialects/cpp/guards.h"
#include "snapshot/cpp/listed_frames.h"

enum { MOST_RELEASES = 12, MOST_NOTED = 8 };

/// What one destructor did.
struct release {
    uint64_t key; ///< the same in each run of frames in one state
    const struct guard_class *guard;
    size_t earlier; ///< how many of that class were destroyed before it
    /// The first suspended leaf that it resumed or passed on, or NULL.
    const struct found_frame *woken;
    /// The first places outside the frame that it read, and that it wrote.
    struct accesses {
        uint64_t items[2 * MOST_NOTED];
        size_t count;
    } reads, writes;
    struct counter {
        uint64_t address;
        int64_t change;
    } counters[MOST_NOTED];
    size_t counter_count;
    const struct found_frame *seen[MOST_NOTED]; ///< leaves whose addresses it read
    size_t seen_count;
    bool wakes_several;
    bool changes_state; ///< a flag or a small number outside the frame
    size_t woken_rank;  ///< among those
};

struct rehearsal {
    struct emulator emulator; ///< first, for its observer
    struct builder *builder;
    struct guard_catalog guards;
    struct word_map places;  ///< what is known of an address in the code
    struct word_map callees; ///< likewise, of one that is called
    struct word_map sites;   ///< of guards, by state and release, plus one
    uint64_t steps;          ///< of all runs so far
    uint64_t allocated;

    // The last run.
    const struct found_frame *frame;
    uint64_t kept_key;
    bool is_complete;
    struct release releases[MOST_RELEASES];
    size_t release_count;
    struct release *current;
    uint64_t pointers[4 * MOST_NOTED]; ///< that it read from the frame
    size_t pointer_count;
    struct thread_lock {
        uint64_t address;
        const struct release *release; ///< may be NULL
        int balance;                   ///< -1 if it was unlocked, and not locked
    } thread_locks[MOST_NOTED];
    size_t thread_lock_count;
};

void rehearsal_init(struct rehearsal *rehearsal, struct builder *builder);
void rehearsal_deinit(struct rehearsal *rehearsal);

/// Destroys a frame. What the release with the key `kept`, if any, does outside the frame stays for
/// later runs, until the sandbox is reset. Returns that release, or NULL.
const struct release *rehearsal_run(struct rehearsal *rehearsal, const struct found_frame *frame,
                                    uint64_t kept);

/// The first counter that it left changed, or NULL.
const struct counter *release_counter(const struct release *release);

#endif
