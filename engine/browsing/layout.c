/// Shares the screen among the header, the list, the detail and the source.
#include "browsing/state.h"

enum {
    LEAST_FOR_BOTH = 11,   // rows; with fewer, the pane that has the keys has them all
    SIDE_BY_SIDE = 120,    // columns, from which the source goes beside the detail
    LEAST_SOURCE_ROWS = 4, // with its title
    LEAST_LIST_ROWS = 4,   // with its headings
};

static void draw_rule(struct canvas *canvas, struct area area, const struct line *title,
                      const struct line *note)
{
    struct line line = {0};
    canvas_fill(canvas, area, 0, U'─', ASCOPE_INK_QUIET);
    line_add(&line, ASCOPE_INK_QUIET, "─ ");
    line_add_line(&line, title);
    line_add(&line, ASCOPE_INK_PLAIN, " ");
    int used = title->length ? canvas_write(canvas, area, 0, &line) : 0;
    if (note && used + line_width(note) <= area.width)
        canvas_write_right(canvas, area, 0, note);
}

static void draw_detail_lines(struct ascope_browser *browser, struct area area, size_t row)
{
    const struct detail *detail = &browser->detail;
    struct place *place = &browser->place;
    size_t count = detail->lines.count;
    place->detail_top = scroll_to(place->detail_top, row, count, area.height);
    for (int y = 0; y < area.height && place->detail_top + y < count; y++) {
        const struct detail_line *line = &detail->lines.items[place->detail_top + y];
        bool is_current = place->detail_top + y == row;
        struct line text = {0};
        line_add(&text, ASCOPE_INK_KEY, is_current && line->site != ASCOPE_NONE ? "▸ " : "  ");
        line_add_line(&text, &line->text);
        line_add(&text, ASCOPE_INK_KEY, line->link.kind ? " →" : "");
        canvas_write(&browser->canvas, area, y, &text);
        if (is_current && place->is_in_detail)
            canvas_fill(&browser->canvas, area, y, 0, ASCOPE_INK_SELECTED);
    }
    browser->areas.detail = area;
}

/// A line that has no source of its own keeps that of the nearest above it.
static const struct ascope_site *site_near(const struct detail *detail, size_t row)
{
    while (row && detail->lines.items[row].site == ASCOPE_NONE)
        row--;
    uint32_t site = detail->lines.count ? detail->lines.items[row].site : ASCOPE_NONE;
    return site == ASCOPE_NONE ? NULL : &detail->scene->snapshot->sites[site];
}

static int detail_width(int width)
{
    return width >= SIDE_BY_SIDE ? width / 2 : width;
}

static void draw_detail(struct ascope_browser *browser, struct area area)
{
    const struct detail *detail = &browser->detail;
    struct canvas *canvas = &browser->canvas;
    size_t row = detail_row(detail, browser->place.detail_row);
    const struct ascope_site *site = site_near(detail, row);
    struct line source_title = {0}, note = {0};
    bool has_source = site && source_load(&browser->source, &browser->options, site, &source_title);
    struct area source = {0};
    if (has_source && area.width >= SIDE_BY_SIDE) {
        source = area_from(area, detail_width(area.width) + 1);
        area.width = detail_width(area.width);
    } else if (site && area.height > LEAST_SOURCE_ROWS + 2) {
        int least = has_source ? MAX(LEAST_SOURCE_ROWS, area.height / 3) : 1;
        source = area;
        area = area_take(&source, MIN((int)detail->lines.count + 1, area.height - least));
    }
    struct area rule = area_take(&area, 1);
    draw_detail_lines(browser, area, row);
    size_t shown = browser->place.detail_top + area.height;
    if (shown < detail->lines.count)
        line_format(&note, ASCOPE_INK_QUIET, " ↓ %zu more ─", detail->lines.count - shown);
    draw_rule(canvas, rule, &detail->title, &note);
    if (!source.height)
        return;
    draw_rule(canvas, area_take(&source, 1), &source_title, NULL);
    if (has_source)
        source_draw(&browser->source, site, canvas, source);
}

/// Says what the list leaves out.
static void draw_narrowing(struct ascope_browser *browser, struct area *area)
{
    const struct place *place = &browser->place;
    const struct listing *listing = &browser->scene->listing;
    bool is_scoped = place->view == VIEW_TASKS && place->scope.kind != SCOPE_ALL;
    bool is_filtered =
        *browser->query.filter && place->view != VIEW_WORKERS && place->view != VIEW_FINDINGS;
    if (!is_scoped && !is_filtered)
        return;
    struct line line = {0};
    line_add(&line, ASCOPE_INK_PLAIN, " ");
    line_add_count(&line, ASCOPE_INK_STRONG,
                   is_scoped ? listing->task_rows.count : listing->matched_count, "task", "tasks");
    if (is_filtered)
        line_format(&line, ASCOPE_INK_CAUTION, " matching \"%s\"", browser->query.filter);
    if (is_scoped)
        line_add_line(&line, &place->scope_name);
    canvas_write(&browser->canvas, area_take(area, 1), 0, &line);
}

static void draw_note(struct ascope_browser *browser, struct area area, const char *text)
{
    struct line line = {0};
    line_add(&line, ASCOPE_INK_QUIET, text);
    canvas_write(&browser->canvas, area_from(area, MAX(0, area.width - line_width(&line)) / 2),
                 (area.height - 1) / 2, &line);
}

static void draw_panes(struct ascope_browser *browser, struct area area)
{
    const struct view *view = current_view(browser);
    draw_narrowing(browser, &area);
    if (!view->count(browser)) {
        draw_note(browser, area, view->why_empty(browser));
        return;
    }
    size_t *rows = &browser->extents[browser->place.view].rows;
    size_t needed = view->height ? view->height(browser) : view->count(browser) + 1;
    *rows = MAX(*rows, needed);
    bool is_in_detail = browser->place.is_in_detail;
    int most = is_in_detail ? MAX(LEAST_LIST_ROWS, area.height / 4) : area.height * 9 / 20;
    int height = area.height >= LEAST_FOR_BOTH ? (int)MIN(*rows + 1, (size_t)most)
                 : is_in_detail                ? 0
                                               : area.height;
    if (height)
        (view->draw ? view->draw : draw_table)(browser, area_take(&area, height));
    if (area.height)
        draw_detail(browser, area);
}

static bool clear_screen(struct ascope_screen *screen, int width, int height)
{
    size_t count = (size_t)width * height;
    struct ascope_cell *cells = reallocarray(screen->cells, count + 1, sizeof *cells);
    if (!cells)
        return false;
    *screen = (struct ascope_screen){width, height, cells};
    for (size_t i = 0; i < count; i++)
        cells[i] = (struct ascope_cell){' '};
    return true;
}

const struct ascope_screen *ascope_browser_draw(struct ascope_browser *browser, int width,
                                                int height)
{
    struct area footer = {0, 0, MAX(width, 0), MAX(height, 0)};
    if (!clear_screen(&browser->canvas.screen, footer.width, footer.height))
        return NULL;
    memset(&browser->areas, 0, sizeof browser->areas);
    browser->detail.width = detail_width(width) - 2;
    struct area area = area_take(&footer, MAX(footer.height - 1, 1));
    bool has_scene = browser_settle(browser);
    if (browser->shows_help) {
        draw_help(browser, area);
    } else if (has_scene) {
        draw_header(browser, &area);
        draw_tabs(browser, &area);
        draw_panes(browser, area);
    } else {
        draw_note(browser, area, browser->status.note);
    }
    draw_footer(browser, footer);
    return browser->has_failed ? NULL : &browser->canvas.screen;
}
