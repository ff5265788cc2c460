#include "base/word_map.h"

#include <stdlib.h>

void word_map_deinit(struct word_map *map)
{
    free(map->entries);
    *map = (struct word_map){0};
}

static bool grow(struct word_map *map)
{
    struct word_map larger = {.capacity = map->capacity ? map->capacity * 2 : 16,
                              .count = map->count};
    larger.entries = calloc(larger.capacity, sizeof *larger.entries);
    if (!larger.entries)
        return false;
    for (size_t i = 0; i < map->capacity; i++)
        if (map->entries[i].value)
            *word_map_probe(&larger, map->entries[i].key) = map->entries[i];
    free(map->entries);
    *map = larger;
    return true;
}

bool word_map_set(struct word_map *map, uint64_t key, uint64_t value)
{
    if (map->count * 2 >= map->capacity && !grow(map))
        return false;
    struct word_map_entry *entry = word_map_probe(map, key);
    map->count += !entry->value;
    *entry = (struct word_map_entry){key, value};
    return true;
}
