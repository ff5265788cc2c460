#include "back/writer.h"

#include <stdarg.h>

// A line marker is shorter than more blank lines than this.
enum { MOST_BLANK_LINES = 8, INDENT = 4 };

static void end_line(struct writer *writer)
{
    if (writer->is_line_empty)
        return;
    putc_unlocked('\n', writer->file);
    writer->line++;
    writer->is_line_empty = true;
}

static void move_to(struct writer *writer, const struct token *token)
{
    const struct source_file *file = token->file;
    bool is_same_file =
        writer->source_file &&
        (file == writer->source_file || strcmp(file->quoted, writer->source_file->quoted) == 0);
    if (is_same_file && token->line == writer->line)
        return;
    if (writer->is_readable && writer->is_in_statement)
        return;

    end_line(writer);
    if (writer->is_readable) {
        if (is_same_file && token->line > writer->line)
            putc_unlocked('\n', writer->file);
    } else if (is_same_file && token->line - writer->line <= MOST_BLANK_LINES) {
        while (writer->line++ < token->line)
            putc_unlocked('\n', writer->file);
    } else {
        fprintf(writer->file, "# %u %s%s\n", token->line, file->quoted,
                file->is_system ? " 3" : "");
    }
    writer->source_file = file;
    writer->line = token->line;
}

static void put(struct writer *writer, const char *text, size_t length)
{
    if (!length)
        return;
    if (writer->is_line_empty && writer->is_in_statement)
        fprintf(writer->file, "%*s", (int)writer->depth * INDENT, "");
    fwrite_unlocked(text, 1, length, writer->file);
    writer->is_line_empty = false;
    writer->last_character = text[length - 1];
}

static void separate_statements(struct writer *writer)
{
    if (writer->is_readable)
        end_line(writer);
    else if (!writer->is_line_empty)
        put(writer, " ", 1);
    writer->previous = NULL;
}

void begin_statement(struct writer *writer, const struct token *at, unsigned depth)
{
    separate_statements(writer);
    writer->is_in_statement = true;
    writer->depth = writer->is_readable ? depth : 0;
    move_to(writer, at);
}

void end_statements(struct writer *writer)
{
    end_line(writer);
    writer->is_in_statement = false;
}

void write_code(struct writer *writer, const char *pattern, ...)
{
    va_list arguments;
    va_start(arguments, pattern);
    const char *code = format_from(pattern, arguments);
    va_end(arguments);
    for (;; code++) {
        size_t length = strcspn(code, "\n");
        put(writer, code, length);
        code += length;
        if (!*code)
            break;
        separate_statements(writer);
    }
    writer->previous = NULL;
}

static void write_space_before(struct writer *writer, const struct token *token)
{
    const char *gap = token[-1].text + token[-1].length;
    if (writer->is_line_empty && !writer->is_in_statement) {
        const char *line = token->text;
        while (line > gap && line[-1] == ' ')
            line--;
        put(writer, line, token->text - line);
    } else if (writer->previous && !writer->is_line_empty &&
               (writer->previous != token - 1 || gap != token->text) &&
               writer->last_character != '(' && token->punctuator != ')') {
        put(writer, " ", 1);
    }
}

/// Where the user's tokens meet made-up text. Pieces of made-up text join as they are.
static bool needs_space_at_seam(const struct writer *writer, const struct token *token, char next)
{
    if (writer->previous)
        return !token->file && !strchr("([", writer->last_character) && !strchr("); ", next);
    return (token->file || token->variable) && is_word_character(writer->last_character) &&
           is_word_character(next);
}

void write_token(struct writer *writer, const struct token *token, const char *spelling)
{
    spelling = spelling ?: token->replacement;
    size_t length = spelling ? strlen(spelling) : token->length;
    if (!length)
        return;
    if (token->kind == TOKEN_DIRECTIVE) {
        end_line(writer);
        fprintf(writer->file, "%.*s\n", (int)token->length, token->text);
        writer->line++;
        return;
    }

    if (token->file) {
        move_to(writer, token);
        write_space_before(writer, token);
    }
    const char *start = spelling ?: token->text;
    if (!writer->is_line_empty && needs_space_at_seam(writer, token, *start))
        put(writer, " ", 1);
    put(writer, start, length);
    writer->previous = token->file ? token : NULL;
}

void write_span(struct writer *writer, struct span span)
{
    SPAN_EACH (token, span)
        write_token(writer, token, NULL);
}
