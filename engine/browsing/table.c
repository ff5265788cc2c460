/// A view's rows in columns that fit the screen.
#include "browsing/state.h"

#include <limits.h>

enum { GAP = 2 };

static void fill_row(struct ascope_browser *browser, size_t row, struct line *cells)
{
    for (int i = 0; i < MOST_COLUMNS; i++)
        cells[i].length = 0;
    current_view(browser)->fill(browser, row, cells);
}

static bool is_sorted_by(const struct ascope_browser *browser, const struct column *column)
{
    return column->sorts && column->order == browser->query.order;
}

/// A column in which nothing has been seen has no width.
static void measure(struct ascope_browser *browser, size_t first, size_t end, int *widths)
{
    const struct column *columns = current_view(browser)->columns;
    int *seen = browser->extents[browser->place.view].widths;
    struct line cells[MOST_COLUMNS];
    for (size_t row = first; row < end; row++) {
        fill_row(browser, row, cells);
        for (int i = 0; i < MOST_COLUMNS; i++)
            seen[i] = MAX(seen[i], line_width(&cells[i]));
    }
    for (int i = 0; i < MOST_COLUMNS; i++)
        widths[i] = seen[i] || is_sorted_by(browser, &columns[i])
                        ? MAX(seen[i], (int)strlen(columns[i].heading) + columns[i].sorts)
                        : 0;
}

/// Drops columns until the rest can fit, and then cuts the widest.
static void fit(const struct ascope_browser *browser, int *widths, int room)
{
    const struct column *columns = current_view(browser)->columns;
    int total;
    for (;;) {
        int least = total = -GAP, sparest = -1;
        for (int i = 0; i < MOST_COLUMNS; i++) {
            if (!widths[i])
                continue;
            total += GAP + widths[i];
            least +=
                GAP + (columns[i].least_width ? MIN(widths[i], columns[i].least_width) : widths[i]);
            if (columns[i].spareness > (sparest < 0 ? 0 : columns[sparest].spareness) &&
                !is_sorted_by(browser, &columns[i]))
                sparest = i;
        }
        if (sparest >= 0 && columns[sparest].is_extra)
            least = total - (columns[sparest].least_width
                                 ? MAX(0, widths[sparest] - columns[sparest].least_width)
                                 : 0);
        if (least <= room || sparest < 0)
            break;
        for (int i = 0; i < MOST_COLUMNS; i++)
            if (columns[i].spareness == columns[sparest].spareness &&
                !is_sorted_by(browser, &columns[i]))
                widths[i] = 0;
    }
    for (; total > room; total--) {
        int widest = -1, most = INT_MIN;
        for (int i = 0; i < MOST_COLUMNS; i++) {
            int slack = widths[i] - columns[i].least_width;
            slack += columns[i].is_extra && slack > 0 ? LINE_SIZE : 0;
            if (columns[i].least_width && widths[i] > 1 && slack > most) {
                widest = i;
                most = slack;
            }
        }
        if (widest < 0)
            break;
        widths[widest]--;
    }
}

/// Leaves in `areas` where each cell went.
static void draw_cells(struct ascope_browser *browser, struct area area, int row, const int *widths,
                       struct line *cells, struct area *areas)
{
    int x = area.x + 1;
    for (int i = 0; i < MOST_COLUMNS; i++) {
        areas[i] = (struct area){x, area.y + row, MIN(widths[i], area.x + area.width - x), 1};
        if (widths[i] && current_view(browser)->columns[i].keeps_end)
            line_keep_end(&cells[i], widths[i]);
        (current_view(browser)->columns[i].is_number ? canvas_write_right : canvas_write)(
            &browser->canvas, areas[i], 0, &cells[i]);
        x += widths[i] ? widths[i] + GAP : 0;
    }
}

static void draw_headings(struct ascope_browser *browser, struct area area, const int *widths)
{
    const struct column *columns = current_view(browser)->columns;
    struct line cells[MOST_COLUMNS] = {0};
    for (int i = 0; i < MOST_COLUMNS && columns[i].heading; i++) {
        bool ascends = (columns[i].order <= ASCOPE_ORDER_STATE) != browser->query.is_reversed;
        line_add(&cells[i], ASCOPE_INK_HEADING, columns[i].heading);
        if (is_sorted_by(browser, &columns[i]))
            line_add(&cells[i], ASCOPE_INK_HEADING, ascends ? "▲" : "▼");
    }
    canvas_fill(&browser->canvas, area, 0, ' ', ASCOPE_INK_HEADING);
    draw_cells(browser, area, 0, widths, cells, browser->areas.headings);
}

static void draw_scrollbar(struct canvas *canvas, struct area area, size_t top, size_t count)
{
    size_t height = area.height, size = MAX(1, height * height / count);
    size_t start = top * (height - size) / (count - height);
    for (size_t y = 0; y < height; y++)
        canvas_fill(canvas, area_from(area, area.width - 1), (int)y, y - start < size ? U'┃' : U'│',
                    y - start < size ? ASCOPE_INK_KEY : ASCOPE_INK_QUIET);
}

void draw_table(struct ascope_browser *browser, struct area area)
{
    struct area headings = area_take(&area, area.height > 1);
    struct cursor *cursor = current_cursor(browser);
    size_t count = current_view(browser)->count(browser);
    cursor->top = scroll_to(cursor->top, cursor->row, count, area.height);
    size_t end = MIN(count, cursor->top + area.height);
    int widths[MOST_COLUMNS];
    measure(browser, cursor->top, end, widths);
    if (count > (size_t)area.height && area.width > 1) {
        draw_scrollbar(&browser->canvas, area, cursor->top, count);
        area.width--;
    }
    fit(browser, widths, area.width - 1);
    if (headings.height)
        draw_headings(browser, headings, widths);
    struct line cells[MOST_COLUMNS];
    struct area areas[MOST_COLUMNS];
    for (size_t row = cursor->top; row < end; row++) {
        fill_row(browser, row, cells);
        draw_cells(browser, area, (int)(row - cursor->top), widths, cells, areas);
    }
    canvas_fill(&browser->canvas, area, (int)(cursor->row - cursor->top), 0,
                browser->place.is_in_detail ? ASCOPE_INK_SELECTED_ELSEWHERE : ASCOPE_INK_SELECTED);
    browser->areas.list = area;
}
