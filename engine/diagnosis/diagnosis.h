/// From a snapshot to its findings.
#ifndef ENGINE_DIAGNOSIS_DIAGNOSIS_H
#define ENGINE_DIAGNOSIS_DIAGNOSIS_H

#include "base/arena.h"
#include "base/word_map.h"

#include <awaitscope/finding.h>

/// A task or a thread that is part of a cause which one capture cannot establish.
struct suspect {
    uint64_t identity;  ///< the same in a later capture if it is still where it was
    uint32_t task;      ///< or ASCOPE_NONE
    uint32_t sightings; ///< in captures one after another, this one included
    bool is_established;
};

/// What captures of a running target pass on to each other.
struct inquiry {
    bool can_look_again;
    struct word_map sightings; ///< of the last capture's suspects that have held still, by identity
    int64_t elapsed_ms;        ///< since the first capture
    VECTOR(struct suspect) suspects; ///< the result
};

/// Sets the snapshot's findings, in `arena`. False if out of memory.
bool diagnose(struct ascope_snapshot *snapshot, struct arena *arena, struct inquiry *inquiry);

#endif
