#include "base/vector.h"

#include "base/pages.h"

bool vector_grow(void *items, size_t *capacity, size_t wanted, size_t item_size)
{
    size_t larger = MAX(wanted, MAX(8, *capacity * 2));
    void *block;
    memcpy(&block, items, sizeof block);
    block = reallocarray(block, larger, item_size);
    if (!block)
        return false;
    prefer_huge_pages(block, larger * item_size);
    memcpy(items, &block, sizeof block);
    *capacity = larger;
    return true;
}

void *keyed_floor(const void *items, size_t count, size_t item_size, uint64_t key)
{
    const char *base = items;
    if (!count || load_word(base) > key)
        return NULL;
    while (count > 1) {
        size_t half = count / 2;
        const char *middle = base + half * item_size;
        base = load_word(middle) <= key ? middle : base;
        count -= half;
    }
    return (void *)base;
}

int keyed_compare(const void *left, const void *right)
{
    uint64_t a = load_word(left);
    uint64_t b = load_word(right);
    return (a > b) - (a < b);
}
