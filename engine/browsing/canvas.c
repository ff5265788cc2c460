#include "browsing/canvas.h"

#include <sys/param.h>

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
        uint32_t character;
        ink = line->inks[at];
        int width = line_next_character(line, &at, &character);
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
