/// Large blocks of our own memory. Faulting them in 4 KB at a time would cost more than filling
/// them.
#ifndef ENGINE_BASE_PAGES_H
#define ENGINE_BASE_PAGES_H

#include "base/bytes.h"

#include <stdlib.h>
#include <sys/mman.h>

enum { HUGE_PAGE = 2 << 20 };

/// Asks for huge pages if a block from malloc() has room for any. Returns the block, or NULL for
/// NULL.
static inline void *prefer_huge_pages(void *block, size_t size)
{
    // Advice on less than the whole mapping would split it, and realloc() could not move it then.
    size_t before = (uintptr_t)block % PAGE_BYTES;
    if (block && size >= HUGE_PAGE)
        madvise((char *)block - before, before + size, MADV_HUGEPAGE);
    return block;
}

/// Like calloc(), but never of nothing.
static inline void *allocate_array(size_t count, size_t item_size)
{
    return prefer_huge_pages(calloc(count + 1, item_size), count * item_size);
}

#endif
