#include "analysis/selection.h"

#include "analysis/wait_labels.h"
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

/// `sites` says which of those match.
static bool details_match(const struct ascope_snapshot *snapshot,
                          const struct ascope_task_details *details, const bool *sites,
                          const char *text)
{
    if (text_contains(details->name, text) ||
        (details->spawn_site != ASCOPE_NONE && sites[details->spawn_site]))
        return true;
    struct label_text label;
    for (uint32_t i = 0; i < details->context.count; i++) {
        const struct ascope_local *value = &snapshot->context_values[details->context.first + i];
        label.length = 0;
        label_append(&label, "%s=%s", value->name, value->value);
        if (text_contains(label.text, text) || text_contains(value->value, text))
            return true;
    }
    label.length = 0;
    waits_label(&(struct wait_labeller){snapshot}, waits_of_task(details), false, &label);
    return label.length && text_contains(label.text, text);
}

/// Keeps the tasks that have the text somewhere, or else those that have it nowhere.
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
        if (!has_text && (*task)->details)
            has_text = details_match(snapshot, (*task)->details, matches, text);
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
                            snapshot->task_count && snapshot->tasks->details
                                ? "there is no task %" PRIu64
                                : "there is no task 0x%" PRIx64,
                            filter->task);
    for (size_t i = 0; i < filter->with_count; i++)
        fits = fits && narrow(snapshot, tasks, filter->with[i], true);
    for (size_t i = 0; i < filter->without_count; i++)
        fits = fits && narrow(snapshot, tasks, filter->without[i], false);
    return fits ? NULL : error_no_memory();
}
