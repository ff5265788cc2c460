/// What reports take for granted of a snapshot, beyond links that are in range.
#ifndef ENGINE_SAVED_SOUNDNESS_H
#define ENGINE_SAVED_SOUNDNESS_H

#include <awaitscope/snapshot.h>

/// A clause that says what is wrong, or NULL.
const char *snapshot_find_fault(const struct ascope_snapshot *snapshot);

#endif
