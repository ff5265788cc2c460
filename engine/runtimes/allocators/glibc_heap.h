/// Telling live frames from freed ones by walking the chunks of glibc's malloc.
#ifndef ENGINE_RUNTIMES_ALLOCATORS_GLIBC_HEAP_H
#define ENGINE_RUNTIMES_ALLOCATORS_GLIBC_HEAP_H

#include "runtimes/frame_table.h"

/// Sets each frame's `block`. False if out of memory.
bool glibc_classify_frames(struct frame_table *table);

struct heap_block {
    struct range range; ///< what malloc() gave out, to the end of its chunk
    bool is_free;       ///< false for one in a thread's cache or a fast bin
};

typedef VECTOR(struct heap_block) heap_block_list;

/// Lists the blocks of all heaps, by address. False if glibc's is not the program's malloc, or a
/// heap cannot be followed to its end.
bool glibc_list_blocks(struct program *program, heap_block_list *blocks);

#endif
