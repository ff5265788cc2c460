/// Testing and escaping text.
#ifndef ENGINE_BASE_TEXT_H
#define ENGINE_BASE_TEXT_H

#include <ctype.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

/// The tests are all false for a NULL `text`.
static inline bool text_equals(const char *text, const char *other)
{
    return text && other && !strcmp(text, other);
}

static inline bool text_starts_with(const char *text, const char *prefix)
{
    return text && !strncmp(text, prefix, strlen(prefix));
}

static inline bool text_contains(const char *text, const char *part)
{
    return text && strstr(text, part);
}

/// Of an identifier in source code.
static inline bool is_word_character(char character)
{
    return isalnum((unsigned char)character) || character == '_' || character & 0x80;
}

bool text_ends_with(const char *text, const char *suffix);

/// Whether `test` holds for `text` and any string of a list that ends in NULL.
bool text_matches_any(bool (*test)(const char *, const char *), const char *text,
                      const char *const *list);

/// Adds a text, which may be NULL, to a hash that is good enough to stand for it.
uint64_t text_hash(uint64_t hash, const char *text);

/// How many of the first bytes are printable ASCII, and with a `quote` neither that nor a
/// backslash.
static inline size_t text_plain_length(const char *bytes, size_t size, char quote)
{
    size_t length = 0;
    for (char escape = quote ? '\\' : 0; length < size; length++)
        if (bytes[length] < ' ' || bytes[length] > '~' || bytes[length] == quote ||
            bytes[length] == escape)
            break;
    return length;
}

/// For numbers by the million, at a fifth of the cost of printf(). The second writes "0x" first.
void text_write_decimal(FILE *out, unsigned __int128 number);
void text_write_hex(FILE *out, uint64_t number);

enum { FLOAT_TEXT_SIZE = 48 };

/// With the fewest digits that read back as the same float, or else the same double.
char *text_of_float(long double number, bool is_single, char text[FLOAT_TEXT_SIZE]);

/// Writes printable UTF-8 as it is and all else as C escapes. A `quote` other than 0 is escaped
/// too, as are backslashes then.
void text_write_escaped(FILE *out, const char *bytes, size_t size, char quote);

#endif
