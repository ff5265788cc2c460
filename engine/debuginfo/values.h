/// A variable's value as bounded, printable text.
#ifndef ENGINE_DEBUGINFO_VALUES_H
#define ENGINE_DEBUGINFO_VALUES_H

#include "debuginfo/types.h"

struct value_piece {
    uint32_t start; ///< in the variable
    uint32_t size;
    bool is_constant;
    uint64_t place; ///< an offset from the variable's base address, or the constant
};

/// Where a variable is. What no piece covers, the compiler has dropped.
struct value_place {
    uint32_t piece_count;
    struct value_piece pieces[8];
    uint8_t bit_offset; ///< of a bit field
    uint8_t bit_size;
    /// If set, this stands for the value, unless there are flags and each is true.
    const char *doubt;
    const uint32_t *flags; ///< offsets from the base address
    uint32_t flag_count;
};

/// All of a variable, at one offset.
static inline struct value_place value_place_at(uint64_t offset)
{
    return (struct value_place){1, {{.size = UINT32_MAX, .place = offset}}};
}

/// Reads the target through a cache, so that neighbouring variables share a system call.
struct value_reader;

/// NULL if out of memory. Release it with free().
struct value_reader *value_reader_create(struct program *program);

bool value_reader_read(struct value_reader *reader, uint64_t address, void *buffer, size_t size);

/// Why the bytes at a variable's place are not its value, or NULL if they are.
const char *value_doubt(struct value_reader *reader, uint64_t base,
                        const struct value_place *place);

void value_write(struct value_reader *reader, const struct type *type, uint64_t base,
                 const struct value_place *place, FILE *out);

#endif
