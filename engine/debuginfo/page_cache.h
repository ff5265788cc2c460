/// Copies of a program's pages, for work that follows pointers one at a time. Each page is read
/// once, and more of its neighbours with it the more of them have been of use.
#ifndef ENGINE_DEBUGINFO_PAGE_CACHE_H
#define ENGINE_DEBUGINFO_PAGE_CACHE_H

#include "debuginfo/program.h"

enum { RECENT_PAGES = 256 };

struct page_cache {
    struct program *program;
    const struct page_cache *earlier; ///< NULL, or one at rest whose pages come first
    struct recent_page {
        uint64_t end; ///< its last address, so that 0 is no page's
        const uint8_t *bytes;
    } recent[RECENT_PAGES];
    struct word_map pages; ///< by address
    VECTOR(uint8_t *) blocks;
    size_t used; ///< of the blocks, in bytes
    /// Memory was asked for that was not there when the target's was listed.
    bool has_missed;
};

/// What is read after this is read afresh.
void page_cache_clear(struct page_cache *cache);

/// Frees the copies. The cache can be used again.
void page_cache_release(struct page_cache *cache);

/// Records a failed allocation in the program's arena.
bool page_cache_read(struct page_cache *cache, uint64_t address, void *buffer, size_t size);

/// `size` is from 1 to 8.
static inline bool page_cache_load(struct page_cache *cache, uint64_t address, size_t size,
                                   uint64_t *number)
{
    const struct recent_page *page = &cache->recent[address / PAGE_BYTES % RECENT_PAGES];
    if (page->end == (address | (PAGE_BYTES - 1)) && page->end - address >= WORD_SIZE - 1) {
        *number = load_word(page->bytes + address % PAGE_BYTES) & UINT64_MAX >> (64 - 8 * size);
        return true;
    }
    *number = 0;
    return page_cache_read(cache, address, number, size);
}

#endif
