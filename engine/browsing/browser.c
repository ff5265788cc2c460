/// The browser's life, and moving about in it.
#include "browsing/state.h"

const struct view *const views[VIEW_COUNT] = {
    [VIEW_GROUPS] = &groups_view,   [VIEW_TASKS] = &tasks_view,
    [VIEW_TREE] = &tree_view,       [VIEW_RESOURCES] = &resources_view,
    [VIEW_WORKERS] = &workers_view, [VIEW_FINDINGS] = &findings_view,
    [VIEW_FLAME] = &flame_view,
};

struct ascope_browser *ascope_browser_create(const struct ascope_browser_options *options)
{
    struct ascope_browser *browser = calloc(1, sizeof *browser);
    if (!browser)
        return NULL;
    browser->options = *options;
    browser->canvas.is_ascii = options->is_ascii;
    browser->place.detail_row = SIZE_MAX;
    browser->detail.width = LINE_SIZE;
    return browser;
}

void ascope_browser_destroy(struct ascope_browser *browser)
{
    if (!browser)
        return;
    word_map_deinit(&browser->earlier_totals);
    word_map_deinit(&browser->closed_calls);
    source_cache_deinit(&browser->source);
    free(browser->tree_rows.items);
    free(browser->detail.lines.items);
    free(browser->canvas.screen.cells);
    free(browser);
}

static void remember_totals(struct ascope_browser *browser)
{
    word_map_deinit(&browser->earlier_totals);
    VECTOR_EACH (group, &browser->scene->groups)
        browser->has_failed |= !word_map_set(&browser->earlier_totals, group->key, group->total);
}

void ascope_browser_show(struct ascope_browser *browser, struct ascope_scene *scene)
{
    const struct cursor *cursor = current_cursor(browser);
    if (browser->scene)
        remember_totals(browser);
    if (browser->scene && browser->place.view == VIEW_TASKS && cursor->has_key &&
        scene_find_task(scene, cursor->key) == ASCOPE_NONE && browser->place.is_in_detail)
        ascope_browser_say(browser, true, "The selected task has ended; this is the next one.");
    browser->scene = scene;
    browser->is_settled = false;
    memmove(browser->task_counts, browser->task_counts + 1,
            sizeof browser->task_counts - sizeof *browser->task_counts);
    browser->task_counts[COUNTS_KEPT - 1] = scene->report.tree.totals.tasks;
    browser->scenes_seen++;
}

void ascope_browser_set_status(struct ascope_browser *browser,
                               const struct ascope_feed_status *status)
{
    browser->status = *status;
}

void ascope_browser_say(struct ascope_browser *browser, bool is_problem, const char *text)
{
    browser->message.length = 0;
    line_add(&browser->message, is_problem ? ASCOPE_INK_CAUTION : ASCOPE_INK_GOOD, text);
}

const struct ascope_query *ascope_browser_query(const struct ascope_browser *browser)
{
    return &browser->query;
}

bool ascope_browser_is_paused(const struct ascope_browser *browser)
{
    return browser->is_paused;
}

static size_t find_row(struct ascope_browser *browser, uint64_t key)
{
    const struct view *view = current_view(browser);
    size_t count = view->count(browser), row = current_cursor(browser)->row;
    if (row < count && view->key(browser, row) == key)
        return row;
    if (view->find)
        return view->find(browser, key);
    for (row = 0; row < count; row++)
        if (view->key(browser, row) == key)
            return row;
    return SIZE_MAX;
}

static void find_selection(struct ascope_browser *browser)
{
    const struct view *view = current_view(browser);
    struct cursor *cursor = current_cursor(browser);
    size_t count = view->count(browser);
    if (!count)
        return;
    size_t row = cursor->missed_key ? find_row(browser, cursor->missed_key) : SIZE_MAX;
    if (row != SIZE_MAX)
        cursor->missed_key = 0;
    else if (cursor->has_key)
        row = find_row(browser, cursor->key);
    if (row == SIZE_MAX) {
        if (cursor->has_key && !cursor->missed_key)
            cursor->missed_key = cursor->key;
        row = MIN(cursor->row, count - 1);
    }
    if (!cursor->has_key || cursor->key != view->key(browser, row))
        browser->place.detail_row = SIZE_MAX;
    // It also keeps its line on the screen.
    if (cursor->top)
        cursor->top = row - MIN(row, cursor->row - MIN(cursor->row, cursor->top));
    cursor->row = row;
    cursor->key = view->key(browser, row);
    cursor->has_key = true;
}

bool browser_settle(struct ascope_browser *browser)
{
    struct ascope_scene *scene = browser->scene;
    struct place *place = &browser->place;
    const struct view *view = current_view(browser);
    if (!scene)
        return false;
    if (!browser->is_settled) {
        struct scope scope = place->view == VIEW_TASKS ? place->scope : scene->listing.scope;
        browser->has_failed |= !listing_update(scene, &browser->query, scope) ||
                               (view->prepare && !view->prepare(browser));
        if (browser->has_failed)
            return false;
        find_selection(browser);
        browser->is_settled = true;
    }
    struct detail *detail = &browser->detail;
    detail_start(detail, scene, &browser->query);
    if (view->count(browser))
        view->describe(browser, current_cursor(browser)->row);
    if (!detail->lines.count)
        place->is_in_detail = false;
    else if (place->detail_row != SIZE_MAX)
        place->detail_row = MIN(place->detail_row, detail->lines.count - 1);
    return true;
}

void browser_select(struct ascope_browser *browser, size_t row)
{
    struct cursor *cursor = current_cursor(browser);
    *cursor = (struct cursor){row, cursor->top, current_view(browser)->key(browser, row), true};
    browser->place.detail_row = SIZE_MAX;
    browser->place.detail_top = 0;
}

void browser_mark(struct ascope_browser *browser)
{
    if (browser->trail_length == MOST_STEPS_BACK)
        memmove(browser->trail, browser->trail + 1,
                --browser->trail_length * sizeof *browser->trail);
    browser->trail[browser->trail_length++] = (struct step){browser->place, browser->query};
}

bool browser_go_back(struct ascope_browser *browser)
{
    if (!browser->trail_length)
        return false;
    const struct step *step = &browser->trail[--browser->trail_length];
    browser->place = step->place;
    memcpy(browser->query.filter, step->query.filter, sizeof step->query.filter);
    browser->is_settled = false;
    return true;
}

void browser_switch(struct ascope_browser *browser, enum view_id view)
{
    struct place *place = &browser->place;
    place->view = view;
    place->scope = (struct scope){0};
    place->is_in_detail = false;
    place->detail_row = SIZE_MAX;
    place->detail_top = 0;
    browser->is_settled = false;
}

void browser_open(struct ascope_browser *browser, struct scope scope)
{
    browser_mark(browser);
    browser_switch(browser, VIEW_TASKS);
    browser->place.scope = scope;
    browser->place.scope_name = browser->detail.subject;
    *current_cursor(browser) = (struct cursor){0};
}

void browser_follow(struct ascope_browser *browser, struct link link)
{
    if (link.kind == LINK_SCOPE) {
        browser_open(browser, (struct scope){link.scope, link.key});
        return;
    }
    browser_mark(browser);
    browser_switch(browser, link.kind == LINK_TASK ? VIEW_TASKS : VIEW_RESOURCES);
    struct cursor *cursor = current_cursor(browser);
    const struct cursor wanted = {cursor->row, cursor->top, link.key, true};
    *cursor = wanted;
    if (browser_settle(browser) && (cursor->missed_key || !browser->detail.lines.count)) {
        // The filter hides it.
        *browser->query.filter = 0;
        *cursor = wanted;
        browser->is_settled = false;
        browser_settle(browser);
    }
    const struct detail *detail = &browser->detail;
    for (size_t i = 0; link.held && i < detail->lines.count; i++) {
        const struct detail_line *line = &detail->lines.items[i];
        if (line->link.kind == LINK_RESOURCE && line->link.key == link.held && !line->is_onward) {
            browser->place.detail_row = i;
            break;
        }
    }
    browser->place.is_in_detail = link.kind == LINK_TASK;
}

size_t scroll_to(size_t top, size_t row, size_t count, int height)
{
    size_t shown = MAX(height, 1);
    top = MIN(top, MIN(row, count - MIN(count, shown)));
    return row >= top + shown ? row + 1 - shown : top;
}
