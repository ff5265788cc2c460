/// The SMAP of a class (JSR 45). Kotlin gives inlined code line numbers past the end of the file,
/// and this says what they stand for.
#ifndef ENGINE_JVM_SOURCE_MAP_H
#define ENGINE_JVM_SOURCE_MAP_H

#include "base/arena.h"

struct source_place {
    const char *file;
    const char *class_name; ///< of the code that was written there, with slashes; may be NULL
    uint32_t line;          ///< 0 where unknown
};

struct line_range {
    uint64_t first; ///< in the class's own numbering
    uint32_t source_lines, lines_each;
    struct source_place source;
};

struct stratum {
    struct line_range *items; ///< sorted
    size_t count;
};

struct source_map {
    struct stratum origins;    ///< where a line was written
    struct stratum call_sites; ///< where the class's own code called what was inlined
};

/// Cuts up `text`, which must outlive the map. What cannot be understood is left out.
struct source_map source_map_parse(char *text, struct arena *arena);

struct source_place stratum_find(const struct stratum *stratum, uint32_t line);

#endif
