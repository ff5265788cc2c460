#include "analysis/selection.h"

#include "base/error.h"
#include "base/text.h"

#include <inttypes.h>
#include <limits.h>

static bool site_matches(const struct ascope_site *site, const char *text)
{
    char place[PATH_MAX + 16] = "";
    if (site->file)
        snprintf(place, sizeof place, "%s:%" PRIu32, site->file, site->line);
    return text_contains(site->function, text) || text_contains(place, text) ||
           text_contains(site->awaits, text) || text_contains(site->wait, text);
}

/// Keeps the tasks that have the text in some frame, or else those that have it in none.
static bool narrow(const struct ascope_snapshot *snapshot, task_list *tasks, const char *text,
                   bool wanted)
{
    AUTO_FREE bool *matches = calloc(snapshot->site_count + 1, sizeof *matches);
    if (!matches)
        return false;
    for (size_t i = 0; i < snapshot->site_count; i++)
        matches[i] = site_matches(&snapshot->sites[i], text);
    size_t kept = 0;
    VECTOR_EACH (task, tasks) {
        bool has_text = false;
        for (uint32_t i = 0; i < (*task)->frames.count && !has_text; i++)
            has_text = matches[snapshot->frames[(*task)->frames.first + i].site];
        if (has_text == wanted)
            tasks->items[kept++] = *task;
    }
    tasks->count = kept;
    return true;
}

struct ascope_error *select_tasks(const struct ascope_snapshot *snapshot,
                                  const struct ascope_filter *filter, task_list *tasks)
{
    bool fits = vector_reserve(tasks, snapshot->task_count);
    for (size_t i = 0; fits && i < snapshot->task_count; i++)
        if (!filter->task || snapshot->tasks[i].id == filter->task)
            tasks->items[tasks->count++] = &snapshot->tasks[i];
    if (fits && filter->task && !tasks->count)
        return error_format(ASCOPE_NOT_FOUND, "it may have ended; --all lists the ids",
                            "there is no task 0x%" PRIx64, filter->task);
    for (size_t i = 0; i < filter->with_count; i++)
        fits = fits && narrow(snapshot, tasks, filter->with[i], true);
    for (size_t i = 0; i < filter->without_count; i++)
        fits = fits && narrow(snapshot, tasks, filter->without[i], false);
    return fits ? NULL : error_no_memory();
}
