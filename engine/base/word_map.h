/// A hash table from one word to another, for hot paths. A zeroed map is empty.
#ifndef ENGINE_BASE_WORD_MAP_H
#define ENGINE_BASE_WORD_MAP_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct word_map {
    struct word_map_entry {
        uint64_t key;
        uint64_t value; ///< 0 marks an empty entry
    } * entries;
    size_t capacity; ///< a power of two
    size_t count;
};

void word_map_deinit(struct word_map *map);

/// `value` is not 0. False if out of memory.
bool word_map_set(struct word_map *map, uint64_t key, uint64_t value);

static inline struct word_map_entry *word_map_probe(const struct word_map *map, uint64_t key)
{
    size_t index = (key * UINT64_C(0x9e3779b97f4a7c15)) >> (64 - __builtin_ctzl(map->capacity));
    while (map->entries[index].value && map->entries[index].key != key)
        index = (index + 1) & (map->capacity - 1);
    return &map->entries[index];
}

/// 0 for a key that is not there.
static inline uint64_t word_map_get(const struct word_map *map, uint64_t key)
{
    return map->count ? word_map_probe(map, key)->value : 0;
}

static inline void *word_map_get_pointer(const struct word_map *map, uint64_t key)
{
    return (void *)(uintptr_t)word_map_get(map, key);
}

#endif
