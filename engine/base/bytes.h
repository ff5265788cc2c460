/// Numbers in raw little-endian bytes, and ranges of addresses.
#ifndef ENGINE_BASE_BYTES_H
#define ENGINE_BASE_BYTES_H

#include <stdbool.h>
#include <stdint.h>
#include <string.h>
#include <sys/param.h>

#define COUNT_OF(array) (sizeof(array) / sizeof *(array))

enum { WORD_SIZE = 8, PAGE_BYTES = 4096 };

struct range {
    uint64_t start;
    uint64_t end; ///< exclusive
};

static inline bool range_contains(struct range range, uint64_t address)
{
    return address >= range.start && address < range.end;
}

static inline bool range_overlaps(struct range a, struct range b)
{
    return a.start < b.end && b.start < a.end;
}

static inline uint64_t load_word(const void *bytes)
{
    uint64_t word;
    memcpy(&word, bytes, sizeof word);
    return word;
}

/// `size` is at most 8.
static inline uint64_t load_unsigned(const void *bytes, size_t size)
{
    uint32_t half;
    if (size == sizeof half) {
        memcpy(&half, bytes, sizeof half);
        return half;
    }
    const uint8_t *byte = bytes;
    uint64_t number = 0;
    while (size--)
        number = number << 8 | byte[size];
    return number;
}

/// Adds a word to a hash.
static inline uint64_t mix_hash(uint64_t hash, uint64_t word)
{
    return (hash ^ hash >> 29 ^ word) * UINT64_C(0x9e3779b97f4a7c15) + 1;
}

/// `bits` is from 1 to 64 here and in sign_extend().
static inline uint64_t low_bits(uint64_t number, unsigned bits)
{
    return bits >= 64 ? number : number & ((UINT64_C(1) << bits) - 1);
}

static inline int64_t sign_extend(uint64_t number, unsigned bits)
{
    uint64_t sign = UINT64_C(1) << ((bits - 1) & 63);
    return (int64_t)((low_bits(number, bits) ^ sign) - sign);
}

#endif
