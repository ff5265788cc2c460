/// Telling live frames from freed ones by walking the chunks of glibc's malloc.
#ifndef ENGINE_RUNTIMES_GLIBC_HEAP_H
#define ENGINE_RUNTIMES_GLIBC_HEAP_H

#include "runtimes/frame_table.h"

/// Sets each frame's `block`. Returns whether glibc's is the program's malloc, so that a frame
/// which is outside its heaps did not come from malloc.
bool glibc_classify_frames(struct frame_table *table);

#endif
