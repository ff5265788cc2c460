#include "runtimes/allocators/jemalloc_caches.h"

enum {
    BIN_WORDS = 3,
    BIN_BYTES = BIN_WORDS * WORD_SIZE,
    CONVINCING_BINS = 8,
    SIFT_STEP = 64 * WORD_SIZE, // a cache has at least 36 bins, so that one try falls well inside
    WIDEST_CACHE = 2560,        // with all that lies between its bins
    WIDEST_STACKS = 1 << 20,    // of all bins of one cache
    FEWEST_SLOTS = 2,
    MOST_COUNTED_SLOTS = 200,
    THREAD_VARIABLES = 64 << 10, // at the top of a thread's stack
};

struct bin {
    struct range blocks; ///< the part of its stack that is filled
    uint64_t capacity;   ///< in bytes; 0 where the bin does not say
};

static inline bool parse_bin(enum cache_style style, const uint8_t *bytes, struct bin *bin)
{
    uint64_t first = load_word(bytes), last = load_word(bytes + 2UL * WORD_SIZE);
    if (style == CACHE_WITH_COUNT) {
        int32_t low_water = (int32_t)first, count = (int32_t)(first >> 32);
        *bin = (struct bin){{last - (uint64_t)count * WORD_SIZE, last}};
        return last > UINT16_MAX && last % WORD_SIZE == 0 && count >= 0 &&
               count <= MOST_COUNTED_SLOTS && low_water >= -1 && low_water <= count;
    }
    uint16_t low_water = last, full = last >> 16, empty = last >> 32;
    uint16_t filled = empty - first, capacity = empty - full;
    *bin = (struct bin){{first, first + filled}, capacity};
    return first > UINT16_MAX && (first | low_water | full | empty) % WORD_SIZE == 0 && capacity &&
           filled <= capacity && (uint16_t)(empty - low_water) <= capacity;
}

static bool starts_bins(enum cache_style style, const uint8_t *bytes)
{
    struct bin bin, next;
    if (!parse_bin(style, bytes, &bin))
        return false;
    for (size_t i = 1; i < CONVINCING_BINS; i++, bin = next) {
        if (!parse_bin(style, bytes + i * BIN_BYTES, &next))
            return false;
        uint64_t step = next.blocks.end - bin.blocks.end;
        if (style == CACHE_WITH_HEAD
                ? step != next.capacity
                : step < (uint64_t)FEWEST_SLOTS * WORD_SIZE || step % (2UL * WORD_SIZE) ||
                      step > (uint64_t)MOST_COUNTED_SLOTS * WORD_SIZE ||
                      next.blocks.start < bin.blocks.end)
            return false;
    }
    return true;
}

void jemalloc_sift_caches(struct heap_signs *signs, const struct read_request *read, size_t own)
{
    enum { NEEDED = (CONVINCING_BINS + 1) * BIN_BYTES };
    for (size_t at = 0; at < own && at + NEEDED <= read->size; at += SIFT_STEP) {
        for (size_t place = at; place < at + BIN_BYTES; place += WORD_SIZE) {
            const uint8_t *bytes = (const uint8_t *)read->buffer + place;
            if (starts_bins(CACHE_WITH_HEAD, bytes) || starts_bins(CACHE_WITH_COUNT, bytes))
                signs->has_failed |= !vector_push(&signs->caches, read->address + place);
        }
    }
}

struct listing {
    struct heap_view *view;
    enum cache_style style;
    address_list *blocks;
    struct word_map seen; ///< the bins that have been listed
    bool is_whole;
};

static void list_bin(struct listing *listing, struct bin bin)
{
    struct ascope_target *target = listing->view->program->target;
    address_list *blocks = listing->blocks;
    size_t size = bin.blocks.end - bin.blocks.start, count = size / WORD_SIZE;
    if (!count ||
        !arena_check(&listing->view->arena, vector_reserve(blocks, blocks->count + count)))
        return;
    // The stack may have grown into a page that was not resident when those were listed.
    bool is_read =
        target_read_touched(target, bin.blocks.start, blocks->items + blocks->count, size);
    blocks->count += is_read ? count : 0;
    listing->is_whole &= is_read;
}

/// The bins of large blocks may lie apart from the others, and some bins may be turned off. So any
/// that is near a known one counts, if its stack is near too.
static void list_cache(struct listing *listing, uint64_t known)
{
    struct ascope_target *target = listing->view->program->target;
    const struct mapping *mapping = target_mapping_at(target, known);
    if (!mapping || word_map_get(&listing->seen, known))
        return;
    uint8_t bytes[2 * WIDEST_CACHE];
    uint64_t start = known - MIN(WIDEST_CACHE, (known - mapping->range.start) & -WORD_SIZE);
    size_t size = MIN(known + WIDEST_CACHE, mapping->range.end) - start;
    struct bin first, bin;
    if (!target_read(target, start, bytes, size)) {
        listing->is_whole = false;
        return;
    }
    if (known - start + (uint64_t)CONVINCING_BINS * BIN_BYTES > size ||
        !starts_bins(listing->style, bytes + (known - start)))
        return;
    parse_bin(listing->style, bytes + (known - start), &first);
    for (size_t at = 0; at + BIN_BYTES <= size; at += WORD_SIZE) {
        if (!parse_bin(listing->style, bytes + at, &bin) ||
            bin.blocks.end - first.blocks.end + WIDEST_STACKS > 2UL * WIDEST_STACKS ||
            word_map_get(&listing->seen, start + at))
            continue;
        // These are all in one array. Before it is a pointer to the stacks, which with its
        // neighbours reads as one great bin at some addresses.
        if (listing->style == CACHE_WITH_HEAD && (int64_t)(start + at - known) % BIN_BYTES)
            continue;
        // Caches that a program has made itself lie side by side, and each needs its own look.
        if (start + at - known + WIDEST_CACHE / 4 <= WIDEST_CACHE / 2)
            arena_check(&listing->view->arena, word_map_set(&listing->seen, start + at, true));
        list_bin(listing, bin);
    }
}

/// A thread may have begun to allocate after the scan passed its variables.
static void list_newcomers(struct listing *listing)
{
    struct ascope_target *target = listing->view->program->target;
    AUTO_FREE uint8_t *buffer = malloc(THREAD_VARIABLES);
    struct heap_signs signs = {.has_failed = !buffer};
    VECTOR_EACH (thread, &target->threads) {
        if (!thread->registers.known || !buffer)
            continue;
        const struct mapping *stack = target_mapping_at(target, thread->registers.values[RSP]);
        listing->is_whole &= !!stack;
        size_t size = stack ? MIN(THREAD_VARIABLES, stack->range.end - stack->range.start) : 0;
        if (size && target_read(target, stack->range.end - size, buffer, size))
            jemalloc_sift_caches(
                &signs, &(struct read_request){stack->range.end - size, size, buffer}, size);
    }
    VECTOR_EACH (known, &signs.caches)
        list_cache(listing, *known);
    arena_check(&listing->view->arena, !signs.has_failed);
    free(signs.caches.items);
}

bool jemalloc_list_cached(struct heap_view *view, enum cache_style style, address_list *blocks)
{
    struct ascope_target *target = view->program->target;
    struct listing listing = {view, style, blocks, .is_whole = !target->is_truncated};
    for (size_t i = 0; i < MAX_JOBS; i++)
        VECTOR_EACH (known, &view->table->signs[i].caches)
            list_cache(&listing, *known);
    if (target->motion && !target->motion->has_rested(target))
        list_newcomers(&listing);
    // With none at all, they are turned off or else of a shape that is not known.
    bool has_any = listing.seen.count;
    word_map_deinit(&listing.seen);
    return listing.is_whole && has_any;
}
