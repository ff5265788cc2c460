/// What is inferred only for a diagnosis. Each records a failed allocation in the snapshot's arena.
#ifndef ENGINE_SNAPSHOT_CAUSES_H
#define ENGINE_SNAPSHOT_CAUSES_H

#include "snapshot/builder.h"

/// The locks that threads are blocked on, and the threads that own those.
void causes_of_threads(struct builder *builder);

/// The suspended holder of such a lock, where no guard shows it.
void causes_of_lock_calls(struct builder *builder);

#endif
