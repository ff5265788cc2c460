/// Who awaits and who spawned whom, with like frames merged.
#include "browsing/state.h"

enum { COUNT, FUNCTION, PLACE, WAIT };
enum { DEEPEST_INDENT = 16 };

/// A map cannot lose a key, so a call that is opened again has a value too.
enum { CLOSED = 1, REOPENED };

static bool is_closed(const struct ascope_browser *browser, const struct call *call)
{
    return word_map_get(&browser->closed_calls, call->key) == CLOSED;
}

static bool prepare(struct ascope_browser *browser)
{
    const struct call_tree *tree = &browser->scene->listing.tree;
    browser->tree_rows.count = 0;
    for (uint32_t place = 0; place < tree->rows.count;) {
        if (!vector_push(&browser->tree_rows, place))
            return false;
        place += is_closed(browser, call_at(tree, place)) ? call_at(tree, place)->size : 1;
    }
    return true;
}

static const struct call *call_in_row(const struct ascope_browser *browser, size_t row)
{
    return call_at(&browser->scene->listing.tree, browser->tree_rows.items[row]);
}

static size_t count(const struct ascope_browser *browser)
{
    return browser->tree_rows.count;
}

static uint64_t key(const struct ascope_browser *browser, size_t row)
{
    return call_in_row(browser, row)->key;
}

static void add_guides(struct line *line, const struct call *calls, const struct call *call,
                       int levels)
{
    if (!call->depth)
        return;
    if (levels == DEEPEST_INDENT) {
        line_format(line, ASCOPE_INK_QUIET, "%u… ", call->depth);
        return;
    }
    add_guides(line, calls, &calls[call->parent], levels + 1);
    line_add(line, ASCOPE_INK_QUIET,
             levels ? (call->is_last ? "  " : "│ ") : (call->is_last ? "└ " : "├ "));
}

static void fill(struct ascope_browser *browser, size_t row, struct line *cells)
{
    struct ascope_scene *scene = browser->scene;
    const struct call *call = call_in_row(browser, row);
    uint32_t site = scene->snapshot->frames[call->frame].site;
    line_add_count(&cells[COUNT], ASCOPE_INK_STRONG, call->count, NULL, NULL);
    add_guides(&cells[FUNCTION], scene->listing.tree.calls.items, call, 0);
    line_add(&cells[FUNCTION], ASCOPE_INK_KEY,
             is_closed(browser, call) && call->size > 1 ? "▸ " : "");
    line_add(&cells[FUNCTION], ASCOPE_INK_GOOD, call->is_spawned ? "spawned " : "");
    phrase_function(&cells[FUNCTION], scene, site);
    phrase_place(&cells[PLACE], scene, site);
    if (call->group != ASCOPE_NONE)
        phrase_wait(&cells[WAIT], scene, scene_branches(scene, &scene->listing.groups[call->group]),
                    scene->groups.items[call->group].has_mixed_waits, true);
    else if (call->ends)
        line_add(&cells[WAIT], ASCOPE_INK_QUIET, "various");
}

void describe_call(struct ascope_browser *browser, const struct call *call, uint32_t whole)
{
    struct ascope_scene *scene = browser->scene;
    struct detail *detail = &browser->detail;
    uint32_t site = scene->snapshot->frames[call->frame].site;
    if (call->group != ASCOPE_NONE && scene->listing.groups[call->group].count == call->count) {
        describe_group(browser, call->group);
    } else {
        line_add_count(&detail->title, ASCOPE_INK_STRONG, call->count, "frame", "frames");
        line_add(&detail->title, ASCOPE_INK_QUIET, " of ");
        phrase_function(&detail->title, scene, site);
        detail_add_stack(detail, call->frame, false);
    }
    if (whole)
        line_format(&detail->title, ASCOPE_INK_QUIET, ", %.3g%% of the stacks",
                    100.0 * call->weight / whole);
    struct detail_line subject = {0};
    detail_end_at(detail, &subject, " through ", site);
    detail->subject = subject.text;
}

static void describe(struct ascope_browser *browser, size_t row)
{
    describe_call(browser, call_in_row(browser, row), 0);
}

static bool press(struct ascope_browser *browser, struct ascope_input input)
{
    size_t row = current_cursor(browser)->row;
    const struct call *call = call_in_row(browser, row);
    bool closes = input.key == ASCOPE_KEY_LEFT;
    if (input.key == ASCOPE_KEY_ENTER) {
        browser_open(browser, (struct scope){SCOPE_TREE, call->key});
    } else if (!closes && (input.key != ASCOPE_KEY_RIGHT || call->size == 1)) {
        return false;
    } else if (call->size > 1 && closes != is_closed(browser, call)) {
        browser->has_failed |=
            !word_map_set(&browser->closed_calls, call->key, closes ? CLOSED : REOPENED);
        browser->is_settled = false;
    } else if (closes) {
        while (call->depth && call_in_row(browser, row)->depth >= call->depth)
            row--;
        browser_select(browser, row);
    } else {
        browser_select(browser, row + 1);
    }
    return true;
}

const struct view tree_view = {
    "Tree",
    "tasks",
    {
        [COUNT] = {"COUNT", .is_number = true},
        [FUNCTION] = {"FUNCTION", .least_width = 32},
        [PLACE] = {"LINE", .least_width = 20, .spareness = 2, .keeps_end = true},
        [WAIT] = {"WAITS FOR", .least_width = 14, .spareness = 1},
    },
    why_no_tasks,
    count,
    key,
    describe,
    prepare,
    fill,
    .press = press,
};
