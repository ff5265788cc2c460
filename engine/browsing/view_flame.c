/// The stacks as boxes as wide as their share, each below its caller.
#include "base/text.h"
#include "browsing/state.h"

static const struct call_tree *flame_of(const struct ascope_browser *browser)
{
    return &browser->scene->listing.flame;
}

static size_t count(const struct ascope_browser *browser)
{
    return flame_of(browser)->rows.count;
}

static uint64_t key(const struct ascope_browser *browser, size_t row)
{
    return call_at(flame_of(browser), row)->key;
}

static void describe(struct ascope_browser *browser, size_t row)
{
    describe_call(browser, call_at(flame_of(browser), row), flame_of(browser)->weight);
}

/// The call that fills the width, or one that stands for the whole flame.
static struct call find_zoom(const struct ascope_browser *browser)
{
    const struct call_tree *flame = flame_of(browser);
    const struct call *call =
        browser->place.zoom ? call_tree_find(flame, browser->place.zoom) : NULL;
    if (call && browser->place.cursors[VIEW_FLAME].row - call->place < call->size)
        return *call;
    return (struct call){.weight = flame->weight, .size = flame->rows.count};
}

static size_t height(const struct ascope_browser *browser)
{
    uint32_t deepest = 0;
    for (size_t i = 0; i < count(browser); i++)
        deepest = MAX(deepest, call_at(flame_of(browser), i)->depth);
    return deepest + 1;
}

/// `top` is the depth of the area's first row. The callers of the zoom fill the width as it does.
static struct area box_of(const struct call *call, const struct call *zoom, struct area area,
                          size_t top)
{
    int64_t start = (int64_t)call->start - zoom->start, end = start + call->weight;
    int64_t whole = zoom->weight ? zoom->weight : 1;
    int left = (int)(MIN(MAX(start, 0), whole) * area.width / whole);
    int right = (int)(MIN(MAX(end, 0), whole) * area.width / whole);
    return (struct area){area.x + left, area.y + (int)call->depth - (int)top, right - left, 1};
}

static void draw_box(struct ascope_browser *browser, const struct call *call, struct area box,
                     enum ascope_ink ink)
{
    struct ascope_scene *scene = browser->scene;
    const struct site_text *site =
        text_site(&scene->writer, scene->snapshot->frames[call->frame].site);
    struct line line = {0}, more = {0};
    line_add(&line, ink, "▏");
    // Of a name that is too long, the end says the most.
    const char *name = site->function;
    for (const char *part; (int)strlen(name) >= box.width && (part = strstr(name, "::"));)
        name = part + 2;
    line_add(&line, ink, box.width > 2 ? name : "");
    line_format(&more, ink, "  %s", site->place);
    if (line_width(&line) + line_width(&more) <= box.width)
        line_add_line(&line, &more);
    canvas_fill(&browser->canvas, box, 0, ' ', ink);
    int used = canvas_write(&browser->canvas, box, 0, &line);
    more.length = 0;
    line_add_count(&more, ink, call->weight, NULL, NULL);
    line_add(&more, ink, " ");
    if (used + 2 + line_width(&more) <= box.width)
        canvas_write_right(&browser->canvas, box, 0, &more);
}

static void draw(struct ascope_browser *browser, struct area area)
{
    const struct call_tree *flame = flame_of(browser);
    const struct ascope_snapshot *snapshot = browser->scene->snapshot;
    struct cursor *cursor = current_cursor(browser);
    const struct call *selected = call_at(flame, cursor->row);
    struct call zoom = find_zoom(browser);
    cursor->top = scroll_to(cursor->top, selected->depth, height(browser), area.height);
    for (size_t place = 0; place < flame->rows.count;) {
        const struct call *call = call_at(flame, place);
        const struct ascope_site *site = &snapshot->sites[snapshot->frames[call->frame].site];
        struct area box = box_of(call, &zoom, area, cursor->top);
        if (box.width && area_contains(area, box.x, box.y))
            draw_box(browser, call, box,
                     site->library ? ASCOPE_INK_LIBRARY_FLAME
                                   : ASCOPE_INK_FLAME + (text_hash(0, site->function) >> 32) %
                                                            ASCOPE_FLAME_SHADES);
        place += box.width && box.y < area.y + area.height ? 1 : call->size;
    }
    // However small its share, the selection is seen.
    struct area box = box_of(selected, &zoom, area, cursor->top);
    box.width = MAX(box.width, 1);
    draw_box(browser, selected, box,
             browser->place.is_in_detail ? ASCOPE_INK_SELECTED_ELSEWHERE : ASCOPE_INK_SELECTED);
    browser->areas.list = area;
}

/// The next call of the same depth in a direction, or else this one.
static size_t find_beside(const struct ascope_browser *browser, const struct call *call, int step)
{
    for (size_t place = (size_t)call->place + step; place < count(browser); place += step)
        if (call_at(flame_of(browser), place)->depth == call->depth)
            return place;
    return call->place;
}

static bool press(struct ascope_browser *browser, struct ascope_input input)
{
    const struct call_tree *flame = flame_of(browser);
    const struct cursor *cursor = current_cursor(browser);
    const struct call *call = call_at(flame, cursor->row);
    struct call zoom = find_zoom(browser);
    size_t place = cursor->row;
    switch (input.key) {
    case ASCOPE_KEY_UP:
    case ASCOPE_KEY_WHEEL_UP:
        place = call->depth ? flame->calls.items[call->parent].place : place;
        break;
    case ASCOPE_KEY_DOWN:
    case ASCOPE_KEY_WHEEL_DOWN:
        place += call->size > 1;
        break;
    case ASCOPE_KEY_LEFT:
    case ASCOPE_KEY_RIGHT:
        place = find_beside(browser, call, input.key == ASCOPE_KEY_LEFT ? -1 : 1);
        break;
    case ASCOPE_KEY_CLICK:
        for (place = 0; place < flame->rows.count; place++)
            if (area_contains(
                    box_of(call_at(flame, place), &zoom, browser->areas.list, cursor->top), input.x,
                    input.y))
                break;
        if (place == cursor->row)
            return press(browser, (struct ascope_input){ASCOPE_KEY_ENTER});
        break;
    case ASCOPE_KEY_ENTER:
        if (call->weight == zoom.weight) {
            browser_open(browser, (struct scope){SCOPE_FLAME, call->key});
        } else {
            browser_mark(browser);
            browser->place.zoom = call->key;
        }
        return true;
    default:
        return false;
    }
    if (place < flame->rows.count)
        browser_select(browser, place);
    return true;
}

const struct view flame_view = {
    "Flame",          "zoom",       .why_empty = why_no_tasks,
    .count = count,   .key = key,   .describe = describe,
    .height = height, .draw = draw, .press = press,
};
