/// The filter as it is typed. Text that many tasks share is searched once, and not for each.
#include "browsing/scene.h"

#include <ctype.h>

struct pattern {
    const char *text;
    char first[3]; ///< its first byte, in either case
    size_t length;
    uint64_t number; ///< if it is one, else 0
};

/// For a million short names, this is several times faster than strcasestr().
static bool has_pattern(const char *text, const struct pattern *pattern)
{
    for (; text && (text = strpbrk(text, pattern->first)); text++)
        if (!strncasecmp(text, pattern->text, pattern->length))
            return true;
    return false;
}

static bool site_has_pattern(const struct ascope_site *site, const struct pattern *pattern)
{
    struct label_text place;
    place.length = 0;
    label_append(&place, "%s:%u", site->file ? basename(site->file) : "", site->line);
    return has_pattern(site->function, pattern) || has_pattern(site->file, pattern) ||
           (site->file && has_pattern(place.text, pattern)) || has_pattern(site->awaits, pattern) ||
           has_pattern(site->wait, pattern);
}

static bool cohort_has_pattern(const struct ascope_scene *scene, const struct cohort *cohort,
                               const bool *sites, const struct pattern *pattern)
{
    const struct ascope_task *task = cohort->task;
    struct branches branches = {task, 2, cohort->frame,
                                scene->report.tree.nodes.items[cohort->node].marks};
    struct label_text label;
    return has_pattern(report_wait_reason(&scene->report, branches, &label), pattern) ||
           !strcasecmp(report_state_name(task->state), pattern->text) ||
           (task->details && task->details->spawn_site != ASCOPE_NONE &&
            sites[task->details->spawn_site]);
}

static bool match_stacks(struct ascope_scene *scene, const struct pattern *pattern)
{
    const struct ascope_snapshot *snapshot = scene->snapshot;
    const struct stack_tree *tree = &scene->report.tree;
    AUTO_FREE bool *sites =
        calloc(snapshot->site_count + tree->nodes.count + tree->cohorts.count + 1, sizeof *sites);
    if (!sites)
        return false;
    bool *nodes = sites + snapshot->site_count, *cohorts = nodes + tree->nodes.count;
    for (size_t i = 0; i < snapshot->site_count; i++)
        sites[i] = site_has_pattern(&snapshot->sites[i], pattern);
    for (size_t i = 0; i < tree->nodes.count; i++) {
        const struct stack_node *node = &tree->nodes.items[i];
        nodes[i] =
            sites[snapshot->frames[node->frame].site] || (node->depth && nodes[node->parent]);
    }
    for (size_t i = 0; i < tree->cohorts.count; i++)
        cohorts[i] = nodes[tree->cohorts.items[i].node] ||
                     cohort_has_pattern(scene, &tree->cohorts.items[i], sites, pattern);
    scene_mark_tasks(scene, cohorts, scene->listing.is_matched);
    return true;
}

static void match_own_texts(struct ascope_scene *scene, const struct pattern *pattern)
{
    bool *tasks = scene->listing.is_matched, has_it = false;
    const char *last = NULL;
    VECTOR_EACH (own, &scene->own_texts) {
        if (tasks[own->task])
            continue;
        has_it = own->text == last ? has_it : has_pattern(own->text, pattern);
        last = own->text;
        tasks[own->task] = has_it;
    }
    uint32_t task = scene_find_task(scene, pattern->number);
    if (task != ASCOPE_NONE)
        tasks[task] = true;
}

static void match_resources(struct ascope_scene *scene, const struct pattern *pattern,
                            bool *resources)
{
    bool kinds[ASCOPE_WAIT_KIND_COUNT];
    for (int kind = 0; kind < ASCOPE_WAIT_KIND_COUNT; kind++)
        kinds[kind] = has_pattern(wait_kind_name(kind), pattern);
    for (size_t i = 0; i < scene->snapshot->resource_count; i++) {
        const struct ascope_resource *resource = &scene->snapshot->resources[i];
        resources[i] = kinds[resource->kind] || resource->address == pattern->number ||
                       has_pattern(resource->name, pattern);
    }
    VECTOR_EACH (waiter, &scene->waiters)
        if (resources[waiter->key])
            scene->listing.is_matched[waiter->item] = true;
    // A resource is also listed for the sake of a task that waits for it.
    VECTOR_EACH (waiter, &scene->waiters)
        resources[waiter->key] |= scene->listing.is_matched[waiter->item];
}

bool listing_match(struct ascope_scene *scene, const char *filter)
{
    struct listing *listing = &scene->listing;
    size_t count = scene->snapshot->task_count;
    const char *text = filter + (*filter == '!');
    bool is_negated = text != filter && *text;
    char *end;
    uint64_t number = strtoull(text, &end, strncasecmp(text, "0x", 2) ? 10 : 16);
    struct pattern pattern = {
        text,
        {(char)tolower((unsigned char)*text), (char)toupper((unsigned char)*text)},
        strlen(text),
        *end ? 0 : number};

    AUTO_FREE bool *resources = calloc(scene->resources.count + 1, sizeof *resources);
    memset(listing->is_matched, !*text, count);
    if (!resources || (*text && !match_stacks(scene, &pattern)))
        return false;
    if (*text) {
        match_own_texts(scene, &pattern);
        match_resources(scene, &pattern, resources);
    }
    size_t matched = 0;
    bool *tasks = listing->is_matched;
    for (size_t i = 0; i < count; i++)
        matched += tasks[i] ^= is_negated;
    listing->matched_count = matched;
    listing->resource_rows.count = 0;
    VECTOR_EACH (entry, &scene->resources)
        if (!*text || resources[entry->item] != is_negated)
            listing->resource_rows.items[listing->resource_rows.count++] = entry->item;
    return true;
}
