/// A YAML or JSON file as a tree that knows its positions, and errors that point into it.
///
/// The tool has nothing to undo before it writes, so an error ends it. A NULL node stands for a
/// value that is absent or null.
#ifndef DWARFGEN_TOOL_DOCUMENT_H
#define DWARFGEN_TOOL_DOCUMENT_H

#include "pool.h"

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdnoreturn.h>

enum { EXIT_TROUBLE = 2 };

enum node_kind { NODE_NULL, NODE_SCALAR, NODE_SEQUENCE, NODE_MAPPING };

/// Both count from 1. A line of 0 means the file as a whole.
struct mark {
    uint32_t line, column;
};

struct node {
    const struct node *next; ///< in a mapping, keys and values alternate
    union {
        const char *text;
        const struct node *first;
    };
    struct mark mark;
    enum node_kind kind;
};

struct document {
    const char *path;
    struct pool pool;
    const struct node *root;
};

/// `document->path` names the file in messages.
void document_read(struct document *document, FILE *file);

/// Zeroed memory that lasts as long as the document.
__attribute__((returns_nonnull)) void *document_allocate(struct document *document, size_t size);
__attribute__((returns_nonnull)) char *document_copy(struct document *document, const char *text,
                                                     size_t length);

/// Prints an error, with any control characters in it escaped, and exits.
__attribute__((format(printf, 3, 4))) noreturn void
document_refuse(const struct document *document, struct mark mark, const char *format, ...);

#endif
