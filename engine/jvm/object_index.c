#include "jvm/object_index.h"

void object_index_deinit(struct object_index *index)
{
    free(index->chunks.items);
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
    VECTOR_EACH (place, &order) {
        for (size_t i = 0; i < INDEX_CHUNK_WORDS; i++) {
            place->chunk->words[i].before = index->count;
            index->count += count_bits(place->chunk->words[i].bits);
        }
    }
    return true;
}
