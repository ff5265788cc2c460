/// jemalloc and some pools leave a freed frame as it was, and may then give its block to something
/// that does not write to it at once. These signs make such a frame suspect, and so unverified.
#ifndef ENGINE_RUNTIMES_ALLOCATORS_SPARE_STORAGE_H
#define ENGINE_RUNTIMES_ALLOCATORS_SPARE_STORAGE_H

#include "runtimes/allocators/allocator.h"

/// Notes the storage of what look like empty vectors, and of deques, in the first `own` bytes.
void spare_storage_sift(struct heap_signs *signs, const struct read_request *read, size_t own);

/// Sets `is_suspect` of the frames that start such storage, unless the container itself is in
/// freed memory, and of those that are still linked both ways with a frame that has been freed.
/// `view` is NULL where the heap is glibc's, or is not known.
void spare_storage_suspect(struct frame_table *table, struct heap_view *view);

/// Whether a frame would look the same if it had been freed, and its block given out again.
static inline bool frame_may_be_stale(const struct frame_table *table,
                                      const struct found_frame *frame)
{
    return frame->is_vouched || (table->allocator && table->allocator->leaves_freed_intact);
}

#endif
