#include "base/text.h"

#include "base/bytes.h"

#include <awaitscope/report.h>
#include <float.h>
#include <stdlib.h>
#include <unictype.h>
#include <unistr.h>

bool text_ends_with(const char *text, const char *suffix)
{
    return text && strlen(text) >= strlen(suffix) &&
           !strcmp(text + strlen(text) - strlen(suffix), suffix);
}

bool text_matches_any(bool (*test)(const char *, const char *), const char *text,
                      const char *const *list)
{
    for (; *list; list++)
        if (test(text, *list))
            return true;
    return false;
}

void text_write_decimal(FILE *out, unsigned __int128 number)
{
    char digits[40], *end = digits + sizeof digits, *digit = end;
    do
        *--digit = (char)('0' + number % 10);
    while (number /= 10);
    fwrite_unlocked(digit, 1, end - digit, out);
}

void text_write_hex(FILE *out, uint64_t number)
{
    char digits[18], *end = digits + sizeof digits, *digit = end;
    do
        *--digit = "0123456789abcdef"[number % 16];
    while (number /= 16);
    *--digit = 'x';
    *--digit = '0';
    fwrite_unlocked(digit, 1, end - digit, out);
}

/// The length of the printable character at `bytes`, or 0.
static size_t printable_length(const char *bytes, size_t size)
{
    ucs4_t character;
    int length = u8_mbtoucr(&character, (const uint8_t *)bytes, size);
    // Format characters include those that reverse the direction of a terminal's text.
    bool printable =
        length > 0 && uc_is_print(character) && !uc_is_general_category(character, UC_FORMAT);
    return printable ? length : 0;
}

void text_write_escaped(FILE *out, const char *bytes, size_t size, char quote)
{
    const char *end = bytes + size;
    const char *unwritten = bytes;
    while ((bytes += text_plain_length(bytes, end - bytes, quote)) < end) {
        bool is_delimiter = quote && (*bytes == quote || *bytes == '\\');
        size_t length = is_delimiter ? 0 : printable_length(bytes, end - bytes);
        if (length) {
            bytes += length;
            continue;
        }
        fwrite_unlocked(unwritten, 1, bytes - unwritten, out);
        if (is_delimiter)
            fprintf(out, "\\%c", *bytes);
        else if (*bytes == '\n' || *bytes == '\r' || *bytes == '\t')
            fputs(*bytes == '\n' ? "\\n" : *bytes == '\r' ? "\\r" : "\\t", out);
        else
            fprintf(out, "\\x%02x", (unsigned char)*bytes);
        unwritten = ++bytes;
    }
    fwrite_unlocked(unwritten, 1, end - unwritten, out);
}

void ascope_write_escaped(FILE *out, const char *text)
{
    text_write_escaped(out, text, strlen(text), 0);
}

uint64_t text_hash(uint64_t hash, const char *text)
{
    for (; text && *text; text++)
        hash = mix_hash(hash, (uint8_t)*text);
    return mix_hash(hash, 0);
}

char *text_of_float(long double number, bool is_single, char text[FLOAT_TEXT_SIZE])
{
    for (int digits = is_single ? FLT_DIG : DBL_DIG; digits <= DBL_DECIMAL_DIG; digits++) {
        snprintf(text, FLOAT_TEXT_SIZE, "%.*Lg", digits, number);
        if (is_single ? strtof(text, NULL) == (float)number : strtod(text, NULL) == (double)number)
            break;
    }
    return text;
}
