/// Growable arrays whose growth can fail. A zeroed vector is empty.
#ifndef ENGINE_BASE_VECTOR_H
#define ENGINE_BASE_VECTOR_H

#include "base/cleanup.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#define VECTOR(type)                                                                               \
    struct {                                                                                       \
        typeof(type) *items;                                                                       \
        size_t count;                                                                              \
        size_t capacity;                                                                           \
    }

/// For a local vector: `items` is its first member.
#define AUTO_VECTOR AUTO_FREE

#define VECTOR_EACH(item, vector)                                                                  \
    for (typeof(*(vector)->items) *item = (vector)->items;                                         \
         (item) && (item) < (vector)->items + (vector)->count; (item)++)

/// Makes room for `wanted` items in all. False if out of memory.
#define vector_reserve(vector, wanted)                                                             \
    ((wanted) <= (vector)->capacity || vector_grow(&(vector)->items, &(vector)->capacity,          \
                                                   (wanted), sizeof(typeof(*(vector)->items))))

/// Appends an item. False if out of memory.
#define vector_push(vector, ...)                                                                   \
    ({                                                                                             \
        typeof(*(vector)->items) pushed_ = __VA_ARGS__;                                            \
        bool fits_ = vector_reserve(vector, (vector)->count + 1);                                  \
        if (fits_)                                                                                 \
            (vector)->items[(vector)->count++] = pushed_;                                          \
        fits_;                                                                                     \
    })

/// Appends a zeroed item and returns it, or NULL if out of memory. Filling an item in place spares
/// hot loops the stall of copying a struct that was just written field by field.
#define vector_append(vector)                                                                      \
    (vector_reserve(vector, (vector)->count + 1)                                                   \
         ? (typeof((vector)->items))memset(&(vector)->items[(vector)->count++], 0,                 \
                                           sizeof *(vector)->items)                                \
         : NULL)

/// Gives back the room that a vector does not use.
#define vector_trim(vector)                                                                        \
    ({                                                                                             \
        size_t kept_ = MAX((vector)->count, 1);                                                    \
        void *smaller_ = realloc((vector)->items, kept_ * sizeof *(vector)->items);                \
        if (smaller_) {                                                                            \
            (vector)->items = smaller_;                                                            \
            (vector)->capacity = kept_;                                                            \
        }                                                                                          \
    })

#define vector_last(vector) (&(vector)->items[(vector)->count - 1])

#define vector_sort(vector, compare)                                                               \
    ((vector)->count > 1                                                                           \
         ? qsort((vector)->items, (vector)->count, sizeof(typeof(*(vector)->items)), compare)      \
         : (void)0)

/// For a sorted vector whose items start with a uint64_t key: the last item whose key is at most
/// `key`, or NULL.
#define vector_floor(vector, key)                                                                  \
    ((typeof((vector)->items))keyed_floor((vector)->items, (vector)->count,                        \
                                          sizeof *(vector)->items, key))

/// Sorts many items that start with a uint64_t key, keeping the order of equal ones. False if out
/// of memory.
#define vector_sort_by_key(vector)                                                                 \
    keyed_sort((vector)->items, (vector)->count, sizeof *(vector)->items)

bool keyed_sort(void *items, size_t count, size_t item_size);

bool vector_grow(void *items, size_t *capacity, size_t wanted, size_t item_size);

void *keyed_floor(const void *items, size_t count, size_t item_size, uint64_t key);

/// Orders items that start with a uint64_t key.
int keyed_compare(const void *left, const void *right);

#endif
