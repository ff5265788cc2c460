/// Turning the untrusted bytes of a file into a snapshot.
#include "base/error.h"
#include "base/parallel.h"
#include "saved/chunks.h"
#include "saved/narrowing.h"
#include "saved/soundness.h"
#include "snapshot/builder.h"

#include <awaitscope/saved.h>
#include <inttypes.h>
#include <stdatomic.h>

#define COPY_AGAIN "copy it again, byte for byte, or save it again"

struct reader {
    const char *name;
    const uint8_t *next; ///< block
    const uint8_t *end;
    struct filed_table tables[TABLE_COUNT];
    VECTOR(struct chunk) chunks;
    atomic_size_t next_chunk;
};

struct PER_JOB job {
    struct reader *reader;
    struct chunk_reader own;
    const struct chunk *refused;
};

bool ascope_is_saved_snapshot(const void *head, size_t size)
{
    // A copy in text mode changes the newline, and is to be refused as a corrupted snapshot.
    return size && !memcmp(head, SAVED_MAGIC, MIN(size, MAGIC_SIZE - 1));
}

static struct ascope_error *damaged(const char *name, const char *fault)
{
    return error_format(ASCOPE_BAD_INPUT, COPY_AGAIN, "%s is a corrupted snapshot: %s", name,
                        fault);
}

static struct ascope_error *check_header(const uint8_t *file, size_t size, const char *name)
{
    if (!ascope_is_saved_snapshot(file, size))
        return error_format(ASCOPE_BAD_INPUT, "make one with `awaitscope save`",
                            "%s is not a saved snapshot", name);
    if (size < HEADER_SIZE)
        return error_format(ASCOPE_BAD_INPUT, COPY_AGAIN,
                            "%s is a truncated snapshot: it ends in its header", name);
    if (memcmp(file, SAVED_MAGIC, MAGIC_SIZE) != 0)
        return damaged(name, "its line ends have been changed, as if it were text");
    uint64_t whole = load_unsigned(file + FILE_SIZE_AT, WORD_SIZE);
    uint64_t version = load_unsigned(file + VERSION_AT, LENGTH_SIZE);
    bool is_intact = load_unsigned(file + CHECKSUM_AT, LENGTH_SIZE) == saved_checksum(file, size);
    if (version > SAVED_VERSION)
        return error_format(ASCOPE_UNSUPPORTED, "read it with a newer awaitscope",
                            "%s is a snapshot of format version %" PRIu64
                            ", newer than version %d, which this awaitscope reads%s",
                            name, version, SAVED_VERSION, is_intact ? "" : "; or it is corrupted");
    if (size < whole)
        return error_format(ASCOPE_BAD_INPUT, COPY_AGAIN,
                            "%s is a truncated snapshot: it has %zu of its %" PRIu64 " bytes", name,
                            size, whole);
    return size > whole ? damaged(name, "it is longer than its header says")
           : !is_intact ? damaged(name, "its checksum does not match")
                        : NULL;
}

static bool take_block(struct reader *reader, struct chunk *chunk)
{
    size_t left = reader->end - reader->next;
    if (left < LENGTH_SIZE)
        return false;
    chunk->size = load_unsigned(reader->next, LENGTH_SIZE);
    chunk->block = reader->next + LENGTH_SIZE;
    if (chunk->size > left - LENGTH_SIZE)
        return false;
    reader->next = chunk->block + chunk->size;
    return true;
}

/// Reads the names of a table's columns, and returns what follows them; or NULL.
static const char *list_columns(const char *at, const char *end, const struct table *table,
                                struct filed_table *filed)
{
    for (; at < end && *at; at += strlen(at) + 1) {
        if (filed->column_count == MOST_COLUMNS)
            return NULL;
        const struct field **column = &filed->columns[filed->column_count++];
        for (size_t i = 0; table && i < table->field_count; i++)
            *column = strcmp(table->fields[i].name, at) ? *column : &table->fields[i];
    }
    return at < end ? at + 1 : NULL;
}

static struct ascope_error *read_directory(struct reader *reader)
{
    const char *fault = "its directory does not describe its tables";
    AUTO_FREE char *directory = calloc(LONGEST_DIRECTORY + 1, 1);
    if (!directory)
        return error_no_memory();
    struct chunk chunk;
    size_t size = take_block(reader, &chunk)
                      ? ZSTD_decompress(directory, LONGEST_DIRECTORY, chunk.block, chunk.size)
                      : 0;
    if (ZSTD_isError(size))
        return damaged(reader->name, fault);
    for (const char *at = directory, *end = directory + size; at < end;) {
        size_t id = 0;
        while (id < TABLE_COUNT && strcmp(saved_tables[id].name, at) != 0)
            id++;
        struct filed_table unknown = {0},
                           *filed = id < TABLE_COUNT ? &reader->tables[id] : &unknown;
        at += strlen(at) + 1;
        if (filed->is_listed || end - at < LENGTH_SIZE)
            return damaged(reader->name, fault);
        filed->is_listed = true;
        filed->count = load_unsigned(at, LENGTH_SIZE);
        at =
            list_columns(at + LENGTH_SIZE, end, id < TABLE_COUNT ? &saved_tables[id] : NULL, filed);
        if (!at || filed->count == ASCOPE_NONE)
            return damaged(reader->name, fault);
        for (uint64_t first = 0; first < filed->count; first += CHUNK_ROWS) {
            chunk = (struct chunk){id, first, MIN(filed->count - first, CHUNK_ROWS)};
            if (!take_block(reader, &chunk))
                return damaged(reader->name, fault);
            if (id < TABLE_COUNT && !vector_push(&reader->chunks, chunk))
                return error_no_memory();
        }
    }
    return reader->next == reader->end && reader->tables[TABLE_SNAPSHOT].count == 1
               ? NULL
               : damaged(reader->name, fault);
}

static void *read_chunks(void *argument)
{
    struct job *job = argument;
    struct reader *reader = job->reader;
    for (size_t i; (i = reader->next_chunk++) < reader->chunks.count;) {
        if (!chunk_read(&job->own, reader->tables, &reader->chunks.items[i])) {
            job->refused = &reader->chunks.items[i];
            reader->next_chunk = reader->chunks.count;
        }
    }
    chunk_reader_deinit(&job->own);
    return NULL;
}

static struct ascope_error *explain_refusal(const struct reader *reader, const struct job *job)
{
    if (job->own.lacks_memory)
        return error_no_memory();
    // The checksum was right, so this is what its writer wrote.
    const struct field *field = job->own.bad_field;
    return error_format(
        ASCOPE_BAD_INPUT, "if a newer awaitscope saved it, read it with that",
        "%s is not a snapshot that this awaitscope can read: its table \"%s\" has a bad %s",
        reader->name, saved_tables[job->refused->table].name, field ? field->name : "block");
}

static struct ascope_error *read_tables(struct reader *reader, struct arena *arena)
{
    uint64_t size = 0;
    for (size_t id = 0; id < TABLE_COUNT; id++)
        size += reader->tables[id].count * saved_tables[id].row_size;
    if (size >= LARGEST_SNAPSHOT)
        return error_format(ASCOPE_BAD_INPUT, COPY_AGAIN,
                            "%s would take over %" PRIu64 " GB of memory, which no snapshot does",
                            reader->name, LARGEST_SNAPSHOT >> 30);
    // The row to spare ends the last text, whatever the file has there.
    for (size_t id = 0; id < TABLE_COUNT; id++)
        reader->tables[id].rows =
            arena_allocate(arena, (reader->tables[id].count + 1UL) * saved_tables[id].row_size);
    if (arena->failed)
        return error_no_memory();
    struct job jobs[MAX_JOBS];
    size_t count = parallel_job_count(size);
    for (size_t i = 0; i < count; i++)
        jobs[i] = (struct job){reader};
    parallel_run(read_chunks, jobs, sizeof *jobs, count);
    for (size_t i = 0; i < count; i++)
        if (jobs[i].refused)
            return explain_refusal(reader, &jobs[i]);
    return NULL;
}

/// Indices have been checked against the tables, so the snapshot's arrays must be all of those.
static bool has_whole_arrays(const struct reader *reader)
{
    const struct table *root = &saved_tables[TABLE_SNAPSHOT];
    for (const struct field *field = root->fields; field < root->fields + root->field_count;
         field++)
        if (field->kind == FIELD_EXTENT && field_load(field, reader->tables[TABLE_SNAPSHOT].rows) !=
                                               reader->tables[field->table].count)
            return false;
    return true;
}

static struct ascope_error *read_snapshot(struct reader *reader, struct stored_snapshot *stored)
{
    struct ascope_error *err = read_directory(reader);
    if (err || (err = read_tables(reader, &stored->arena)))
        return err;
    memcpy(&stored->snapshot, reader->tables[TABLE_SNAPSHOT].rows, sizeof stored->snapshot);
    const char *fault = has_whole_arrays(reader) ? snapshot_find_fault(&stored->snapshot)
                                                 : "its counts do not agree";
    return fault ? damaged(reader->name, fault) : NULL;
}

struct ascope_error *ascope_snapshot_read(const void *bytes, size_t size, const char *name,
                                          const struct ascope_capture_options *options,
                                          struct ascope_snapshot **snapshot)
{
    struct ascope_error *err = check_header(bytes, size, name);
    if (err)
        return err;
    AUTO_FREE struct reader *reader = calloc(1, sizeof *reader);
    struct stored_snapshot *stored = reader ? calloc(1, sizeof *stored) : NULL;
    if (!stored)
        return error_no_memory();
    reader->name = name;
    reader->next = (const uint8_t *)bytes + HEADER_SIZE;
    reader->end = (const uint8_t *)bytes + size;
    if (!(err = read_snapshot(reader, stored)))
        err = snapshot_narrow(&stored->snapshot, &stored->arena, name, options);
    free(reader->chunks.items);
    if (err)
        ascope_snapshot_destroy(&stored->snapshot);
    else
        *snapshot = &stored->snapshot;
    return err;
}
