/// Reading untrusted bytes in order. Once a read has gone past the end, all give zeros.
#ifndef ENGINE_BASE_BYTE_READER_H
#define ENGINE_BASE_BYTE_READER_H

#include "base/bytes.h"

struct byte_reader {
    const uint8_t *at;
    size_t left;
    bool failed;
};

/// Passes over some bytes and returns them, or NULL if they are not all there.
static inline const uint8_t *read_bytes(struct byte_reader *reader, uint64_t size)
{
    if (size > reader->left || !reader->at) {
        *reader = (struct byte_reader){.failed = true};
        return NULL;
    }
    reader->at += size;
    reader->left -= size;
    return reader->at - size;
}

/// Likewise, as a reader of their own.
static inline struct byte_reader read_part(struct byte_reader *reader, uint64_t size)
{
    const uint8_t *bytes = read_bytes(reader, size);
    return (struct byte_reader){bytes, bytes ? size : 0, !bytes};
}

/// `size` is at most 8.
static inline uint64_t read_little_endian(struct byte_reader *reader, size_t size)
{
    const uint8_t *bytes = read_bytes(reader, size);
    return bytes ? load_unsigned(bytes, size) : 0;
}

/// `size` is 1, 2, 4 or 8, here and in read_big_endian().
static inline uint64_t load_big(const uint8_t *bytes, size_t size)
{
    return size == 8   ? __builtin_bswap64(load_word(bytes))
           : size == 4 ? __builtin_bswap32(load_unsigned(bytes, 4))
           : size == 2 ? (uint64_t)(bytes[0] << 8 | bytes[1])
                       : bytes[0];
}

static inline uint64_t read_big_endian(struct byte_reader *reader, size_t size)
{
    const uint8_t *bytes = read_bytes(reader, size);
    return bytes ? load_big(bytes, size) : 0;
}

static inline uint8_t read_byte(struct byte_reader *reader)
{
    const uint8_t *byte = read_bytes(reader, 1);
    return byte ? *byte : 0;
}

static inline uint64_t read_leb128(struct byte_reader *reader, bool is_signed)
{
    uint64_t number = 0, byte = 0x80;
    unsigned bits = 0;
    for (; byte & 0x80 && bits < 64; bits += 7) {
        byte = read_byte(reader);
        number |= (byte & 0x7f) << bits;
    }
    return is_signed ? (uint64_t)sign_extend(number, MIN(bits, 64)) : number;
}

/// NULL if it has no end.
static inline const char *read_c_string(struct byte_reader *reader)
{
    size_t length = reader->at ? strnlen((const char *)reader->at, reader->left) : 0;
    return (const char *)read_bytes(reader, length + 1);
}

#endif
