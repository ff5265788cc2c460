/// Tasks one by one.
#include "browsing/state.h"
#include "browsing/task_times.h"

#include <wchar.h>

enum { ID, NAME, STATE, AGE, BUSY, SCHEDULED, IDLE, FUNCTION, PLACE, WAIT };

static uint32_t task_at(const struct ascope_browser *browser, size_t row)
{
    return browser->scene->listing.task_rows.items[row];
}

static size_t count(const struct ascope_browser *browser)
{
    return browser->scene->listing.task_rows.count;
}

static uint64_t key(const struct ascope_browser *browser, size_t row)
{
    return browser->scene->snapshot->tasks[task_at(browser, row)].id;
}

/// wmemchr() is the C library's vectorized search among 32-bit numbers.
static size_t find(const struct ascope_browser *browser, uint64_t id)
{
    uint32_t task = scene_find_task(browser->scene, id);
    const wchar_t *rows = (const wchar_t *)browser->scene->listing.task_rows.items;
    const wchar_t *found = wmemchr(rows, (wchar_t)task, count(browser));
    return found ? (size_t)(found - rows) : SIZE_MAX;
}

/// Of a group's task, the branch that is in the group.
static uint32_t leaf_of(const struct ascope_browser *browser, uint32_t task)
{
    const struct ascope_scene *scene = browser->scene;
    struct scope scope = browser->place.scope;
    for (size_t i = scene->first_branches[task];
         scope.kind == SCOPE_GROUP && i < scene->branches.count &&
         scene->branches.items[i].task == task;
         i++)
        if (scene->groups.items[scene->cohort_groups[scene->branches.items[i].cohort]].key ==
            scope.key)
            return scene->branches.items[i].leaf;
    return scene_main_leaf(scene, &scene->snapshot->tasks[task]);
}

static void fill(struct ascope_browser *browser, size_t row, struct line *cells)
{
    struct ascope_scene *scene = browser->scene;
    uint32_t index = task_at(browser, row), leaf = leaf_of(browser, index);
    const struct ascope_task *task = &scene->snapshot->tasks[index];
    line_add(&cells[ID], ASCOPE_INK_STRONG, report_task_id(task, (char[TASK_ID_SIZE]){0}));
    if (task->details && task->details->name)
        line_add(&cells[NAME], ASCOPE_INK_PLAIN, task->details->name);
    phrase_state(&cells[STATE], task->state);
    phrase_age(&cells[AGE], ASCOPE_INK_PLAIN, scene->ages[index]);
    struct task_times times = task_times(task);
    for (int i = 0; i < ACTIVITY_COUNT; i++)
        line_add_time(&cells[BUSY + i], ASCOPE_INK_PLAIN, times.ns[i]);
    phrase_position(&cells[FUNCTION], scene, leaf);
    phrase_wait(&cells[WAIT], scene,
                (struct branches){task, 1, leaf, marks_above(scene->snapshot, leaf)}, false, false);
}

static void describe(struct ascope_browser *browser, size_t row)
{
    struct ascope_scene *scene = browser->scene;
    struct line *title = &browser->detail.title;
    uint32_t index = task_at(browser, row);
    phrase_task(title, scene, index);
    line_add(title, ASCOPE_INK_QUIET, ", ");
    phrase_state(title, scene->snapshot->tasks[index].state);
    line_add(title, ASCOPE_INK_QUIET, scene->ages[index] < 0 ? "" : ", ");
    phrase_age(title, ASCOPE_INK_PLAIN, scene->ages[index]);
    detail_add_task(&browser->detail, index, leaf_of(browser, index));
}

const struct view tasks_view = {
    "Tasks",
    "detail",
    {
        [ID] = {"ID", true, .sorts = true, .order = ASCOPE_ORDER_ID},
        [NAME] = {"NAME", .least_width = 12, .spareness = 3},
        [STATE] = {"STATE", .spareness = 2, .sorts = true, .order = ASCOPE_ORDER_STATE},
        [AGE] = {"AGE", true, .spareness = 4, .sorts = true, .order = ASCOPE_ORDER_AGE},
        [BUSY] = {"BUSY", true, .spareness = 6, .sorts = true, .order = ASCOPE_ORDER_BUSY},
        [SCHEDULED] = {"SCHED", true, .spareness = 6, .sorts = true,
                       .order = ASCOPE_ORDER_SCHEDULED},
        [IDLE] = {"IDLE", true, .spareness = 6, .sorts = true, .order = ASCOPE_ORDER_IDLE},
        [FUNCTION] = {"FUNCTION", .least_width = 18, .keeps_end = true},
        [PLACE] = {"LINE", .least_width = 20, .spareness = 5, .keeps_end = true},
        [WAIT] = {"WAITS FOR", .least_width = 20, .spareness = 1},
    },
    why_no_tasks,
    count,
    key,
    describe,
    .fill = fill,
    .find = find,
};
