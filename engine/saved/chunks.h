/// Reading one compressed block of a table's rows.
#ifndef ENGINE_SAVED_CHUNKS_H
#define ENGINE_SAVED_CHUNKS_H

#include "saved/format.h"
#include "saved/schema.h"

#include <zstd.h>

/// A table as one file has it.
struct filed_table {
    char *rows; ///< zeroed before its chunks are read
    uint32_t count;
    bool is_listed;
    size_t column_count;
    const struct field *columns[MOST_COLUMNS]; ///< NULL for one that this version does not know
};

struct chunk {
    enum table_id table;
    uint32_t first;
    uint32_t count;
    const uint8_t *block;
    size_t size;
};

/// One thread's. A zeroed one is ready.
struct chunk_reader {
    ZSTD_DCtx *decompressor;
    uint8_t *planes;
    size_t capacity;
    bool lacks_memory;
    const struct field *bad_field; ///< the one whose value was refused, if it came to that
};

void chunk_reader_deinit(struct chunk_reader *reader);

/// Fills in the chunk's rows. False unless every value is in range and every link leads to a row.
bool chunk_read(struct chunk_reader *reader, const struct filed_table tables[TABLE_COUNT],
                const struct chunk *chunk);

#endif
