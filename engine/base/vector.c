#include "base/vector.h"

#include "base/pages.h"

bool vector_grow(void *items, size_t *capacity, size_t wanted, size_t item_size)
{
    size_t larger = MAX(wanted, MAX(8, *capacity * 2));
    void *block;
    memcpy(&block, items, sizeof block);
    size_t size;
    if (__builtin_mul_overflow(larger, item_size, &size))
        return false;
    block = block ? prefer_huge_pages(realloc(block, size), size) : allocate_block(size);
    if (!block)
        return false;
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

enum { DIGIT_BITS = 11 };

static void sort_by_digit(const char *from, char *to, size_t size, size_t item_size, unsigned shift)
{
    size_t places[1 << DIGIT_BITS] = {0};
    for (size_t at = 0; at < size; at += item_size)
        places[low_bits(load_word(from + at) >> shift, DIGIT_BITS)] += item_size;
    for (size_t digit = 0, total = 0; digit < COUNT_OF(places); digit++) {
        total += places[digit];
        places[digit] = total - places[digit];
    }
    for (size_t at = 0; at < size; at += item_size) {
        size_t *place = &places[low_bits(load_word(from + at) >> shift, DIGIT_BITS)];
        memcpy(to + *place, from + at, item_size);
        *place += item_size;
    }
}

bool keyed_sort(void *items, size_t count, size_t item_size)
{
    // Several times faster than qsort(), and most input is in order already.
    char *from = items;
    size_t size = count * item_size;
    uint64_t varying = 0;
    bool is_sorted = true;
    for (size_t at = item_size; at < size; at += item_size) {
        varying |= load_word(from + at) ^ load_word(from);
        is_sorted &= load_word(from + at) >= load_word(from + at - item_size);
    }
    if (is_sorted)
        return true;
    AUTO_FREE char *spare = allocate_array(count, item_size);
    for (char *to = spare; spare && varying;) {
        unsigned shift = __builtin_ctzl(varying);
        varying ^= low_bits(varying, shift + DIGIT_BITS);
        sort_by_digit(from, to, size, item_size, shift);
        char *sorted = to;
        to = from;
        from = sorted;
    }
    if (from != items)
        memcpy(items, from, size);
    return spare;
}
