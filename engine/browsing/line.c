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

/// Returns the width of the character at `*at`, and moves past it.
static int next_character(const struct line *line, uint32_t *at, ucs4_t *character)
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
        width += next_character(line, &at, &character);
    return width;
}

void line_keep_end(struct line *line, int width)
{
    int excess = line_width(line) - width;
    if (excess <= 0)
        return;
    uint32_t at = 0;
    for (ucs4_t character; excess >= 0 && at < line->length;)
        excess -= next_character(line, &at, &character);
    struct line end = {0};
    append(&end, line->inks[0], "…", strlen("…"));
    while (at < line->length) {
        uint32_t start = at;
        next_character(line, &at, &(ucs4_t){0});
        append(&end, line->inks[start], line->text + start, at - start);
    }
    *line = end;
}

static uint32_t ascii_likeness(uint32_t character)
{
    static const uint32_t ours[] = U"─│├└▸▾→↑↓…·▁▂▃▄▅▆▇▏▲▼┃";
    static const char likenesses[] = "-||`>v>^v~|_.:-=*#|^v#";
    for (size_t i = 0; character >= 0x80 && ours[i]; i++)
        if (ours[i] == character)
            return likenesses[i];
    return character < 0x80 ? character : '?';
}

/// NULL outside the screen.
static struct ascope_cell *cell_at(const struct canvas *canvas, int x, int y)
{
    const struct ascope_screen *screen = &canvas->screen;
    return x >= 0 && y >= 0 && x < screen->width && y < screen->height
               ? &screen->cells[y * screen->width + x]
               : NULL;
}

static void put(struct canvas *canvas, int x, int y, uint32_t character, enum ascope_ink ink)
{
    struct ascope_cell *cell = cell_at(canvas, x, y);
    if (!cell)
        return;
    // No half of a wide character may be left on its own.
    if (character && !cell->character && x)
        cell[-1].character = ' ';
    if (cell_at(canvas, x + 1, y) && !cell[1].character)
        cell[1].character = ' ';
    *cell = (struct ascope_cell){canvas->is_ascii ? ascii_likeness(character) : character, 0, ink};
}

int canvas_write(struct canvas *canvas, struct area area, int row, const struct line *line)
{
    if (row < 0 || row >= area.height || area.width <= 0)
        return 0;
    bool is_cut = line_width(line) > area.width;
    int column = 0, last = -1, y = area.y + row;
    enum ascope_ink ink = ASCOPE_INK_PLAIN;
    for (uint32_t at = 0; at < line->length;) {
        ucs4_t character;
        ink = line->inks[at];
        int width = next_character(line, &at, &character);
        if (column + width > area.width - is_cut)
            break;
        if (width) {
            last = area.x + column;
            put(canvas, last, y, character, ink);
        } else if (!canvas->is_ascii && cell_at(canvas, last, y)) {
            cell_at(canvas, last, y)->accent = character;
        }
        if (width > 1)
            put(canvas, last + 1, y, canvas->is_ascii ? '?' : 0, ink);
        column += width;
    }
    if (is_cut)
        put(canvas, area.x + column++, y, U'…', ink);
    return column;
}

int canvas_write_right(struct canvas *canvas, struct area area, int row, const struct line *line)
{
    int width = line_width(line);
    return canvas_write(canvas, area_from(area, MAX(0, area.width - width)), row, line);
}

void canvas_fill(struct canvas *canvas, struct area area, int row, uint32_t character,
                 enum ascope_ink ink)
{
    for (int x = area.x; row >= 0 && row < area.height && x < area.x + area.width; x++) {
        struct ascope_cell *cell = cell_at(canvas, x, area.y + row);
        if (character)
            put(canvas, x, area.y + row, character, ink);
        else if (cell)
            cell->ink = ink;
    }
}
