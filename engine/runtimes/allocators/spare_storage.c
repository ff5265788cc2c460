#include "runtimes/allocators/spare_storage.h"

#include "runtimes/memory_scan.h"

enum {
    STRIDE_WORDS = 64,
    SMALLEST_FRAME = 3 * WORD_SIZE,
    LARGEST_STORAGE = 1 << 20,
    FEWEST_NODES = 8,
    MOST_NODES = 1 << 12,
    DEQUE_WORDS = 6,
};

/// Its start, its end and its limit. The iterator of an empty deque is alike.
static inline bool is_empty_vector(const uint64_t *words)
{
    return (words[0] == words[1]) & (words[0] > UINT16_MAX) &
           (words[2] - words[0] - SMALLEST_FRAME < LARGEST_STORAGE);
}

/// Its map of nodes and the map's length; then an iterator, which ends in its place in the map.
/// Only the middle of a map is filled.
static inline bool is_deque(const uint64_t *words)
{
    return (words[1] - FEWEST_NODES < MOST_NODES) & (words[0] > UINT16_MAX) &
           (words[5] - words[0] - 1 < words[1] * WORD_SIZE) &
           (words[2] - words[3] < words[4] - words[3]);
}

// These two pass little else, and take a few instructions for each vector of words.

static inline bool starts_like_vector(const uint64_t *words)
{
    return (words[0] == words[1]) & ((words[2] - words[0] - 1) / (2UL * LARGEST_STORAGE) == 0);
}

static inline bool starts_like_deque(const uint64_t *words)
{
    return ((words[1] - FEWEST_NODES) / MOST_NODES |
            (words[5] - words[0] - 1) / (2UL * MOST_NODES * WORD_SIZE)) == 0;
}

VECTORIZED static uint64_t find_containers(const uint64_t *words)
{
    uint64_t found = 0;
    for (uint64_t i = 0; i < STRIDE_WORDS; i++)
        found |= ((uint64_t)starts_like_vector(words + i) | starts_like_deque(words + i)) << i;
    return found;
}

static void note(struct heap_signs *signs, uint64_t address, const uint64_t *words)
{
    uint64_t end = is_deque(words) ? words[0] + words[1] * WORD_SIZE : words[2];
    if ((is_empty_vector(words) || is_deque(words)) && words[0] % (2UL * WORD_SIZE) == 0)
        signs->has_failed |= !vector_push(&signs->spare, {{words[0], end}, address});
}

void spare_storage_sift(struct heap_signs *signs, const struct read_request *read, size_t own)
{
    const uint64_t *words = read->buffer;
    size_t readable = read->size / WORD_SIZE, at = 0;
    size_t count = MIN(own / WORD_SIZE, readable - MIN(readable, DEQUE_WORDS - 1));
    for (; at + STRIDE_WORDS <= count; at += STRIDE_WORDS) {
        for (uint64_t found = find_containers(words + at); found; found &= found - 1) {
            size_t i = at + __builtin_ctzl(found);
            note(signs, read->address + i * WORD_SIZE, words + i);
        }
    }
    for (; at < count; at++)
        note(signs, read->address + at * WORD_SIZE, words + at);
}

static bool is_in_freed_frame(const struct frame_table *table, uint64_t address)
{
    const struct found_frame *frame = vector_floor(&table->frames, address);
    return frame && frame->block == BLOCK_FREE &&
           address - frame->address < frame->state->type->extent;
}

static void suspect_relatives(const struct frame_table *table, const struct found_frame *freed)
{
    for (uint32_t i = 0; i < freed->state->slot_count; i++) {
        unsigned roles = freed->state->slots[i].roles;
        unsigned back = roles & SLOT_UPWARD ? SLOT_AWAITED : roles & SLOT_AWAITED ? SLOT_UPWARD : 0;
        struct found_frame *other = back ? vector_floor(&table->frames, freed->words[i]) : NULL;
        if (other && frame_is_named_by(other, freed->words[i]) &&
            frame_points_at(other, back, freed))
            other->is_suspect |= frame_may_be_stale(table, other);
    }
}

void spare_storage_suspect(struct frame_table *table, struct heap_view *view)
{
    for (size_t i = 0; i < MAX_JOBS; i++) {
        VECTOR_EACH (spare, &table->signs[i].spare) {
            struct found_frame *frame = vector_floor(&table->frames, spare->range.start);
            // A block is less than twice the size of what it was made for.
            if (frame && frame->address == spare->range.start && !frame->is_suspect &&
                frame_may_be_stale(table, frame) && !is_in_freed_frame(table, spare->container) &&
                2 * (spare->range.end - frame->address) >= frame->state->type->extent)
                frame->is_suspect =
                    !view || table->allocator->locate(view, spare->container).status != BLOCK_FREE;
        }
    }
    // One that has been watched was in use, until the target moved on.
    VECTOR_EACH (frame, &table->frames)
        if (frame->block == BLOCK_FREE && frame_is_active(frame) && !frame->is_elided &&
            !frame->is_watched)
            suspect_relatives(table, frame);
}
