/// Locks, channels and the like, the most wanted first.
#include "browsing/state.h"

enum { WAITERS, RESOURCE, HOLDER, FUNCTION, PLACE };
enum { MOST_LISTED_WAITERS = 8 };

static uint32_t index_at(const struct ascope_browser *browser, size_t row)
{
    return browser->scene->listing.resource_rows.items[row];
}

static const struct ascope_resource *resource_at(const struct ascope_browser *browser, size_t row)
{
    return &browser->scene->snapshot->resources[index_at(browser, row)];
}

static size_t count(const struct ascope_browser *browser)
{
    return browser->scene->listing.resource_rows.count;
}

static uint64_t key(const struct ascope_browser *browser, size_t row)
{
    return resource_at(browser, row)->address;
}

static void name_resource(struct line *line, const struct ascope_resource *resource)
{
    struct label_text label = {.length = 0};
    resource_label(resource, resource->kind, &label);
    line_add(line, ASCOPE_INK_WAIT, label.text);
}

static void fill(struct ascope_browser *browser, size_t row, struct line *cells)
{
    struct ascope_scene *scene = browser->scene;
    const struct ascope_resource *resource = resource_at(browser, row);
    line_add_count(&cells[WAITERS], ASCOPE_INK_STRONG, resource->waiter_count, NULL, NULL);
    name_resource(&cells[RESOURCE], resource);
    if (!resource->holds.count)
        return;
    const struct ascope_hold *hold = &scene->snapshot->holds[resource->holds.first];
    phrase_holder(&cells[HOLDER], scene, hold);
    if (resource->holds.count > 1)
        line_format(&cells[HOLDER], ASCOPE_INK_PLAIN, " +%u", resource->holds.count - 1);
    uint32_t site = hold_site(scene, hold);
    if (site != ASCOPE_NONE) {
        phrase_function(&cells[FUNCTION], scene, site);
        phrase_place(&cells[PLACE], scene, site);
    }
}

static void describe(struct ascope_browser *browser, size_t row)
{
    struct ascope_scene *scene = browser->scene;
    struct detail *detail = &browser->detail;
    const struct ascope_resource *resource = resource_at(browser, row);
    name_resource(&detail->title, resource);
    if (resource->capacity) {
        line_add(&detail->title, ASCOPE_INK_QUIET, ", capacity ");
        line_add_count(&detail->title, ASCOPE_INK_PLAIN, resource->capacity, NULL, NULL);
    }
    line_add(&detail->subject, ASCOPE_INK_QUIET, " waiting for ");
    name_resource(&detail->subject, resource);
    detail_add_holders(detail, resource, "");
    if (!resource->holds.count)
        detail_add(detail, ASCOPE_INK_QUIET, "no holder is known");
    uint32_t index = index_at(browser, row);
    struct ascope_span waiters = entries_between(&scene->waiters, index, index);
    for (uint32_t i = 0; i < MIN(waiters.count, MOST_LISTED_WAITERS); i++)
        detail_add_task_link(detail, "wanted by ", scene->waiters.items[waiters.first + i].item);
    if (waiters.count > MOST_LISTED_WAITERS) {
        struct detail_line *line = detail_add(detail, ASCOPE_INK_QUIET, "all ");
        line_add_count(&line->text, ASCOPE_INK_STRONG, waiters.count, "waiter", "waiters");
        line->link = (struct link){LINK_SCOPE, SCOPE_WAITERS, resource->address};
    }
    for (size_t i = 0; i < scene->snapshot->thread_count; i++)
        if (scene->snapshot->has_causes && scene->snapshot->threads[i].wanted == index)
            line_format(&detail_add(detail, ASCOPE_INK_QUIET, "wanted by ")->text,
                        ASCOPE_INK_STRONG, "thread %d", scene->snapshot->threads[i].id);
}

static bool press(struct ascope_browser *browser, struct ascope_input input)
{
    const struct cursor *cursor = current_cursor(browser);
    uint32_t index = index_at(browser, cursor->row);
    if (input.key != ASCOPE_KEY_ENTER ||
        !entries_between(&browser->scene->waiters, index, index).count)
        return false;
    browser_open(browser, (struct scope){SCOPE_WAITERS, cursor->key});
    return true;
}

static const char *why_empty(const struct ascope_browser *browser)
{
    return *browser->query.filter ? "No resource matches; Esc clears the filter."
                                  : "No lock or channel is known to be held or wanted.";
}

const struct view resources_view = {
    "Resources",
    "waiters",
    {
        [WAITERS] = {"WAITERS", .is_number = true},
        [RESOURCE] = {"RESOURCE", .least_width = 22},
        [HOLDER] = {"HELD BY", .least_width = 20},
        [FUNCTION] = {"TAKEN IN", .least_width = 18, .spareness = 2, .keeps_end = true},
        [PLACE] = {"LINE", .least_width = 20, .spareness = 1, .keeps_end = true},
    },
    why_empty,
    count,
    key,
    describe,
    .fill = fill,
    .press = press,
};
