#include "debuginfo/page_cache.h"

#include "base/pages.h"

/// Half of a run may lie on either side of the page that is wanted.
enum { LONGEST_RUN = 256 << 10, LARGEST_CACHE = 1 << 30 };

void page_cache_clear(struct page_cache *cache)
{
    memset(cache->recent, 0, sizeof cache->recent);
    word_map_deinit(&cache->pages);
    cache->pages = (struct word_map){0};
    cache->used = 0;
}

void page_cache_release(struct page_cache *cache)
{
    word_map_deinit(&cache->pages);
    VECTOR_EACH (block, &cache->blocks)
        free(*block);
    free(cache->blocks.items);
    *cache = (struct page_cache){cache->program, cache->earlier};
}

static uint8_t *make_room(struct page_cache *cache, size_t size)
{
    if (cache->used % HUGE_PAGE + size > (cache->used < HUGE_PAGE ? LONGEST_RUN : HUGE_PAGE))
        cache->used = roundup(cache->used, HUGE_PAGE);
    if (cache->used >= LARGEST_CACHE)
        page_cache_clear(cache);
    size_t index = cache->used / HUGE_PAGE;
    if (index == cache->blocks.count) {
        // A small program is read in less time than a huge page is cleared.
        uint8_t *block = index ? allocate_block(HUGE_PAGE) : malloc(LONGEST_RUN);
        if (!arena_check(&cache->program->arena, block && vector_push(&cache->blocks, block))) {
            free(block);
            return NULL;
        }
    }
    cache->used += size;
    return cache->blocks.items[index] + (cache->used - size) % HUGE_PAGE;
}

static const uint8_t *find_page(const struct page_cache *cache, uint64_t page)
{
    return (cache->earlier ? find_page(cache->earlier, page) : NULL)
               ?: word_map_get_pointer(&cache->pages, page);
}

/// How much to read from a page on in one direction: as much as is at hand in the other.
static uint64_t run_length(const struct page_cache *cache, uint64_t page, int64_t step,
                           uint64_t room)
{
    uint64_t pages = 1;
    while (pages * PAGE_BYTES < MIN(room, LONGEST_RUN / 2) &&
           find_page(cache, page - pages * step) && !find_page(cache, page + pages * step))
        pages++;
    return pages * PAGE_BYTES;
}

static const uint8_t *fetch_page(struct page_cache *cache, uint64_t page)
{
    struct ascope_target *target = cache->program->target;
    const struct extent *extent = target_extent_at(target, page);
    struct range run = {page, page + PAGE_BYTES};
    if (extent) {
        run.start = run.end - run_length(cache, page, -PAGE_BYTES, run.end - extent->range.start);
        run.end = page + run_length(cache, page, PAGE_BYTES, extent->range.end - page);
    } else {
        const struct mapping *mapping = target_mapping_at(target, page);
        cache->has_missed |= !mapping || mapping->writable;
        if (!mapping)
            return NULL;
    }
    uint8_t *bytes = make_room(cache, run.end - run.start);
    if (!bytes)
        return NULL;
    if (!program_read(cache->program, run.start, bytes, run.end - run.start)) {
        cache->used -= run.end - run.start;
        return NULL;
    }
    for (uint64_t at = 0; at < run.end - run.start; at += PAGE_BYTES)
        arena_check(&cache->program->arena,
                    word_map_set(&cache->pages, run.start + at, (uintptr_t)(bytes + at)));
    return bytes + (page - run.start);
}

bool page_cache_read(struct page_cache *cache, uint64_t address, void *buffer, size_t size)
{
    for (size_t done = 0, part; done < size; done += part) {
        uint64_t at = address + done, page = at - at % PAGE_BYTES;
        const uint8_t *bytes = find_page(cache, page) ?: fetch_page(cache, page);
        // A file's segment may have only a part of a page.
        if (!bytes)
            return program_read(cache->program, address, buffer, size);
        cache->recent[page / PAGE_BYTES % RECENT_PAGES] =
            (struct recent_page){page + PAGE_BYTES - 1, bytes};
        part = MIN(size - done, PAGE_BYTES - at % PAGE_BYTES);
        memcpy((uint8_t *)buffer + done, bytes + at % PAGE_BYTES, part);
    }
    return true;
}
