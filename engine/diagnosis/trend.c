/// Following the numbers of a process's tasks from snapshot to snapshot.
#include "base/error.h"
#include "base/text.h"
#include "diagnosis/leaks.h"

#include <awaitscope/comparison.h>

struct ascope_trend {
    struct census first;
    sample_list samples;
    int64_t last_clock_ms; ///< of the last core, or 0
    struct arena arena;
    struct ascope_snapshot diagnosed;
};

static bool add_sample(struct ascope_trend *trend, const struct census *census)
{
    const struct ascope_snapshot *snapshot = census->snapshot;
    struct sample *sample = vector_append(&trend->samples);
    if (!sample)
        return false;
    sample->elapsed_ms = snapshots_elapsed_ms(trend->first.snapshot, snapshot);
    trend->last_clock_ms = snapshot->is_time_estimated ? snapshot->clock_ms : 0;
    VECTOR_EACH (shape, &census->shapes)
        if (!word_map_set(&sample->counts, shape->key, shape->count))
            return false;
    return true;
}

struct ascope_error *ascope_trend_create(const struct ascope_snapshot *first,
                                         struct ascope_trend **created)
{
    struct ascope_trend *trend = calloc(1, sizeof *trend);
    if (!trend || !census_init(&trend->first, first, NULL) || !add_sample(trend, &trend->first)) {
        ascope_trend_destroy(trend);
        return error_no_memory();
    }
    *created = trend;
    return NULL;
}

void ascope_trend_destroy(struct ascope_trend *trend)
{
    if (!trend)
        return;
    census_deinit(&trend->first);
    VECTOR_EACH (sample, &trend->samples)
        word_map_deinit(&sample->counts);
    free(trend->samples.items);
    arena_deinit(&trend->arena);
    free(trend);
}

static struct ascope_error *check_sequel(const struct ascope_trend *trend,
                                         const struct ascope_snapshot *snapshot)
{
    const struct ascope_snapshot *first = trend->first.snapshot;
    if (first->pid != snapshot->pid || !text_equals(first->program, snapshot->program))
        return error_format(ASCOPE_BAD_INPUT, "`awaitscope diff` compares any two",
                            "a leak shows only in snapshots of one process, and these are of %s "
                            "(pid %d) and %s (pid %d)",
                            first->program, first->pid, snapshot->program, snapshot->pid);
    int64_t elapsed = snapshots_elapsed_ms(first, snapshot);
    bool is_earlier = elapsed == ASCOPE_NO_TIME
                          ? snapshot->clock_ms && snapshot->clock_ms < trend->last_clock_ms
                          : elapsed < vector_last(&trend->samples)->elapsed_ms;
    return is_earlier ? error_format(ASCOPE_BAD_INPUT, "give the earliest first",
                                     "the snapshots are not in the order in which they were taken")
                      : NULL;
}

/// Deinitialize the census in any case.
static struct ascope_error *count(struct ascope_trend *trend,
                                  const struct ascope_snapshot *snapshot, struct census *census)
{
    struct ascope_error *err = check_sequel(trend, snapshot);
    return err || (census_init(census, snapshot, NULL) && add_sample(trend, census))
               ? err
               : error_no_memory();
}

struct ascope_error *ascope_trend_add(struct ascope_trend *trend,
                                      const struct ascope_snapshot *snapshot)
{
    CLEANUP(census_deinit) struct census census = {0};
    return count(trend, snapshot, &census);
}

struct ascope_error *ascope_trend_diagnose(struct ascope_trend *trend,
                                           const struct ascope_snapshot *last,
                                           const struct ascope_snapshot **diagnosed)
{
    CLEANUP(census_deinit) struct census census = {0};
    struct ascope_error *err = count(trend, last, &census);
    if (err)
        return err;
    AUTO_VECTOR finding_list findings = {0};
    bool fits = census_match(&census, &trend->first);
    for (size_t i = 0; i < last->finding_count; i++)
        fits = fits && vector_push(&findings, last->findings[i]);
    struct growth growth = {&census, &trend->samples,
                            can_follow_tasks(trend->first.snapshot, last)};
    if (!fits || !find_leaks(&growth, &trend->arena, &findings))
        return error_no_memory();
    trend->diagnosed = *last;
    arena_adopt(&trend->arena, &findings);
    trend->diagnosed.findings = findings.items;
    trend->diagnosed.finding_count = findings.count;
    findings.items = NULL;
    *diagnosed = &trend->diagnosed;
    return trend->arena.failed ? error_no_memory() : NULL;
}
