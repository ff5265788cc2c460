#include "jvm/object_index.h"

#include <sys/param.h>

/// Keys for 32 GB of addresses. Only the pages of the table that are written cost anything.
enum { MOST_NEAR_CHUNKS = 1 << 22 };

void object_index_deinit(struct object_index *index)
{
    free(index->chunks.items);
    free(index->near_chunks);
    word_map_deinit(&index->chunk_by_key);
}

bool object_index_add_chunk(struct object_index *index, uint64_t key)
{
    struct index_chunk *chunk = vector_append(&index->chunks);
    if (chunk)
        chunk->key = key;
    return chunk && word_map_set(&index->chunk_by_key, key, index->chunks.count);
}

bool object_index_finish(struct object_index *index)
{
    AUTO_VECTOR VECTOR(struct {
        uint64_t key;
        struct index_chunk *chunk;
    }) order = {0};
    VECTOR_EACH (chunk, &index->chunks)
        if (!vector_push(&order, {chunk->key, chunk}))
            return false;
    if (order.count > 1 && !vector_sort_by_key(&order))
        return false;
    if (!order.count)
        return true;
    // Null has the key 0, and is no object.
    index->lowest_key = MAX(order.items->key, 1);
    size_t near_count = MIN(vector_last(&order)->key + 1 - index->lowest_key, MOST_NEAR_CHUNKS);
    if (!(index->near_chunks = calloc(near_count + 1, sizeof *index->near_chunks)))
        return false;
    index->near_count = near_count;
    VECTOR_EACH (place, &order) {
        if (place->key - index->lowest_key < near_count)
            index->near_chunks[place->key - index->lowest_key] =
                place->chunk - index->chunks.items + 1;
        for (size_t i = 0; i < INDEX_CHUNK_WORDS; i++) {
            place->chunk->words[i].before = index->count;
            index->count += count_bits(place->chunk->words[i].bits);
        }
    }
    return true;
}
