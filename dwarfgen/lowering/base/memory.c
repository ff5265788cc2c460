#include "base/memory.h"

#include <obstack.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#define obstack_chunk_alloc malloc
#define obstack_chunk_free free

enum { CHUNK_SIZE = 1 << 20, LEAST_CAPACITY = 4 };

static struct obstack heap;

__attribute__((constructor)) static void start_heap(void)
{
    obstack_begin(&heap, CHUNK_SIZE);
}

void *allocate(size_t size)
{
    return memset(obstack_alloc(&heap, size), 0, size);
}

char *format_from(const char *pattern, va_list arguments)
{
    obstack_vprintf(&heap, pattern, arguments);
    obstack_1grow(&heap, '\0');
    return obstack_finish(&heap);
}

char *format(const char *pattern, ...)
{
    va_list arguments;
    va_start(arguments, pattern);
    char *result = format_from(pattern, arguments);
    va_end(arguments);
    return result;
}

void *make_room(void *items, size_t count, size_t item_size)
{
    // The capacity is always the next power of two.
    if (!count)
        return allocate(LEAST_CAPACITY * item_size);
    if (count < LEAST_CAPACITY || !powerof2(count))
        return items;
    return memcpy(allocate(2 * count * item_size), items, count * item_size);
}

bool is_among(const char *word, size_t length, const char *words)
{
    while (*words) {
        size_t span = strcspn(words, " ");
        if (span == length && memcmp(words, word, length) == 0)
            return true;
        words += span + (words[span] == ' ');
    }
    return false;
}
