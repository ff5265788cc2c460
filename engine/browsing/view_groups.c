/// Tasks by their stacks, the largest group first.
#include "browsing/state.h"

enum { COUNT, CHANGE, FUNCTION, PLACE, WAIT, OLDEST, CALLER, SPAWNER };

static uint32_t group_at(const struct ascope_browser *browser, size_t row)
{
    return browser->scene->listing.group_rows.items[row].item;
}

static size_t count(const struct ascope_browser *browser)
{
    return browser->scene->listing.group_rows.count;
}

static uint64_t key(const struct ascope_browser *browser, size_t row)
{
    return browser->scene->groups.items[group_at(browser, row)].key;
}

/// The change is that of the whole group, so none is shown for a part that a filter has left.
static void fill_change(const struct ascope_browser *browser, uint32_t index, struct line *cell)
{
    const struct scene_group *group = &browser->scene->groups.items[index];
    if (browser->status.state == ASCOPE_FEED_FILE)
        return;
    int64_t change = group->total - (int64_t)word_map_get(&browser->earlier_totals, group->key);
    if (browser->scenes_seen < 2 || !change ||
        browser->scene->listing.groups[index].count != group->total) {
        line_add(cell, ASCOPE_INK_PLAIN, " ");
        return;
    }
    enum ascope_ink ink = change > 0 ? ASCOPE_INK_CAUTION : ASCOPE_INK_GOOD;
    line_add(cell, ink, change > 0 ? "+" : "-");
    line_add_count(cell, ink, labs(change), NULL, NULL);
}

/// Often only this tells two groups apart.
static void fill_caller(struct ascope_scene *scene, uint32_t leaf, struct line *cell)
{
    const struct ascope_snapshot *snapshot = scene->snapshot;
    uint32_t parent = snapshot->frames[frame_outside_libraries(snapshot, leaf)].parent;
    if (parent == ASCOPE_NONE)
        return;
    uint32_t site = snapshot->frames[frame_outside_libraries(snapshot, parent)].site;
    if (snapshot->sites[site].library)
        return;
    line_add(cell, ASCOPE_INK_QUIET, text_site(&scene->writer, site)->function);
    if (snapshot->sites[site].line)
        line_format(cell, ASCOPE_INK_QUIET, ":%u", snapshot->sites[site].line);
}

static void fill(struct ascope_browser *browser, size_t row, struct line *cells)
{
    struct ascope_scene *scene = browser->scene;
    uint32_t index = group_at(browser, row);
    const struct tally *tally = &scene->listing.groups[index];
    struct branches branches = scene_branches(scene, tally);
    line_add_count(&cells[COUNT], ASCOPE_INK_STRONG, tally->count, NULL, NULL);
    fill_change(browser, index, &cells[CHANGE]);
    phrase_position(&cells[FUNCTION], scene, branches.leaf);
    phrase_wait(&cells[WAIT], scene, branches, scene->groups.items[index].has_mixed_waits, true);
    phrase_age(&cells[OLDEST], ASCOPE_INK_PLAIN, tally->age_ms);
    fill_caller(scene, branches.leaf, &cells[CALLER]);
    if (text_has_spawner(branches.task->details, false))
        line_add(&cells[SPAWNER], ASCOPE_INK_QUIET,
                 text_site(&scene->writer, branches.task->details->spawn_site)->place);
}

void describe_group(struct ascope_browser *browser, uint32_t group)
{
    struct ascope_scene *scene = browser->scene;
    struct detail *detail = &browser->detail;
    const struct tally *tally = &scene->listing.groups[group];
    const struct merged_branch *branch = &scene->branches.items[tally->branch];
    phrase_task(&detail->title, scene, branch->task);
    size_t second = scene->first_branches[branch->task] + 1;
    bool has_siblings =
        second < scene->branches.count && scene->branches.items[second].task == branch->task;
    if (tally->count > 1) {
        line_add(&detail->title, ASCOPE_INK_QUIET,
                 has_siblings        ? ", among "
                 : tally->age_ms < 0 ? ", one of "
                                     : ", the oldest of ");
        line_add_count(&detail->title, ASCOPE_INK_QUIET, tally->count, NULL,
                       has_siblings ? "such branches" : NULL);
    }
    detail_add_task(detail, branch->task, branch->leaf);
    uint32_t frame = frame_outside_libraries(scene->snapshot, branch->leaf);
    struct detail_line subject = {0};
    detail_end_at(detail, &subject, " at ", scene->snapshot->frames[frame].site);
    detail->subject = subject.text;
}

static void describe(struct ascope_browser *browser, size_t row)
{
    describe_group(browser, group_at(browser, row));
}

static bool press(struct ascope_browser *browser, struct ascope_input input)
{
    if (input.key == ASCOPE_KEY_ENTER)
        browser_open(browser, (struct scope){SCOPE_GROUP, current_cursor(browser)->key});
    return input.key == ASCOPE_KEY_ENTER;
}

const char *why_no_tasks(const struct ascope_browser *browser)
{
    return *browser->query.filter                   ? "No task matches; Esc clears the filter."
           : browser->place.scope.kind != SCOPE_ALL ? "No task is here any more; Esc goes back."
                                                    : "There are no tasks.";
}

const struct view groups_view = {
    "Groups",
    "tasks",
    {
        [COUNT] = {"COUNT", .is_number = true},
        [CHANGE] = {"CHANGE", .is_number = true, .spareness = 2},
        [FUNCTION] = {"FUNCTION", .least_width = 18, .keeps_end = true},
        [PLACE] = {"LINE", .least_width = 20, .spareness = 1, .keeps_end = true},
        [WAIT] = {"WAITS FOR", .least_width = 14},
        [OLDEST] = {"OLDEST", .is_number = true, .spareness = 3},
        [CALLER] = {"AWAITED BY", .least_width = 16, .spareness = 4, .is_extra = true,
                    .keeps_end = true},
        [SPAWNER] = {"SPAWNED AT", .spareness = 5, .is_extra = true},
    },
    why_no_tasks,
    count,
    key,
    describe,
    .fill = fill,
    .press = press,
};
