/// Memory that is freed all at once. A zeroed arena is empty.
#ifndef ENGINE_BASE_ARENA_H
#define ENGINE_BASE_ARENA_H

#include "base/vector.h"

struct arena {
    VECTOR(void *) blocks;
    char *next;
    size_t left;
    size_t block_count; ///< of those that `next` has been in
    /// Set for good by a failed allocation. Code whose answer may be "unknown" gives that answer
    /// when it runs out of memory, and the arena's owner turns this flag into the error.
    bool failed;
};

void arena_deinit(struct arena *arena);

/// Zeroed and 8-byte aligned. Like all that follow, returns NULL if out of memory.
void *arena_allocate(struct arena *arena, size_t size);

void *arena_copy(struct arena *arena, const void *bytes, size_t size);

/// Copies a string. NULL gives NULL.
char *arena_string(struct arena *arena, const char *text);

__attribute__((format(printf, 2, 3))) char *arena_format(struct arena *arena, const char *format,
                                                         ...);

/// Records the outcome of an allocation that was made elsewhere, and returns it.
static inline bool arena_check(struct arena *arena, bool allocated)
{
    arena->failed |= !allocated;
    return allocated;
}

/// Moves a finished vector's items into the arena's keeping.
#define arena_adopt(arena, vector)                                                                 \
    ({                                                                                             \
        if (!arena_keep(arena, (vector)->items)) {                                                 \
            (vector)->items = NULL;                                                                \
            (vector)->count = 0;                                                                   \
        }                                                                                          \
    })

/// Takes over a block from malloc(), and frees it at once if that fails.
bool arena_keep(struct arena *arena, void *block);

#endif
