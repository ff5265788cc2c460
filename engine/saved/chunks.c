#include "saved/chunks.h"

#include <stdlib.h>

/// So many rows stay in the cache while one column after another is stored into them.
enum { BATCH = 128 };

struct column {
    const struct field *field;
    const uint8_t *planes; ///< at the batch at hand
    uint8_t plane_mask;
    uint64_t previous;
};

struct batch {
    const struct filed_table *tables;
    char *rows;
    size_t row_size;
    size_t count;
    size_t plane_size;
    uint64_t values[BATCH];
};

void chunk_reader_deinit(struct chunk_reader *reader)
{
    ZSTD_freeDCtx(reader->decompressor);
    free(reader->planes);
}

/// Always takes a whole batch, so that the loops can be vectorized. The planes are padded for it.
static void gather_codes(const struct column *column, size_t plane_size, uint64_t *restrict codes)
{
    const uint8_t *restrict plane = column->planes;
    if (column->plane_mask & 1) {
        for (size_t i = 0; i < BATCH; i++)
            codes[i] = plane[i];
        plane += plane_size;
    } else {
        memset(codes, 0, BATCH * sizeof *codes);
    }
    for (unsigned index = 1; column->plane_mask >> index; index++) {
        if (!(column->plane_mask >> index & 1))
            continue;
        for (size_t i = 0; i < BATCH; i++)
            codes[i] |= (uint64_t)plane[i] << 8 * index;
        plane += plane_size;
    }
}

static bool find_numbers(struct batch *batch, struct column *column)
{
    uint64_t value = column->previous, largest = 0;
    for (size_t i = 0, count = batch->count; i < count; i++) {
        batch->values[i] = value += unfold_sign(batch->values[i]);
        largest = MAX(largest, value);
    }
    column->previous = value;
    return !column->field->end || largest < column->field->end;
}

/// Gives indices or pointers, as the field has them.
static bool find_links(struct batch *batch, struct column *column)
{
    const struct field *field = column->field;
    const struct filed_table *target = &batch->tables[field->table];
    bool is_index = field->kind == FIELD_INDEX, is_wrong = false;
    uint64_t start = is_index ? 0 : (uintptr_t)target->rows, none = is_index ? ASCOPE_NONE : 0;
    uint64_t step = is_index ? 1 : saved_tables[field->table].row_size, end = target->count;
    bool is_required = field->is_required && !field->applies;
    uint64_t value = column->previous;
    for (size_t i = 0, count = batch->count; i < count; i++) {
        uint64_t code = batch->values[i];
        value += code ? unfold_sign(code - 1) : 0;
        is_wrong |= code ? value >= end : is_required;
        batch->values[i] = code ? start + value * step : none;
    }
    column->previous = value;
    return !is_wrong;
}

#define STORE_AS(type)                                                                             \
    for (size_t i = 0; i < count; i++)                                                             \
    memcpy(member + i * step, &(type){values[i]}, sizeof(type))

static inline void store(char *member, size_t size, size_t step, const uint64_t *values,
                         size_t count)
{
    if (size == sizeof(uint64_t))
        STORE_AS(uint64_t);
    else if (size == sizeof(uint32_t))
        STORE_AS(uint32_t);
    else if (size == sizeof(uint16_t))
        STORE_AS(uint16_t);
    else
        STORE_AS(uint8_t);
}

static bool store_where_it_applies(const struct batch *batch, const struct field *field)
{
    for (size_t i = 0; i < batch->count; i++) {
        char *row = batch->rows + i * batch->row_size;
        if (!field->applies(row))
            continue;
        if (field->is_required && !batch->values[i])
            return false;
        store(row + field->offset, field->size, 0, &batch->values[i], 1);
    }
    return true;
}

static bool are_extents_inside(const struct batch *batch, const struct field *field)
{
    const struct filed_table *target = &batch->tables[field->table];
    const struct field *start = field - 1;
    for (size_t i = 0; i < batch->count; i++) {
        uint64_t first = field_load(start, batch->rows + i * batch->row_size);
        uint64_t count = batch->values[i];
        if (start->kind == FIELD_POINTER)
            first = first ? (first - (uintptr_t)target->rows) / saved_tables[field->table].row_size
                          : target->count;
        if (count && (count > target->count || first > target->count - count))
            return false;
    }
    return true;
}

static bool read_column(struct batch *batch, struct column *column)
{
    const struct field *field = column->field;
    bool is_optional = field_is_optional(field);
    if (!column->plane_mask && !field->is_required &&
        (is_optional ? field->kind != FIELD_INDEX : !column->previous))
        return true; // the rows are zeroed
    gather_codes(column, batch->plane_size, batch->values);
    column->planes += column->plane_mask ? batch->count : 0;
    if (!(is_optional ? find_links : find_numbers)(batch, column))
        return false;
    if (field->applies)
        return store_where_it_applies(batch, field);
    store(batch->rows + field->offset, field->size, batch->row_size, batch->values, batch->count);
    return field->kind != FIELD_EXTENT || are_extents_inside(batch, field);
}

/// Returns the size of the planes, or 0.
static size_t decompress(struct chunk_reader *reader, const struct chunk *chunk, size_t most)
{
    unsigned long long size = ZSTD_getFrameContentSize(chunk->block, chunk->size);
    if (size > most)
        return 0;
    if (size + BATCH > reader->capacity) {
        free(reader->planes);
        reader->planes = calloc(reader->capacity = size + size / 4 + BATCH, 1);
    }
    if (!reader->decompressor)
        reader->decompressor = ZSTD_createDCtx();
    reader->lacks_memory = !reader->planes || !reader->decompressor;
    return !reader->lacks_memory && ZSTD_decompressDCtx(reader->decompressor, reader->planes, size,
                                                        chunk->block, chunk->size) == size
               ? size
               : 0;
}

/// `columns` has one for each field, in their order. Those that the file lacks have no planes.
static bool find_columns(const struct filed_table *filed, const struct chunk *chunk,
                         const uint8_t *planes, size_t size, struct column *columns)
{
    const struct table *table = &saved_tables[chunk->table];
    for (size_t i = 0; i < table->field_count; i++)
        columns[i] = (struct column){&table->fields[i], planes};
    size_t at = 0;
    for (size_t i = 0; i < filed->column_count; i++) {
        if (at + COLUMN_HEAD_SIZE > size)
            return false;
        if (filed->columns[i])
            columns[filed->columns[i] - table->fields] =
                (struct column){filed->columns[i], planes + at + COLUMN_HEAD_SIZE, planes[at],
                                load_unsigned(planes + at + 1, WORD_SIZE)};
        at += COLUMN_HEAD_SIZE + (size_t)__builtin_popcount(planes[at]) * chunk->count;
    }
    return at == size;
}

bool chunk_read(struct chunk_reader *reader, const struct filed_table tables[TABLE_COUNT],
                const struct chunk *chunk)
{
    const struct filed_table *filed = &tables[chunk->table];
    const struct table *table = &saved_tables[chunk->table];
    if (chunk->table == TABLE_TEXT) {
        bool is_whole = decompress(reader, chunk, chunk->count) == chunk->count;
        return is_whole && memcpy(filed->rows + chunk->first, reader->planes, chunk->count);
    }
    size_t size = decompress(
        reader, chunk, filed->column_count * (COLUMN_HEAD_SIZE + (size_t)WORD_SIZE * chunk->count));
    struct column columns[MOST_COLUMNS];
    if (!size || !find_columns(filed, chunk, reader->planes, size, columns))
        return false;
    struct batch batch = {tables, .row_size = table->row_size, .plane_size = chunk->count};
    for (size_t done = 0; done < chunk->count; done += BATCH) {
        batch.rows = filed->rows + (chunk->first + done) * table->row_size;
        batch.count = MIN(chunk->count - done, BATCH);
        for (size_t i = 0; i < table->field_count; i++) {
            if (!read_column(&batch, &columns[i])) {
                reader->bad_field = &table->fields[i];
                return false;
            }
        }
    }
    return true;
}
