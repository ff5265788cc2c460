/// What a class file says of a coroutine, and a heap dump does not.
#ifndef ENGINE_JVM_CLASS_FILE_H
#define ENGINE_JVM_CLASS_FILE_H

#include "jvm/source_map.h"
#include "jvm/state_machines.h"

/// An annotation's array, or a class's fields. An item may be NULL.
struct text_list {
    const char **items;
    size_t count;
};

struct number_list {
    int32_t *items;
    size_t count;
};

/// Kotlin's @DebugMetadata, which the class of a frame has.
struct debug_metadata {
    const char *owner;  ///< the class with the function's code, with slashes; NULL for none
    const char *method; ///< may be NULL
    /// For each variable at each suspension: that one's label less one, its field, and its name.
    struct number_list spill_states;
    struct text_list spill_fields, spill_names;
};

struct class_file {
    const char *name;              ///< with slashes
    const char *source_file;       ///< may be NULL
    struct text_list fields;       ///< of an instance
    struct text_list final_fields; ///< those of them that never change
    bool has_source_map;
    struct source_map source_map;
    struct debug_metadata metadata;
    suspension_codes suspensions; ///< in the code of its methods
};

/// NULL if it is no class file, or memory runs out. The result needs only the arena.
const struct class_file *class_file_parse(const void *bytes, size_t size, struct arena *arena);

/// Where in a class's own source one of its lines is: for inlined code, the call.
struct source_place class_file_place(const struct class_file *file, uint32_t line);

#endif
