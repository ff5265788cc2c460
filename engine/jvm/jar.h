/// The class files in a jar, by its central directory. A JVM keeps a copy of that for each jar that
/// it has open, with no file around it, and no archive library reads one of those.
#ifndef ENGINE_JVM_JAR_H
#define ENGINE_JVM_JAR_H

#include "base/arena.h"
#include "base/byte_reader.h"
#include "base/word_map.h"

struct jar_entry {
    const uint8_t *record; ///< in the directory
    const char *name;      ///< of the class, with slashes and no zero after it
    size_t name_length;
    struct byte_reader archive; ///< what the record's offset counts in; empty for a bare directory
};

/// A zeroed jar is empty. It borrows the bytes that are added.
struct jar {
    VECTOR(struct jar_entry) entries;
    struct word_map by_hash; ///< to an index, plus one
};

void jar_deinit(struct jar *jar);

/// Both record a failed allocation in `arena`. The first returns false for what is no zip file, and
/// takes in the jars that Spring Boot nests.
bool jar_add_file(struct jar *jar, struct byte_reader file, struct arena *arena);
void jar_add_directory(struct jar *jar, struct byte_reader directory, struct arena *arena);

const struct jar_entry *jar_find(const struct jar *jar, const char *class_name);

uint32_t jar_entry_checksum(const struct jar_entry *entry);

/// Release it with free(). NULL if it is damaged, or if memory runs out.
void *jar_entry_unpack(const struct jar_entry *entry, size_t *size);

/// No compiler makes a larger one.
enum { LARGEST_CLASS_FILE = 64 << 20 };

#endif
