/// What each key and click does.
#include "browsing/state.h"

#include <unistr.h>

enum { WHEEL_ROWS = 3 };

#define CONTROL(letter) ((letter)&0x1f)

static uint32_t plain_key(uint32_t key)
{
    static const uint32_t synonyms[][2] = {
        {'k', ASCOPE_KEY_UP},
        {'j', ASCOPE_KEY_DOWN},
        {'h', ASCOPE_KEY_LEFT},
        {'l', ASCOPE_KEY_RIGHT},
        {'g', ASCOPE_KEY_HOME},
        {'G', ASCOPE_KEY_END},
        {CONTROL('b'), ASCOPE_KEY_PAGE_UP},
        {CONTROL('f'), ASCOPE_KEY_PAGE_DOWN},
        {ASCOPE_KEY_BACKSPACE, ASCOPE_KEY_ESCAPE},
    };
    for (size_t i = 0; i < COUNT_OF(synonyms); i++)
        if (synonyms[i][0] == key)
            return synonyms[i][1];
    return key;
}

/// Moves among `count` rows. False if the key is not one that moves.
static bool move(uint32_t key, size_t *row, size_t count, int page)
{
    size_t step;
    if (key == ASCOPE_KEY_UP || key == ASCOPE_KEY_DOWN)
        step = 1;
    else if (key == ASCOPE_KEY_WHEEL_UP || key == ASCOPE_KEY_WHEEL_DOWN)
        step = WHEEL_ROWS;
    else if (key == ASCOPE_KEY_PAGE_UP || key == ASCOPE_KEY_PAGE_DOWN)
        step = MAX(page, 1);
    else if (key == ASCOPE_KEY_HOME || key == ASCOPE_KEY_END)
        step = count;
    else
        return false;
    bool is_up = key == ASCOPE_KEY_UP || key == ASCOPE_KEY_WHEEL_UP || key == ASCOPE_KEY_PAGE_UP ||
                 key == ASCOPE_KEY_HOME;
    *row = is_up ? *row - MIN(*row, step) : MIN(*row + step, count - !!count);
    return true;
}

/// False for a key that is not for the filter.
static bool type_filter(struct ascope_browser *browser, uint32_t key)
{
    char *filter = browser->query.filter;
    size_t length = strlen(filter);
    if (key >= ASCOPE_KEY_UP || key == ASCOPE_KEY_TAB) {
        browser->is_typing = key == ASCOPE_KEY_UP || key == ASCOPE_KEY_DOWN;
        return false;
    }
    if (key == ASCOPE_KEY_ESCAPE || key == CONTROL('u')) {
        length = 0;
    } else if (key == ASCOPE_KEY_BACKSPACE) {
        while (length && (filter[--length] & 0xc0) == 0x80) {
        }
    } else if (key >= ' ') {
        int size = u8_uctomb((uint8_t *)filter + length, key,
                             (int)(sizeof browser->query.filter - 1 - length));
        length += MAX(size, 0);
    }
    filter[length] = 0;
    browser->is_typing = key != ASCOPE_KEY_ENTER && key != ASCOPE_KEY_ESCAPE;
    browser->is_settled = false;
    return true;
}

static bool is_known(const struct ascope_scene *scene, enum ascope_order order)
{
    return order <= ASCOPE_ORDER_STATE ||
           (order == ASCOPE_ORDER_AGE ? scene->has_ages : scene->has_history);
}

static void sort_by(struct ascope_browser *browser, enum ascope_order order, bool is_reversed)
{
    if (browser->place.view != VIEW_TASKS) {
        browser_mark(browser);
        browser_switch(browser, VIEW_TASKS);
    }
    browser->query.order = order;
    browser->query.is_reversed = is_reversed;
    browser->is_settled = false;
    // Who has not chosen a task sorts to see which comes first.
    if (!current_cursor(browser)->row && !browser->place.is_in_detail)
        *current_cursor(browser) = (struct cursor){0};
}

static void sort_by_next(struct ascope_browser *browser)
{
    enum ascope_order order = browser->query.order;
    do
        order = (order + 1) % ASCOPE_ORDER_COUNT;
    while (!is_known(browser->scene, order));
    sort_by(browser, order, false);
}

static void go_back(struct ascope_browser *browser)
{
    const struct step *last = &browser->trail[browser->trail_length - !!browser->trail_length];
    bool is_filtered_here =
        *browser->query.filter &&
        (!browser->trail_length || strcmp(last->query.filter, browser->query.filter) != 0);
    bool was_entered_here = browser->trail_length && last->place.view == browser->place.view &&
                            !last->place.is_in_detail && browser->place.is_in_detail;
    if (is_filtered_here && !was_entered_here) {
        *browser->query.filter = 0;
        browser->is_settled = false;
    } else if (!browser_go_back(browser)) {
        browser->place.is_in_detail = false;
    }
}

static void enter_detail(struct ascope_browser *browser)
{
    if (browser->place.is_in_detail || !browser->detail.lines.count)
        return;
    browser_mark(browser);
    browser->place.is_in_detail = true;
}

/// Undoes enter_detail(), so that no step back is left that would change nothing.
static void leave_detail(struct ascope_browser *browser)
{
    const struct place *last =
        &browser->trail[browser->trail_length - !!browser->trail_length].place;
    if (browser->place.is_in_detail && browser->trail_length && last->view == browser->place.view &&
        !last->is_in_detail && last->cursors[last->view].key == current_cursor(browser)->key)
        browser->trail_length--;
    browser->place.is_in_detail = false;
}

static void go_onward(struct ascope_browser *browser)
{
    const struct detail *detail = &browser->detail;
    size_t start = browser->place.is_in_detail ? detail_row(detail, browser->place.detail_row) : 0;
    for (size_t i = 0; i < detail->lines.count; i++) {
        const struct detail_line *line = &detail->lines.items[(start + i) % detail->lines.count];
        if (line->is_onward && line->link.kind) {
            browser_follow(browser, line->link);
            return;
        }
    }
    ascope_browser_say(browser, true,
                       browser->place.view == VIEW_RESOURCES
                           ? "No task is known to hold this."
                           : "This is not known to wait for a resource or a task.");
}

static enum ascope_demand ask_for_locals(struct ascope_browser *browser)
{
    const struct ascope_snapshot *snapshot = browser->scene->snapshot;
    uint32_t task = browser->detail.task;
    if (task == ASCOPE_NONE) {
        ascope_browser_say(browser, true, "Select a task to see its locals.");
        return ASCOPE_DEMAND_NOTHING;
    }
    uint64_t id = snapshot->tasks[task].id;
    bool hides = browser->query.locals_task == id;
    bool is_at_hand = hides || browser->scene->locals_task == id;
    const char *obstacle = is_at_hand ? NULL
                           : snapshot->lacks_locals
                               ? "This snapshot was saved without locals; save --locals keeps them."
                           : browser->status.state == ASCOPE_FEED_ENDED
                               ? "The process has ended, and its locals too."
                           : browser->is_paused ? "Locals need a new capture; space resumes."
                                                : NULL;
    if (obstacle)
        ascope_browser_say(browser, true, obstacle);
    else
        browser->query.locals_task = hides ? 0 : id;
    return obstacle || is_at_hand ? ASCOPE_DEMAND_NOTHING : ASCOPE_DEMAND_CAPTURE;
}

static void choose_view(struct ascope_browser *browser, enum view_id view)
{
    browser->trail_length = 0;
    browser->place.zoom = 0;
    browser_switch(browser, view);
}

static void press_in_detail(struct ascope_browser *browser, uint32_t key)
{
    const struct detail *detail = &browser->detail;
    size_t row = detail_row(detail, browser->place.detail_row);
    if (move(key, &row, detail->lines.count, browser->areas.detail.height))
        browser->place.detail_row = row;
    else if (key == ASCOPE_KEY_LEFT || key == 'd')
        leave_detail(browser);
    else if ((key == ASCOPE_KEY_ENTER || key == ASCOPE_KEY_RIGHT) &&
             detail->lines.items[row].link.kind)
        browser_follow(browser, detail->lines.items[row].link);
}

static void press_in_list(struct ascope_browser *browser, struct ascope_input input)
{
    const struct view *view = current_view(browser);
    size_t row = current_cursor(browser)->row, count = view->count(browser);
    if (!count || (view->press && view->press(browser, input)))
        return;
    if (input.key == ASCOPE_KEY_CLICK) {
        size_t clicked = current_cursor(browser)->top + input.y - browser->areas.list.y;
        if (clicked == row)
            press_in_list(browser, (struct ascope_input){ASCOPE_KEY_ENTER});
        else if (clicked < count)
            browser_select(browser, clicked);
    } else if (move(input.key, &row, count, browser->areas.list.height)) {
        browser_select(browser, row);
    } else if (input.key == ASCOPE_KEY_ENTER || input.key == ASCOPE_KEY_RIGHT || input.key == 'd') {
        enter_detail(browser);
    }
}

static void point_at_detail(struct ascope_browser *browser, struct ascope_input input)
{
    size_t row = browser->place.detail_top + input.y - browser->areas.detail.y;
    bool is_again = browser->place.is_in_detail &&
                    row == detail_row(&browser->detail, browser->place.detail_row);
    enter_detail(browser);
    if (input.key != ASCOPE_KEY_CLICK || is_again)
        press_in_detail(browser, input.key == ASCOPE_KEY_CLICK ? ASCOPE_KEY_ENTER : input.key);
    else if (row < browser->detail.lines.count)
        browser->place.detail_row = row;
}

static void point(struct ascope_browser *browser, struct ascope_input input)
{
    const typeof(browser->areas) *areas = &browser->areas;
    if (area_contains(areas->list, input.x, input.y)) {
        leave_detail(browser);
        press_in_list(browser, input);
    } else if (area_contains(areas->detail, input.x, input.y) && browser->detail.lines.count) {
        point_at_detail(browser, input);
    }
    if (input.key != ASCOPE_KEY_CLICK)
        return;
    if (area_contains(areas->banner, input.x, input.y))
        choose_view(browser, VIEW_FINDINGS);
    for (int i = 0; i < VIEW_COUNT; i++)
        if (area_contains(areas->tabs[i], input.x, input.y))
            choose_view(browser, i);
    for (int i = 0; i < MOST_COLUMNS; i++) {
        const struct column *column = &current_view(browser)->columns[i];
        if (column->sorts && area_contains(areas->headings[i], input.x, input.y))
            sort_by(browser, column->order,
                    column->order == browser->query.order && !browser->query.is_reversed);
    }
}

static enum ascope_demand press_on_scene(struct ascope_browser *browser, struct ascope_input input)
{
    struct ascope_query *query = &browser->query;
    switch (input.key) {
    case 's':
        return ASCOPE_DEMAND_SAVE;
    case 'v':
        return ask_for_locals(browser);
    case ' ':
        if (browser->status.state == ASCOPE_FEED_FILE || browser->status.state == ASCOPE_FEED_ENDED)
            ascope_browser_say(browser, true,
                               "Nothing changes here, so there is nothing to pause.");
        browser->is_paused = !browser->is_paused && !browser->message.length;
        break;
    case '/':
        leave_detail(browser);
        browser->is_typing = true;
        break;
    case 'f':
        query->shows_libraries = !query->shows_libraries;
        browser->place.detail_row = SIZE_MAX;
        browser->is_settled = false;
        ascope_browser_say(browser, false,
                           query->shows_libraries ? "Library frames are shown."
                                                  : "Library frames are folded away.");
        break;
    case 'o':
        sort_by_next(browser);
        break;
    case 'r':
        sort_by(browser, query->order, !query->is_reversed);
        break;
    case 'w':
        go_onward(browser);
        break;
    case ASCOPE_KEY_ESCAPE:
        go_back(browser);
        break;
    case '1' ... '0' + VIEW_COUNT:
        choose_view(browser, input.key - '1');
        break;
    case ASCOPE_KEY_TAB:
        choose_view(browser, (browser->place.view + 1) % VIEW_COUNT);
        break;
    case ASCOPE_KEY_BACK_TAB:
        choose_view(browser, (browser->place.view + VIEW_COUNT - 1) % VIEW_COUNT);
        break;
    case ASCOPE_KEY_CLICK ... ASCOPE_KEY_WHEEL_DOWN:
        point(browser, input);
        break;
    default:
        if (browser->place.is_in_detail)
            press_in_detail(browser, input.key);
        else
            press_in_list(browser, input);
    }
    return ASCOPE_DEMAND_NOTHING;
}

enum ascope_demand ascope_browser_press(struct ascope_browser *browser, struct ascope_input input)
{
    browser->message.length = 0;
    if (browser->is_typing && type_filter(browser, input.key))
        return ASCOPE_DEMAND_NOTHING;
    input.key = plain_key(input.key);
    if (browser->shows_help) {
        // Drawing keeps this within the text.
        browser->shows_help =
            move(input.key, &browser->help_top, UINT16_MAX, browser->canvas.screen.height / 2);
    } else if (input.key == 'q') {
        return ASCOPE_DEMAND_QUIT;
    } else if (input.key == '?') {
        browser->shows_help = true;
        browser->help_top = 0;
    } else if (browser_settle(browser)) {
        return press_on_scene(browser, input);
    }
    return ASCOPE_DEMAND_NOTHING;
}
