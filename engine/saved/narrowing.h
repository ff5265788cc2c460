/// A file has what every command may ask for. Each is to see what its own capture would have.
#ifndef ENGINE_SAVED_NARROWING_H
#define ENGINE_SAVED_NARROWING_H

#include "base/arena.h"

#include <awaitscope/snapshot.h>

/// Takes out what the options do not ask for, and warns of what they ask for in vain. The
/// snapshot's arrays are in `arena`, and are changed in place.
ASCOPE_MUST_CHECK struct ascope_error *
snapshot_narrow(struct ascope_snapshot *snapshot, struct arena *arena, const char *name,
                const struct ascope_capture_options *options);

#endif
