/// Numbers the objects of a dump from 1, in the order of their ids. Ids are addresses, so a bit for
/// each aligned one, with running counts, takes a few bytes an object and keeps neighbours
/// together.
#ifndef ENGINE_JVM_OBJECT_INDEX_H
#define ENGINE_JVM_OBJECT_INDEX_H

#include "base/vector.h"
#include "base/word_map.h"

enum { INDEX_CHUNK_WORDS = 16, INDEX_CHUNK_BITS = 64 * INDEX_CHUNK_WORDS };

struct index_chunk {
    uint64_t key;
    struct index_word {
        uint64_t bits;
        uint64_t before; ///< how many objects
    } words[INDEX_CHUNK_WORDS];
};

/// A zeroed index is empty.
struct object_index {
    VECTOR(struct index_chunk) chunks;
    struct word_map chunk_by_key; ///< to an index, plus one
    uint64_t count;
    /// The same for a range of keys from the lowest on, which is all of them in most dumps.
    uint32_t *near_chunks;
    uint64_t lowest_key, near_count;
};

void object_index_deinit(struct object_index *index);

/// Both are false if out of memory.
bool object_index_add_chunk(struct object_index *index, uint64_t key);
bool object_index_finish(struct object_index *index);

/// Rotated and not shifted, since the format does not promise aligned ids.
static inline uint64_t index_slot(uint64_t id)
{
    return id >> 3 | id << 61;
}

static inline bool object_index_add(struct object_index *index, uint64_t id)
{
    uint64_t slot = index_slot(id), key = slot / INDEX_CHUNK_BITS;
    size_t chunk = index->chunks.count;
    if (!chunk || vector_last(&index->chunks)->key != key) {
        if (!word_map_get(&index->chunk_by_key, key) && !object_index_add_chunk(index, key))
            return false;
        chunk = word_map_get(&index->chunk_by_key, key);
    }
    index->chunks.items[chunk - 1].words[slot / 64 % INDEX_CHUNK_WORDS].bits |= UINT64_C(1)
                                                                                << slot % 64;
    return true;
}

/// The compiler's own is a call, on a processor that may lack the instruction.
static inline uint64_t count_bits(uint64_t bits)
{
#ifdef __x86_64__
    if (__builtin_expect(__builtin_cpu_supports("popcnt"), true)) {
        __asm__("popcnt %0, %0" : "+r"(bits) : : "cc");
        return bits;
    }
#endif
    const uint64_t bytes = UINT64_MAX / 0xff;
    bits -= bits >> 1 & 0x55 * bytes;
    bits = (bits & 0x33 * bytes) + (bits >> 2 & 0x33 * bytes);
    return ((bits + (bits >> 4)) & 0x0f * bytes) * bytes >> 56;
}

/// 0 for an id that was not added.
__attribute__((always_inline)) static inline uint32_t
object_index_find(const struct object_index *index, uint64_t id)
{
    uint64_t slot = index_slot(id), bit = UINT64_C(1) << slot % 64;
    uint64_t key = slot / INDEX_CHUNK_BITS, near = key - index->lowest_key;
    uint64_t chunk = near < index->near_count ? index->near_chunks[near]
                     : id                     ? word_map_get(&index->chunk_by_key, key)
                                              : 0;
    if (!chunk)
        return 0;
    struct index_word word = index->chunks.items[chunk - 1].words[slot / 64 % INDEX_CHUNK_WORDS];
    return word.bits & bit ? word.before + count_bits(word.bits & (bit - 1)) + 1 : 0;
}

#endif
