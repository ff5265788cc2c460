#include "pool.h"

#include <stdint.h>
#include <stdlib.h>
#include <sys/param.h>

enum { BLOCK_SIZE = 64 << 10 };

struct pool_block {
    struct pool_block *next;
    char bytes[];
};

static char *add_block(struct pool *pool, size_t size)
{
    struct pool_block *block = size < PTRDIFF_MAX ? calloc(1, sizeof *block + size) : NULL;
    if (!block)
        return NULL;
    block->next = pool->blocks;
    pool->blocks = block;
    return block->bytes;
}

void *dwarfgen_pool_allocate(struct pool *pool, size_t size)
{
    if (size > BLOCK_SIZE / 4)
        return add_block(pool, size);

    size = roundup(MAX(size, 1), sizeof(uint64_t));
    if (size > pool->left) {
        char *block = add_block(pool, BLOCK_SIZE);
        if (!block)
            return NULL;
        pool->next = block;
        pool->left = BLOCK_SIZE;
    }
    pool->next += size;
    pool->left -= size;
    return pool->next - size;
}

void dwarfgen_pool_deinit(struct pool *pool)
{
    while (pool->blocks) {
        struct pool_block *block = pool->blocks;
        pool->blocks = block->next;
        free(block);
    }
    *pool = (struct pool){0};
}
