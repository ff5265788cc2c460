/// The freed blocks that jemalloc keeps for each thread. A cache is an array of bins in the
/// thread's own variables, and each bin's stack of blocks begins where the one before ends.
#ifndef ENGINE_RUNTIMES_ALLOCATORS_JEMALLOC_CACHES_H
#define ENGINE_RUNTIMES_ALLOCATORS_JEMALLOC_CACHES_H

#include "runtimes/allocators/allocator.h"

enum cache_style {
    CACHE_WITH_HEAD,  ///< a bin points at its top block, and has the low bits of its stack's ends
    CACHE_WITH_COUNT, ///< a bin points at its stack's end, and counts its blocks
};

typedef VECTOR(uint64_t) address_list;

void jemalloc_sift_caches(struct heap_signs *signs, const struct read_request *read, size_t own);

/// Appends the blocks of the caches that the scan has noted. False if some may be missing.
bool jemalloc_list_cached(struct heap_view *view, enum cache_style style, address_list *blocks);

#endif
