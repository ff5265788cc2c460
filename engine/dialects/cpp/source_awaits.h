/// The awaits and yields in a function's source text.
#ifndef ENGINE_DIALECTS_CPP_SOURCE_AWAITS_H
#define ENGINE_DIALECTS_CPP_SOURCE_AWAITS_H

#include "base/vector.h"
#include "dialects/cpp/source_tokens.h"

enum operand_form {
    FORM_OTHER,
    FORM_NAME,   ///< co_await name
    FORM_BRACES, ///< co_await name{...}
};

struct source_await {
    uint32_t line;
    uint32_t statement_line; ///< of the first token since the last semicolon
    bool is_yield;
    bool is_in_loop;
    bool follows_directly; ///< no statement since the last await can send the way elsewhere
    enum operand_form form;
    struct token name; ///< may be qualified
};

typedef struct {
    struct source_await *items;
    size_t count;
    size_t capacity;
    /// Some do not run in the order written: they are in a loop's head, or in one expression.
    bool may_be_reordered;
} await_list;

/// Appends each `co_await` and `co_yield` in the body of the function that is declared on
/// `first_line`, and each in the macros of the same file that it uses. False if out of memory.
bool source_list_awaits(const char *text, uint32_t first_line, await_list *awaits);

#endif
