/// A value in a heap dump as bounded, printable text, much as Kotlin would write it.
#ifndef ENGINE_JVM_JAVA_VALUES_H
#define ENGINE_JVM_JAVA_VALUES_H

#include "jvm/heap.h"

#include <stdio.h>

/// Writes texts into an arena.
struct java_printer {
    struct heap *heap;
    struct arena *arena;
    FILE *out; ///< NULL if out of memory, which the arena then records
    char buffer[4096];
    int budget; ///< how many more values the text at hand may have
};

void java_printer_init(struct java_printer *printer, struct heap *heap, struct arena *arena);
void java_printer_deinit(struct java_printer *printer);

/// Neither returns NULL.
const char *java_value_text(struct java_printer *printer, struct java_value value);
const char *java_object_text(struct java_printer *printer, uint32_t object);

#endif
