#include "base/bytes.h"
#include "base/clock.h"
#include "base/error.h"
#include "debuginfo/names.h"
#include "export/formats.h"
#include "export/series.h"

#include <awaitscope/metrics.h>
#include <inttypes.h>

enum { MOST_REASONS = 50, MOST_REASONS_EVER = 200, MOST_SITES = 100, MOST_SITES_EVER = 1000 };

enum { LONGEST_ARGUMENTS = 32 }; // of a template

struct ascope_metrics {
    struct label_budget reasons, sites;
    uint64_t captures, cost_ns, pause_ns;
};

struct ascope_error *ascope_metrics_create(struct ascope_metrics **metrics)
{
    if (!(*metrics = malloc(sizeof **metrics)))
        return error_no_memory();
    **metrics =
        (struct ascope_metrics){{MOST_REASONS, MOST_REASONS_EVER}, {MOST_SITES, MOST_SITES_EVER}};
    return NULL;
}

void ascope_metrics_destroy(struct ascope_metrics *metrics)
{
    if (!metrics)
        return;
    word_map_deinit(&metrics->reasons.admitted);
    word_map_deinit(&metrics->sites.admitted);
    free(metrics);
}

static void declare(FILE *out, const char *name, const char *help)
{
    fprintf(out, "# HELP awaitscope_%s %s\n# TYPE awaitscope_%s %s\n", name, help, name,
            strstr(name, "_total") ? "counter" : "gauge");
}

static void write_count(FILE *out, const char *name, const char *labels, uint64_t count)
{
    fprintf(out, "awaitscope_%s{%s} %" PRIu64 "\n", name, labels, count);
}

/// In whole numbers, since the caller's locale may have a decimal comma.
static void write_seconds(FILE *out, const char *name, const char *help, uint64_t nanoseconds)
{
    declare(out, name, help);
    fprintf(out, "awaitscope_%s %" PRIu64 ".%06" PRIu64 "\n", name, nanoseconds / SECOND,
            nanoseconds % SECOND / MICROSECOND);
}

static void write_states(const struct report *report, struct arena *arena)
{
    const struct ascope_snapshot *snapshot = report->snapshot;
    uint64_t counts[ASCOPE_TASK_WAITING + 1] = {0};
    int64_t longest_ms[COUNT_OF(counts)] = {0};
    bool has_ages = false;
    VECTOR_EACH (entry, &report->tasks) {
        const struct ascope_task *task = *entry;
        counts[task->state] +=
            task->state == ASCOPE_TASK_FINISHED ||
            !(snapshot->frames[task->frames.first].marks & ASCOPE_MARK_UNVERIFIED);
        int64_t age_ms = task->details ? task->details->age_ms : -1;
        has_ages |= age_ms >= 0;
        longest_ms[task->state] = MAX(longest_ms[task->state], age_ms);
    }
    declare(report->out, "tasks", "Tasks by state.");
    for (size_t state = 0; state < COUNT_OF(counts); state++)
        write_count(report->out, "tasks", series_label(arena, "state", report_state_name(state)),
                    counts[state]);
    write_count(report->out, "tasks", "state=\"unverified\"", report->tree.totals.unverified);
    if (!has_ages)
        return;
    write_seconds(report->out, "oldest_wait_seconds",
                  "The longest time since a task that now waits last ran.",
                  MAX(longest_ms[ASCOPE_TASK_WAITING], longest_ms[ASCOPE_TASK_SUSPENDED]) *
                      MILLISECOND);
}

static struct series by_reason(const struct report *report, const struct cohort *cohort,
                               uint16_t marks, struct arena *arena)
{
    // As of several tasks, so that it has no deadline or descriptor.
    struct label_text label;
    const char *reason = report_wait_reason(
        report, (struct branches){cohort->task, 2, cohort->frame, marks}, &label);
    const struct ascope_task_details *details = cohort->task->details;
    struct ascope_span waits =
        details ? waits_of_branch(report->snapshot, details, cohort->frame, marks).span
                : (struct ascope_span){0};
    enum ascope_wait_kind kind =
        waits.count ? report->snapshot->waits[waits.first].kind : ASCOPE_WAIT_REASON;
    return (struct series){series_label(arena, "reason", reason ? reason : "unknown"),
                           series_label(arena, "reason", wait_kind_name(kind)), cohort->count};
}

static struct series by_site(const struct ascope_snapshot *snapshot, const struct cohort *cohort,
                             struct arena *arena)
{
    const struct ascope_site *site =
        &snapshot->sites[snapshot->frames[frame_outside_libraries(snapshot, cohort->frame)].site];
    char *function = arena_string(arena, site->function);
    if (function)
        name_abbreviate(site->function, LONGEST_ARGUMENTS, function);
    struct label_text place = {.length = 0};
    if (site->file && site->line)
        label_append(&place, "%.100s:%" PRIu32, basename(site->file), site->line);
    else
        label_append(&place, "unknown");
    return (struct series){arena_format(arena, "%s,%s",
                                        series_label(arena, "function", function ? function : ""),
                                        series_label(arena, "site", place.text)),
                           "function=\"other\",site=\"other\"", cohort->count};
}

static void write_series(FILE *out, const char *name, const char *help, struct series_set *set,
                         struct label_budget *budget)
{
    series_bound(set, budget);
    declare(out, name, help);
    VECTOR_EACH (series, &set->all)
        write_count(out, name, series->labels, series->count);
}

static void write_waits(struct ascope_metrics *metrics, const struct report *report,
                        struct arena *arena)
{
    CLEANUP(series_set_deinit) struct series_set reasons = {arena};
    CLEANUP(series_set_deinit) struct series_set sites = {arena};
    VECTOR_EACH (cohort, &report->tree.cohorts) {
        const struct stack_node *group = &report->tree.nodes.items[cohort->node];
        enum ascope_task_state state = branch_state(report->snapshot, cohort->task, cohort->frame);
        if (stack_node_section(group) != SECTION_LIVE || group->marks & ASCOPE_MARK_NOT_AWAITED ||
            (state != ASCOPE_TASK_WAITING && state != ASCOPE_TASK_SUSPENDED))
            continue;
        series_add(&reasons, by_reason(report, cohort, group->marks, arena));
        series_add(&sites, by_site(report->snapshot, cohort, arena));
    }
    write_series(report->out, "tasks_by_wait", "Tasks that wait, by reason. Each branch counts.",
                 &reasons, &metrics->reasons);
    write_series(report->out, "tasks_by_site",
                 "Tasks that wait, by their innermost await outside libraries. Each branch counts.",
                 &sites, &metrics->sites);
}

static void write_findings(const struct ascope_snapshot *snapshot, FILE *out)
{
    // A leak takes a trend, which Prometheus has.
    uint64_t counts[ASCOPE_FINDING_TASK_LEAK + 1][2] = {0}, behind = 0;
    for (size_t i = 0; i < snapshot->finding_count; i++) {
        counts[snapshot->findings[i].kind][snapshot->findings[i].is_proven]++;
        behind += snapshot->findings[i].tasks_behind;
    }
    declare(out, "findings", "What awaitscope why reports, by kind and certainty.");
    for (size_t kind = 0; kind < ASCOPE_FINDING_TASK_LEAK; kind++)
        for (int is_proven = 0; is_proven < 2; is_proven++)
            fprintf(out, "awaitscope_findings{kind=\"%s\",certainty=\"%s\"} %" PRIu64 "\n",
                    ascope_finding_kind_name(kind),
                    finding_certainty(&(struct ascope_finding){.is_proven = is_proven}),
                    counts[kind][is_proven]);
    declare(out, "tasks_behind_findings", "Tasks that are stuck only because of a finding.");
    fprintf(out, "awaitscope_tasks_behind_findings %" PRIu64 "\n", behind);
}

static void write_capture(const struct ascope_metrics *metrics,
                          const struct ascope_snapshot *snapshot, struct arena *arena, FILE *out)
{
    declare(out, "target_info", "The process that is read.");
    fprintf(out, "awaitscope_target_info{%s,pid=\"%d\"} 1\n",
            series_label(arena, "program", snapshot->program), snapshot->pid);
    declare(out, "captures_total", "Captures of the process. Requests share them.");
    fprintf(out, "awaitscope_captures_total %" PRIu64 "\n", metrics->captures);
    write_seconds(out, "capture_cost_seconds_total",
                  "The processor time and the pauses that captures have taken.", metrics->cost_ns);
    write_seconds(out, "capture_pause_seconds_total",
                  "For how long captures have stopped any thread.", metrics->pause_ns);
    write_seconds(out, "capture_duration_seconds", "How long the last capture took.",
                  snapshot->read_ns);
    write_seconds(out, "capture_timestamp_seconds", "When the last capture ended.",
                  snapshot->taken_at_ms * MILLISECOND);
    declare(out, "capture_warnings", "Reasons why the last capture may be incomplete.");
    fprintf(out, "awaitscope_capture_warnings %zu\n", snapshot->warning_count);
}

struct ascope_error *ascope_metrics_write(struct ascope_metrics *metrics,
                                          const struct ascope_snapshot *snapshot, uint64_t cost_ns,
                                          FILE *out)
{
    metrics->captures++;
    metrics->cost_ns += cost_ns;
    metrics->pause_ns += snapshot->pause_ns;
    CLEANUP(arena_deinit) struct arena arena = {0};
    struct report report = {snapshot, .out = out};
    struct ascope_error *err = select_tasks(snapshot, &(struct ascope_filter){0}, &report.tasks);
    if (!err && !(err = stack_tree_init(&report.tree, snapshot, &report.tasks))) {
        // An address means nothing in the next process.
        report.tree.labeller.omits_addresses = true;
        write_states(&report, &arena);
        write_waits(metrics, &report, &arena);
        if (snapshot->has_causes)
            write_findings(snapshot, out);
        write_capture(metrics, snapshot, &arena, out);
    }
    stack_tree_deinit(&report.tree);
    free(report.tasks.items);
    return err || !arena.failed ? err : error_no_memory();
}
