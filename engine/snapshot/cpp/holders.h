/// The guards in suspended C++ frames, as rehearsing their destruction shows them.
#ifndef ENGINE_SNAPSHOT_CPP_HOLDERS_H
#define ENGINE_SNAPSHOT_CPP_HOLDERS_H

#include "snapshot/cpp/rehearsal.h"

/// A guard that wakes a waiter when it goes, or counts something.
struct holder {
    uint64_t group; ///< that waiter's address, or else the counter's
    const struct found_frame *frame;
    const struct found_frame *woken; ///< may be NULL
    const struct guard_class *guard;
    uint64_t key; ///< of its release
    size_t earlier;
    struct counter counter; ///< zeroed if it changes none
};

typedef VECTOR(struct holder) holder_list;

/// Lists them by group, and adds the holds on the locks that threads want. False if there were too
/// many frames to try them all.
bool holders_find(struct rehearsal *rehearsal, holder_list *holders);

void holder_add_hold(struct rehearsal *rehearsal, const struct holder *holder,
                     struct ascope_hold hold, uint64_t object);

#endif
