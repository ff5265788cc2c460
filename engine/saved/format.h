/// The layout of a snapshot file, which docs/snapshots.md describes. Numbers are little-endian.
#ifndef ENGINE_SAVED_FORMAT_H
#define ENGINE_SAVED_FORMAT_H

#include "base/bytes.h"

#include <zlib.h>

#define SAVED_MAGIC                                                                                \
    "\x89"                                                                                         \
    "ASCOPE\n"

/// New tables and columns need no new version: a reader passes over those that it does not know.
enum { SAVED_VERSION = 1 };

/// The header, which is the same in every version. The checksum is of all that follows it.
enum { MAGIC_SIZE = 8, CHECKSUM_AT = 8, VERSION_AT = 12, FILE_SIZE_AT = 16, HEADER_SIZE = 24 };

enum {
    CHUNK_ROWS = 1 << 16,
    LENGTH_SIZE = 4, // before each compressed block, and of a count in the directory
    MOST_COLUMNS = 255,
    LONGEST_DIRECTORY = 1 << 16,
    COLUMN_HEAD_SIZE = 1 + WORD_SIZE, // which planes there are, and the value before the first
};

/// In memory. A million tasks take a fiftieth of this.
#define LARGEST_SNAPSHOT (UINT64_C(16) << 30)

static inline void store_unsigned(uint8_t *bytes, size_t size, uint64_t number)
{
    for (size_t i = 0; i < size; i++)
        bytes[i] = number >> 8 * i;
}

static inline uint32_t saved_checksum(const uint8_t *file, size_t size)
{
    return crc32_z(0, file + VERSION_AT, size - VERSION_AT);
}

/// Differences of small size, of either sign, become small numbers.
static inline uint64_t fold_sign(uint64_t difference)
{
    return difference << 1 ^ -(difference >> 63);
}

static inline uint64_t unfold_sign(uint64_t code)
{
    return code >> 1 ^ -(code & 1);
}

#endif
