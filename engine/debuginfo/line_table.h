/// A unit's line table, decoded only where it is asked about. libdw decodes and sorts all of one
/// even to name a file, which costs a large unit 10 ms and 5 MB.
#ifndef ENGINE_DEBUGINFO_LINE_TABLE_H
#define ENGINE_DEBUGINFO_LINE_TABLE_H

#include "base/arena.h"
#include "base/byte_reader.h"

struct line_sections {
    struct byte_reader tables;       ///< .debug_line
    struct byte_reader line_strings; ///< .debug_line_str
    struct byte_reader strings;      ///< .debug_str
};

struct table_row {
    uint64_t address;
    uint32_t file;
    uint32_t line;
    uint32_t column;
    bool starts_statement;
};

struct line_table;

/// The table lives in the arena, and points into the sections. `folder` is the unit's own, or NULL.
/// NULL if the header is damaged, or if memory runs out.
struct line_table *line_table_open(struct arena *arena, const struct line_sections *sections,
                                   uint64_t offset, const char *folder);

/// A file's name, after its folder's. Each call gives the same pointer. NULL if there is none.
const char *line_table_file(struct line_table *table, uint64_t index);

/// The rows that describe an address, in their order. All start at one address, which is that one
/// or the nearest before it. Returns how many they are.
size_t line_table_rows(struct line_table *table, uint64_t address, const struct table_row **rows);

#endif
