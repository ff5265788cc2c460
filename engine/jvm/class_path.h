/// Finding the class file that a class of a dump was loaded from, and no other of that name.
#ifndef ENGINE_JVM_CLASS_PATH_H
#define ENGINE_JVM_CLASS_PATH_H

#include "jvm/class_file.h"
#include "jvm/heap.h"
#include "jvm/jar.h"

#include <awaitscope/source.h>

/// A jar or a directory. It is opened when first needed.
struct container {
    const char *path;
    bool is_given;     ///< by the user, and not by the dump
    bool is_directory; ///< as far as is known
    bool is_open;
    struct byte_reader file;
    int64_t changed_ms;
    struct jar jar;
};

enum class_fault {
    CLASS_MISSING,
    CLASS_DIFFERS,
    CLASS_NEWER,
    CLASS_VOUCHED_FOR, ///< it is newer too, but is used since the user has named it
    CLASS_FAULT_COUNT,
};

struct class_path {
    struct heap *heap;
    const struct ascope_source_options *options;
    VECTOR(struct container) containers; ///< the given ones first
    struct word_map container_by_source; ///< from a CodeSource to an index, plus one
    VECTOR(struct jar) loaded_jars;      ///< the directories of the jars that the JVM had open
    int64_t started_ms;                  ///< the JVM ran by then, since 1970; 0 until it is needed
    struct {
        size_t count;
        const char *class_name, *place; ///< of the first; the place may be NULL
    } faults[CLASS_FAULT_COUNT];
};

/// Failed allocations are recorded in the heap's arena, which holds the class files too.
void class_path_init(struct class_path *path, struct heap *heap,
                     const struct ascope_source_options *options);
void class_path_deinit(struct class_path *path);

/// NULL if there is none that can be trusted, which is then counted among the faults.
const struct class_file *class_path_find(struct class_path *path, struct heap_class *class);

/// Whether it is the JDK's or Kotlin's, or comes from Maven's or Gradle's store of packages.
bool class_path_is_library(const struct class_path *path, const struct heap_class *class);

/// A warning about the classes with this fault, or NULL if there were none.
struct ascope_error *class_path_explain(const struct class_path *path, enum class_fault fault);

#endif
