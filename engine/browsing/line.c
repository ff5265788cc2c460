#include "browsing/line.h"

#include "analysis/wait_labels.h"
#include "base/bytes.h"
#include "base/cleanup.h"
#include "base/clock.h"
#include "base/text.h"

#include <inttypes.h>
#include <stdarg.h>
#include <unistr.h>
#include <uniwidth.h>

static void append(struct line *line, enum ascope_ink ink, const char *bytes, size_t size)
{
    size_t whole = size;
    size = MIN(size, LINE_SIZE - line->length);
    while (size && size < whole && (bytes[size] & 0xc0) == 0x80)
        size--;
    memcpy(line->text + line->length, bytes, size);
    memset(line->inks + line->length, ink, size);
    line->length += size;
}

void line_add_bytes(struct line *line, enum ascope_ink ink, const char *bytes, size_t size)
{
    size = MIN(size, LINE_SIZE);
    size_t plain = 0;
    while (plain < size && bytes[plain] >= ' ' && bytes[plain] <= '~')
        plain++;
    append(line, ink, bytes, plain);
    char escaped[4 * LINE_SIZE + 1];
    AUTO_FCLOSE FILE *memory = plain < size ? fmemopen(escaped, sizeof escaped, "w") : NULL;
    if (!memory)
        return;
    text_write_escaped(memory, bytes + plain, size - plain, 0);
    if (!fflush(memory))
        append(line, ink, escaped, ftell(memory));
}

void line_add(struct line *line, enum ascope_ink ink, const char *text)
{
    line_add_bytes(line, ink, text, strlen(text));
}

void line_add_line(struct line *line, const struct line *other)
{
    uint32_t start = line->length;
    append(line, ASCOPE_INK_PLAIN, other->text, other->length);
    memcpy(line->inks + start, other->inks, line->length - start);
}

void line_format(struct line *line, enum ascope_ink ink, const char *format, ...)
{
    char text[LINE_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    line_add(line, ink, text);
}

void line_add_count(struct line *line, enum ascope_ink ink, uint64_t count, const char *singular,
                    const char *plural)
{
    struct label_text label;
    label.length = 0;
    label_append_count(&label, count, singular, plural);
    line_add(line, ink, label.text);
}

void line_add_time(struct line *line, enum ascope_ink ink, int64_t nanoseconds)
{
    if (nanoseconds < 0)
        return;
    struct label_text label;
    label.length = 0;
    if (nanoseconds < (int64_t)MILLISECOND)
        label_append(&label, "%" PRIu64 "us", howmany(nanoseconds, MICROSECOND));
    else
        label_append_duration(&label, nanoseconds / (int64_t)MILLISECOND);
    line_add(line, ink, label.text);
}

void line_add_sparkline(struct line *line, enum ascope_ink ink, const uint32_t *counts,
                        size_t count, size_t width)
{
    static const char bars[][sizeof "▁"] = {"▁", "▂", "▃", "▄", "▅", "▆", "▇"};
    size_t first = count - MIN(count, width);
    uint64_t low = UINT32_MAX, high = 0;
    for (size_t i = first; i < count; i++) {
        low = MIN(low, counts[i]);
        high = MAX(high, counts[i]);
    }
    // A flutter of a few tasks among many is not to look like a surge.
    uint64_t range = MAX(high - low, MAX(high / 16, COUNT_OF(bars) - 1));
    for (size_t i = first; i < count; i++)
        append(line, ink, bars[(counts[i] - low) * (COUNT_OF(bars) - 1) / range], sizeof *bars - 1);
}

int line_next_character(const struct line *line, uint32_t *at, uint32_t *character)
{
    *at += u8_mbtouc(character, (const uint8_t *)line->text + *at, line->length - *at);
    return *character < 0x80 ? 1 : MAX(0, uc_width(*character, "UTF-8"));
}

void line_pad(struct line *line, int width)
{
    for (int column = line_width(line); column < width; column++)
        append(line, ASCOPE_INK_PLAIN, " ", 1);
}

int line_width(const struct line *line)
{
    int width = 0;
    ucs4_t character;
    for (uint32_t at = 0; at < line->length;)
        width += line_next_character(line, &at, &character);
    return width;
}

void line_keep_end(struct line *line, int width)
{
    int excess = line_width(line) - width;
    if (excess <= 0)
        return;
    uint32_t at = 0;
    for (ucs4_t character; excess >= 0 && at < line->length;)
        excess -= line_next_character(line, &at, &character);
    struct line end = {0};
    append(&end, line->inks[0], "…", strlen("…"));
    while (at < line->length) {
        uint32_t start = at;
        line_next_character(line, &at, &(ucs4_t){0});
        append(&end, line->inks[start], line->text + start, at - start);
    }
    *line = end;
}
