/// Which objects the roots lead to. A dump may have garbage too, and does not say whether it has.
#ifndef ENGINE_JVM_REACHABILITY_H
#define ENGINE_JVM_REACHABILITY_H

#include "jvm/heap.h"

/// Fills `listed`, with the garbage too. The others need this first.
void heap_list_objects(struct heap *heap);

/// Returns a bit for each object, for free(), or NULL if out of memory. It changes nothing in the
/// heap but `lists_garbage`, so a reader may be at work meanwhile.
uint64_t *heap_mark_reachable(struct heap *heap, size_t job_count);

void heap_unlist_garbage(struct heap *heap, const uint64_t *marks);

#endif
