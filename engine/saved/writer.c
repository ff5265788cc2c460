/// Turning a snapshot into the bytes of a file.
#include "saved/writer.h"

#include "base/error.h"
#include "base/word_map.h"
#include "saved/format.h"
#include "saved/schema.h"

#include <zstd.h>

/// The planes of a column are regular or else random, and more effort gains little on either.
enum { COMPRESSION_LEVEL = 1 };

/// Rows that lie one after another in memory.
struct run {
    const char *start;
    size_t count;
};

struct writer {
    struct ascope_save_options options;
    /// A table's rows are gathered while those that point at them are written.
    VECTOR(struct run) runs[TABLE_COUNT];
    uint64_t counts[TABLE_COUNT];
    byte_vector text;
    /// By address, plus one: reports tell reasons apart by address, so that is what must last.
    struct word_map text_offsets;
    ZSTD_CCtx *compressor;
    byte_vector block; ///< the one at hand, before it is compressed
    bool failed;
    const char *rows[CHUNK_ROWS];
    uint64_t codes[CHUNK_ROWS];
};

/// Returns room for `size` more bytes, or NULL.
static uint8_t *extend(struct writer *writer, byte_vector *bytes, size_t size)
{
    writer->failed |= !vector_reserve(bytes, bytes->count + size + 1);
    if (writer->failed)
        return NULL;
    bytes->count += size;
    return bytes->items + bytes->count - size;
}

static void put_bytes(struct writer *writer, byte_vector *bytes, const void *data, size_t size)
{
    uint8_t *room = extend(writer, bytes, size);
    if (room && size)
        memcpy(room, data, size);
}

static void put_number(struct writer *writer, byte_vector *bytes, size_t size, uint64_t number)
{
    uint8_t *room = extend(writer, bytes, size);
    if (room)
        store_unsigned(room, size, number);
}

static void put_block(struct writer *writer, byte_vector *out, const void *data, size_t size)
{
    size_t bound = ZSTD_compressBound(size);
    uint8_t *room = extend(writer, out, LENGTH_SIZE + bound);
    size_t length = room ? ZSTD_compressCCtx(writer->compressor, room + LENGTH_SIZE, bound, data,
                                             size, COMPRESSION_LEVEL)
                         : 0;
    writer->failed |= ZSTD_isError(length);
    if (writer->failed)
        return;
    store_unsigned(room, LENGTH_SIZE, length);
    out->count -= bound - length;
}

static uint64_t place_text(struct writer *writer, const char *text)
{
    uint64_t known = word_map_get(&writer->text_offsets, (uintptr_t)text);
    if (known)
        return known - 1;
    size_t offset = writer->text.count;
    put_bytes(writer, &writer->text, text, strlen(text) + 1);
    writer->failed |= !word_map_set(&writer->text_offsets, (uintptr_t)text, offset + 1);
    return offset;
}

static uint64_t place_rows(struct writer *writer, enum table_id id, const char *start, size_t count)
{
    struct run *last = writer->runs[id].count ? vector_last(&writer->runs[id]) : NULL;
    if (last && last->start + last->count * saved_tables[id].row_size == start)
        last->count += count;
    else
        writer->failed |= !vector_push(&writer->runs[id], {start, count});
    writer->counts[id] += count;
    return writer->counts[id] - count;
}

/// The row that an optional field names, or ASCOPE_NONE.
static uint64_t row_named_by(struct writer *writer, const struct table *table,
                             const struct field *field, const char *row)
{
    uint64_t value = field_load(field, row);
    if (field->kind == FIELD_INDEX)
        return value;
    const char *pointer = (const char *)(uintptr_t)value;
    if (field->kind == FIELD_TEXT)
        return pointer ? place_text(writer, pointer) : ASCOPE_NONE;
    bool has_extent =
        field + 1 < table->fields + table->field_count && field[1].kind == FIELD_EXTENT;
    size_t count = has_extent ? field_load(field + 1, row) : 1;
    return pointer && count ? place_rows(writer, field->table, pointer, count) : ASCOPE_NONE;
}

static void put_column(struct writer *writer, const struct table *table, const struct field *field,
                       size_t count)
{
    uint64_t base = 0, previous = 0, used_bits = 0;
    bool has_base = false, is_optional = field_is_optional(field);
    for (size_t i = 0; i < count; i++) {
        const char *row = writer->rows[i];
        writer->codes[i] = 0;
        if (field->applies && !field->applies(row))
            continue;
        uint64_t value =
            is_optional ? row_named_by(writer, table, field, row) : field_load(field, row);
        if (is_optional && value == ASCOPE_NONE)
            continue;
        if (!has_base)
            base = previous = value;
        has_base = true;
        used_bits |= writer->codes[i] = fold_sign(value - previous) + is_optional;
        previous = value;
    }
    uint8_t planes = 0;
    for (size_t plane = 0; plane < WORD_SIZE; plane++)
        planes |= !!(used_bits >> 8 * plane & 0xff) << plane;
    put_number(writer, &writer->block, 1, planes);
    put_number(writer, &writer->block, WORD_SIZE, base);
    for (size_t plane = 0; plane < WORD_SIZE; plane++) {
        uint8_t *room = planes >> plane & 1 ? extend(writer, &writer->block, count) : NULL;
        for (size_t i = 0; room && i < count; i++)
            room[i] = writer->codes[i] >> 8 * plane;
    }
}

static bool is_kept(const struct writer *writer, const struct field *field)
{
    return field->secret == SECRET_LOCALS    ? writer->options.locals
           : field->secret == SECRET_CONTEXT ? writer->options.context
                                             : true;
}

static void put_table(struct writer *writer, enum table_id id, byte_vector *out)
{
    const struct table *table = &saved_tables[id];
    const struct run *run = writer->runs[id].items;
    for (size_t done = 0, in_run = 0; !writer->failed && done < writer->counts[id];
         done += CHUNK_ROWS) {
        size_t count = MIN(writer->counts[id] - done, CHUNK_ROWS);
        for (size_t i = 0; i < count; i++) {
            if (in_run == run->count) {
                run++;
                in_run = 0;
            }
            writer->rows[i] = run->start + in_run++ * table->row_size;
        }
        writer->block.count = 0;
        for (size_t i = 0; i < table->field_count; i++)
            if (is_kept(writer, &table->fields[i]))
                put_column(writer, table, &table->fields[i], count);
        put_block(writer, out, writer->block.items, writer->block.count);
    }
}

static void put_name(struct writer *writer, const char *name)
{
    put_bytes(writer, &writer->block, name, strlen(name) + 1);
}

static void put_directory(struct writer *writer, byte_vector *out)
{
    writer->block.count = 0;
    for (size_t id = 0; id < TABLE_COUNT; id++) {
        const struct table *table = &saved_tables[id];
        put_name(writer, table->name);
        put_number(writer, &writer->block, LENGTH_SIZE, writer->counts[id]);
        for (size_t i = 0; i < table->field_count; i++)
            if (is_kept(writer, &table->fields[i]))
                put_name(writer, table->fields[i].name);
        put_name(writer, "");
    }
    put_block(writer, out, writer->block.items, writer->block.count);
}

static bool is_too_large(const struct writer *writer)
{
    uint64_t size = 0;
    for (size_t id = 0; id < TABLE_COUNT; id++)
        size += writer->counts[id] < ASCOPE_NONE ? writer->counts[id] * saved_tables[id].row_size
                                                 : LARGEST_SNAPSHOT;
    return size >= LARGEST_SNAPSHOT;
}

static struct ascope_error *put_file(struct writer *writer, const struct ascope_snapshot *snapshot,
                                     byte_vector *file)
{
    struct ascope_snapshot root = *snapshot;
    root.is_saved = true;
    root.lacks_locals |= !writer->options.locals;
    root.lacks_context |= !writer->options.context && root.context_value_count;
    place_rows(writer, TABLE_SNAPSHOT, (const char *)&root, 1);
    AUTO_VECTOR byte_vector chunks = {0};
    for (size_t id = 0; id < TABLE_TEXT; id++)
        put_table(writer, id, &chunks);
    for (size_t done = 0; done < writer->text.count; done += CHUNK_ROWS)
        put_block(writer, &chunks, writer->text.items + done,
                  MIN(writer->text.count - done, CHUNK_ROWS));
    writer->counts[TABLE_TEXT] = writer->text.count;
    if (is_too_large(writer))
        return error_format(ASCOPE_UNSUPPORTED, "save it without locals",
                            "the snapshot is too large for a file");

    extend(writer, file, HEADER_SIZE);
    put_directory(writer, file);
    put_bytes(writer, file, chunks.items, chunks.count);
    if (writer->failed)
        return error_no_memory();
    saved_seal(file->items, file->count);
    return NULL;
}

void saved_seal(uint8_t *file, size_t size)
{
    static const uint8_t magic[MAGIC_SIZE] = SAVED_MAGIC;
    memcpy(file, magic, sizeof magic);
    store_unsigned(file + VERSION_AT, LENGTH_SIZE, SAVED_VERSION);
    store_unsigned(file + FILE_SIZE_AT, WORD_SIZE, size);
    store_unsigned(file + CHECKSUM_AT, LENGTH_SIZE, saved_checksum(file, size));
}

struct ascope_error *saved_encode(const struct ascope_snapshot *snapshot,
                                  struct ascope_save_options options, byte_vector *file)
{
    AUTO_FREE struct writer *writer = calloc(1, sizeof *writer);
    if (!writer || !(writer->compressor = ZSTD_createCCtx()))
        return error_no_memory();
    writer->options = options;
    struct ascope_error *err = put_file(writer, snapshot, file);
    for (size_t id = 0; id < TABLE_COUNT; id++)
        free(writer->runs[id].items);
    free(writer->text.items);
    free(writer->block.items);
    word_map_deinit(&writer->text_offsets);
    ZSTD_freeCCtx(writer->compressor);
    return err;
}
