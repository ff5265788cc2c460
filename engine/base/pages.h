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

/// Like malloc(). A large block is made of whole huge pages, since its first and last 2 MB would
/// otherwise take longer to fault in than all the rest.
static inline void *allocate_block(size_t size)
{
    if (size < HUGE_PAGE / 2 || size > SIZE_MAX / 2)
        return malloc(size);
    size = roundup(size, HUGE_PAGE);
    void *block = aligned_alloc(HUGE_PAGE, size);
    if (block)
        madvise(block, size, MADV_HUGEPAGE);
    return block;
}

/// Like calloc(), but never of nothing.
static inline void *allocate_array(size_t count, size_t item_size)
{
    size_t size;
    if (__builtin_mul_overflow(count + 1, item_size, &size) || size < HUGE_PAGE / 2)
        return calloc(count + 1, item_size);
    void *block = allocate_block(size);
    // Pages that are given back read as zeros, and cost nothing until they are used.
    if (block && madvise(block, roundup(size, HUGE_PAGE), MADV_DONTNEED))
        memset(block, 0, size);
    return block;
}

#endif
