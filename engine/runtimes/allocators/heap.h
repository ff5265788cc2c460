/// Asking whichever malloc the program uses whether the blocks of its frames are in use.
#ifndef ENGINE_RUNTIMES_ALLOCATORS_HEAP_H
#define ENGINE_RUNTIMES_ALLOCATORS_HEAP_H

#include "runtimes/frame_table.h"

/// Sets the table's `heap_module` and `allocator`. Comes before the scan.
void heap_identify(struct frame_table *table);

/// Notes what will be needed of the first `own` bytes of a read. `frames` are all that the job has
/// found, `earlier` of them before this read.
void heap_sift(struct frame_table *table, size_t job, const struct read_request *read, size_t own,
               const frame_list *frames, size_t earlier);

/// Sets each frame's `block`. Returns whether all of malloc's memory is known, so that a frame
/// which is outside it did not come from malloc.
bool heap_classify_frames(struct frame_table *table);

/// The module whose malloc the program uses, if that is glibc; else NULL.
const struct module *heap_find_glibc(struct program *program);

#endif
