/// What tells the user of the keys: the last row, and the page behind `?`.
#include "browsing/state.h"

enum { KEYS_WIDTH = 14 };

static const char *const help[][2] = {
    {"1-7, Tab", "Choose a view"},
    {"arrows, hjkl", "Move; right enters the detail, left leaves it"},
    {"PgUp, PgDn", "Move by a page; Home and End, or g and G, to either end"},
    {"Enter", "Open: a group's tasks, a task's detail, a line with →"},
    {"w", "Follow the wait: to its resource, and on to the holder"},
    {"Esc", "Go back, or clear the filter"},
    {"d", "Into the detail and out, also in the tree and the flame"},
    {"/", "Filter by function, file, wait, name or id; !text excludes"},
    {"o, r", "Sort tasks by the next column; reverse the order"},
    {"v", "Show the task's locals"},
    {"f", "Show library frames"},
    {"space", "Pause the screen, and so leave the target alone"},
    {"s", "Save this snapshot in the current folder"},
    {"mouse", "Click to select, again to open; click a heading to sort"},
    {"?", "This page"},
    {"q", "Quit"},
};

void draw_help(struct ascope_browser *browser, struct area area)
{
    struct line line = {0};
    struct area title = area_take(&area, 1);
    line_add(&line, ASCOPE_INK_HEADING, " KEYS");
    canvas_fill(&browser->canvas, title, 0, ' ', ASCOPE_INK_HEADING);
    canvas_write(&browser->canvas, title, 0, &line);
    struct detail *page = &browser->detail;
    page->lines.count = 0;
    page->width = area.width - KEYS_WIDTH - 2;
    size_t starts[COUNT_OF(help)];
    for (size_t i = 0; i < COUNT_OF(help); i++) {
        starts[i] = page->lines.count;
        detail_add_prose(page, ASCOPE_INK_PLAIN, "", help[i][1]);
    }
    size_t count = page->lines.count;
    size_t top = browser->help_top =
        MIN(browser->help_top, count - MIN(count, (size_t)area.height));
    for (size_t i = 0; i < COUNT_OF(help); i++) {
        line.length = 0;
        line_add(&line, ASCOPE_INK_KEY, help[i][0]);
        canvas_write(&browser->canvas, area_from(area, 1), (int)starts[i] - (int)top, &line);
    }
    for (size_t i = top; i < count; i++)
        canvas_write(&browser->canvas, area_from(area, KEYS_WIDTH + 1), (int)(i - top),
                     &page->lines.items[i].text);
}

/// Left out if it does not fit.
static void add_hint(struct line *line, int room, const char *key, const char *action)
{
    if (!action || line_width(line) + (int)(strlen(key) + strlen(action)) + 3 > room)
        return;
    line_format(line, ASCOPE_INK_KEY, " %s ", key);
    line_format(line, ASCOPE_INK_QUIET, "%s ", action);
}

static void add_hints(struct ascope_browser *browser, struct line *line, int room)
{
    const struct detail *detail = &browser->detail;
    const struct place *place = &browser->place;
    bool can_go_on = false;
    VECTOR_EACH (entry, &detail->lines)
        can_go_on |= entry->is_onward && entry->link.kind;
    const char *opening = detail->lines.count ? current_view(browser)->opening : NULL;
    if (place->is_in_detail)
        opening = detail->lines.items[detail_row(detail, place->detail_row)].link.kind ? "go there"
                                                                                       : NULL;
    bool is_live = browser->status.state == ASCOPE_FEED_LIVE;
    add_hint(line, room, "Enter", opening);
    add_hint(line, room, "w",
             !can_go_on                                                      ? NULL
             : place->view == VIEW_RESOURCES || place->view == VIEW_FINDINGS ? "holder"
                                                                             : "follow wait");
    add_hint(line, room, "Esc", browser->trail_length || *browser->query.filter ? "back" : NULL);
    add_hint(line, room, "/", "filter");
    add_hint(line, room, "o", place->view == VIEW_TASKS && !place->is_in_detail ? "sort" : NULL);
    add_hint(line, room, "v", detail->task == ASCOPE_NONE ? NULL : "locals");
    add_hint(line, room, "space", browser->is_paused ? "resume" : is_live ? "pause" : NULL);
    add_hint(line, room, "s", "save");
    add_hint(line, room, "f", "libraries");
}

void draw_footer(struct ascope_browser *browser, struct area area)
{
    struct line line = {0}, always = {0};
    if (browser->is_typing) {
        line_add(&line, ASCOPE_INK_KEY, " /");
        line_add(&line, ASCOPE_INK_STRONG, browser->query.filter);
        line_add(&line, ASCOPE_INK_SELECTED, " ");
        add_hint(&always, area.width - line_width(&line), "Enter", "keep");
        add_hint(&always, area.width - line_width(&line), "Esc", "clear");
    } else if (browser->message.length) {
        line_add(&line, ASCOPE_INK_PLAIN, " ");
        line_add_line(&line, &browser->message);
    } else if (browser->shows_help) {
        add_hint(&line, area.width, "j k", "scroll");
        add_hint(&line, area.width, "Esc", "close");
    } else if (browser->status.state == ASCOPE_FEED_FAILING) {
        line_format(&line, ASCOPE_INK_CAUTION, " %s", browser->status.note);
    } else {
        add_hint(&always, area.width, "?", "help");
        add_hint(&always, area.width, "q", "quit");
        if (browser->scene)
            add_hints(browser, &line, area.width - line_width(&always));
    }
    canvas_write(&browser->canvas, area, 0, &line);
    canvas_write_right(&browser->canvas, area, 0, &always);
}
