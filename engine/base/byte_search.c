#include "base/byte_search.h"

#include <string.h>

typedef uint8_t byte_vector __attribute__((vector_size(16), aligned(1), may_alias));
typedef uint64_t word_vector __attribute__((vector_size(16)));

const uint8_t *find_bytes(const uint8_t *at, const uint8_t *end, const void *pattern, size_t size)
{
    const uint8_t *wanted = pattern;
    for (; (size_t)(end - at) >= sizeof(byte_vector) + size; at += sizeof(byte_vector)) {
        word_vector starts = (word_vector)((*(const byte_vector *)at == wanted[0]) &
                                           (*(const byte_vector *)(at + 1) == wanted[1]) &
                                           (*(const byte_vector *)(at + 2) == wanted[2]));
        if (!(starts[0] | starts[1]))
            continue;
        for (size_t i = 0; i < sizeof(byte_vector); i++)
            if (((byte_vector)starts)[i] && !memcmp(at + i, pattern, size))
                return at + i;
    }
    return memmem(at, end - at, pattern, size);
}
