/// Writes tokens, and keeps each on its original line for the compiler and the debugger.
#ifndef LOWERING_BACK_WRITER_H
#define LOWERING_BACK_WRITER_H

#include "front/tokens.h"

#include <stdio.h>

struct writer {
    FILE *file;
    /// For people: a statement to a line, with no line markers.
    bool is_readable;
    const struct source_file *source_file;
    uint32_t line;
    unsigned depth;
    bool is_in_statement;
    bool is_line_empty;
    char last_character;
    const struct token *previous; ///< NULL after text that was made up
};

/// Starts a statement, whose code belongs to the line of `at`.
void begin_statement(struct writer *writer, const struct token *at, unsigned depth);

/// Goes back to copying the source as it is laid out.
void end_statements(struct writer *writer);

/// A newline in the text starts another statement like the current one.
__attribute__((format(printf, 2, 3))) void write_code(struct writer *writer, const char *pattern,
                                                      ...);

/// Writes `spelling` in the token's place, or for NULL the token or its replacement.
void write_token(struct writer *writer, const struct token *token, const char *spelling);

void write_span(struct writer *writer, struct span span);

#endif
