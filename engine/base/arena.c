#include "base/arena.h"

#include "base/pages.h"

#include <stdarg.h>

enum { BLOCK_SIZE = 64 << 10, SMALL_BLOCKS = 8, LARGE_BLOCK_SIZE = 16 << 20 };

void arena_deinit(struct arena *arena)
{
    VECTOR_EACH (block, &arena->blocks)
        free(*block);
    free(arena->blocks.items);
    *arena = (struct arena){0};
}

bool arena_keep(struct arena *arena, void *block)
{
    if (arena_check(arena, vector_push(&arena->blocks, block)))
        return true;
    free(block);
    return false;
}

static void *add_block(struct arena *arena, size_t size)
{
    void *block = allocate_array(size, 1);
    return arena_check(arena, block) && arena_keep(arena, block) ? block : NULL;
}

void *arena_allocate(struct arena *arena, size_t size)
{
    if (size > BLOCK_SIZE / 4)
        return add_block(arena, size);

    size = roundup(MAX(size, 1), WORD_SIZE);
    if (size > arena->left) {
        size_t block_size = arena->block_count++ < SMALL_BLOCKS ? BLOCK_SIZE : LARGE_BLOCK_SIZE;
        char *block = add_block(arena, block_size);
        if (!block)
            return NULL;
        arena->next = block;
        arena->left = block_size;
    }
    void *memory = arena->next;
    arena->next += size;
    arena->left -= size;
    return memory;
}

void *arena_copy(struct arena *arena, const void *bytes, size_t size)
{
    void *copy = arena_allocate(arena, size);
    return copy && size ? memcpy(copy, bytes, size) : copy;
}

char *arena_string(struct arena *arena, const char *text)
{
    return text ? arena_copy(arena, text, strlen(text) + 1) : NULL;
}

char *arena_format(struct arena *arena, const char *format, ...)
{
    char *text;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    return arena_check(arena, length >= 0) && arena_keep(arena, text) ? text : NULL;
}
