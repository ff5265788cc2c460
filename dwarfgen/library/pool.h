/// Memory that is freed all at once. A zeroed pool is empty.
#ifndef DWARFGEN_LIBRARY_POOL_H
#define DWARFGEN_LIBRARY_POOL_H

#include <stddef.h>

struct pool {
    struct pool_block *blocks;
    char *next;
    size_t left;
};

/// Zeroed and 8-byte aligned, or NULL if out of memory.
void *dwarfgen_pool_allocate(struct pool *pool, size_t size);

void dwarfgen_pool_deinit(struct pool *pool);

/// For tdestroy(), on a tree whose items are in a pool.
static inline void dwarfgen_leave_in_pool(void *item)
{
    (void)item;
}

#endif
