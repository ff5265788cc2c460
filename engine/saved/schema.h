/// Every member of a snapshot, as a column of a table in the file.
#ifndef ENGINE_SAVED_SCHEMA_H
#define ENGINE_SAVED_SCHEMA_H

#include <awaitscope/finding.h>

/// Each comes after all that point at it.
enum table_id {
    TABLE_SNAPSHOT,
    TABLE_SITES,
    TABLE_FRAMES,
    TABLE_LOCALS,
    TABLE_TASKS,
    TABLE_DETAILS,
    TABLE_EVENTS,
    TABLE_THREADS,
    TABLE_WAITS,
    TABLE_RESOURCES,
    TABLE_HOLDS,
    TABLE_QUEUES,
    TABLE_CONTEXT,
    TABLE_SYMPTOMS,
    TABLE_FINDINGS,
    TABLE_PARTIES,
    TABLE_RELATIONS,
    TABLE_RELATED_HOLDS,
    TABLE_FINDING_STACKS,
    TABLE_WARNINGS,
    TABLE_TEXT, ///< bytes, and no columns
    TABLE_COUNT,
};

enum field_kind {
    FIELD_NUMBER,
    FIELD_EXTENT,  ///< how many rows of `table` there are, from the one that the last field names
    FIELD_INDEX,   ///< of a row of `table`, or ASCOPE_NONE
    FIELD_POINTER, ///< at rows of `table` that are this row's own, or NULL
    FIELD_TEXT,    ///< or NULL
};

enum secret { NO_SECRET, SECRET_LOCALS, SECRET_CONTEXT };

struct field {
    const char *name; ///< in the file, and so for good
    uint16_t offset;
    uint8_t size;
    bool is_signed;
    enum field_kind kind;
    enum table_id table;
    uint64_t end;     ///< if not 0, a number is below it
    bool is_required; ///< it is never ASCOPE_NONE or NULL
    enum secret secret;
    /// For a member of a union: whether a row has it, by the fields before it.
    bool (*applies)(const void *row);
};

struct table {
    const char *name;
    size_t row_size;
    const struct field *fields;
    size_t field_count;
};

extern const struct table saved_tables[TABLE_COUNT];

/// Whether a field can name no row. Where a file lacks its column, it names none; a number is 0.
static inline bool field_is_optional(const struct field *field)
{
    return field->kind >= FIELD_INDEX;
}

/// A field's bytes, as a number of this host.
static inline uint64_t field_load(const struct field *field, const void *row)
{
    const void *member = (const char *)row + field->offset;
    uint64_t word;
    switch (field->size) {
    case sizeof(uint8_t):
        return *(const uint8_t *)member;
    case sizeof(uint16_t):
        return *(const uint16_t *)member;
    case sizeof(uint32_t):
        return field->is_signed ? (uint64_t) * (const int32_t *)member : *(const uint32_t *)member;
    default:
        __builtin_memcpy(&word, member, sizeof word);
        return word;
    }
}

#endif
