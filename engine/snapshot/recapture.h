/// Snapshot after snapshot of one process, with its program and its catalog loaded once.
#ifndef ENGINE_SNAPSHOT_RECAPTURE_H
#define ENGINE_SNAPSHOT_RECAPTURE_H

#include "snapshot/builder.h"

struct recapture {
    struct ascope_target *target;
    struct ascope_capture_options options;
    struct walker *walker;            ///< with the work of the last capture
    struct ascope_snapshot *snapshot; ///< the last one, or what there is of one that failed
    bool is_loaded;                   ///< the last capture did not fail, so the program is whole
    bool is_pinned;                   ///< something points into the program, which must stay
    unsigned uses;                    ///< of the program
    unsigned weighed_at;              ///< that count when its arena was last weighed
    size_t first_weight;              ///< or 0
    uint64_t files;                   ///< a hash of those that were mapped when it was loaded
    struct arena opened, loaded;      ///< how the target's arena stood at those times
};

void recapture_init(struct recapture *recapture, struct ascope_target *target,
                    struct ascope_capture_options options);
void recapture_deinit(struct recapture *recapture);

/// Replaces the snapshot.
ASCOPE_MUST_CHECK struct ascope_error *recapture_take(struct recapture *recapture);

/// In inquiry.c: takes as many as it takes to establish the last one's findings.
ASCOPE_MUST_CHECK struct ascope_error *recapture_inquire(struct recapture *recapture);

/// Takes a snapshot in the way that the options ask for, and gives it to the caller. With the
/// option keep_program, the program goes with it.
ASCOPE_MUST_CHECK struct ascope_error *recapture_hand_over(struct recapture *recapture,
                                                           struct ascope_snapshot **snapshot);

#endif
