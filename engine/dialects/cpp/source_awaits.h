/// The awaits and yields in a function's source text.
#ifndef ENGINE_DIALECTS_CPP_SOURCE_AWAITS_H
#define ENGINE_DIALECTS_CPP_SOURCE_AWAITS_H

#include "base/vector.h"

typedef struct {
    uint32_t *items;
    size_t count;
    size_t capacity;
    /// Some do not run in the order written: they are in a loop's head, or in one expression.
    bool may_be_reordered;
} line_list;

/// Appends a line for each `co_await` and `co_yield` in the body of the function that is declared
/// on `first_line`, and for each use of a macro of the same file that has one.
/// False if out of memory.
bool source_list_awaits(const char *text, uint32_t first_line, line_list *lines);

#endif
