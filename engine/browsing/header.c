/// The rows above the list: the target, its totals, the banner and the tabs.
#include "base/clock.h"
#include "browsing/state.h"

enum { SPARKLINE_WIDTH = 30, LEAST_SPARKLINE = 6, LEAST_FOR_TOTALS = 7 };

static void name_target(const struct ascope_browser *browser, struct line *line)
{
    const struct ascope_snapshot *snapshot = browser->scene->snapshot;
    enum ascope_feed_state state = browser->status.state;
    line_add(line, ASCOPE_INK_PLAIN, " ");
    // First, so that a narrow screen never passes an old snapshot off as a live one.
    if (state == ASCOPE_FEED_ENDED)
        line_add(line, ASCOPE_INK_ALERT_BAR, " EXITED ");
    else if (browser->is_paused || state == ASCOPE_FEED_FAILING)
        line_add(line, ASCOPE_INK_CAUTION_BAR, browser->is_paused ? " PAUSED " : " STALE ");
    line_add(line, ASCOPE_INK_PLAIN, line->length > 1 ? " " : "");
    line_add(line, ASCOPE_INK_STRONG, snapshot->program);
    line_add(line, ASCOPE_INK_QUIET, snapshot->is_saved ? "  saved from " : "  ");
    if (snapshot->is_heap_dump)
        line_add(line, ASCOPE_INK_QUIET, "heap dump");
    else
        line_format(line, ASCOPE_INK_QUIET, snapshot->is_live ? "pid %d" : "core of pid %d",
                    snapshot->pid);
}

static void tell_cost(const struct ascope_browser *browser, struct line *line, bool is_brief)
{
    const struct ascope_snapshot *snapshot = browser->scene->snapshot;
    const struct ascope_feed_status *status = &browser->status;
    time_t taken = snapshot->taken_at_ms / 1000;
    char date[64];
    if (status->state != ASCOPE_FEED_LIVE || browser->is_paused) {
        struct tm *local = taken ? localtime_r(&taken, &(struct tm){0}) : NULL;
        if (local && strftime(date, sizeof date, is_brief ? "%T" : "%F %T", local))
            line_format(line, ASCOPE_INK_QUIET, "as of %s ", date);
        else
            line_format(line, ASCOPE_INK_QUIET, "%s ", status->note);
        return;
    }
    line_add(line, ASCOPE_INK_QUIET, is_brief ? "" : "capture ");
    line_add_time(line, ASCOPE_INK_PLAIN, (int64_t)status->cost_ns);
    if (!is_brief) {
        line_add(line, ASCOPE_INK_QUIET, snapshot->pause_ns ? ", paused it " : ", no pause");
        if (snapshot->pause_ns)
            line_add_time(line, ASCOPE_INK_CAUTION, (int64_t)snapshot->pause_ns);
    }
    line_add(line, ASCOPE_INK_QUIET, is_brief ? " every " : ", every ");
    line_add_time(line, ASCOPE_INK_PLAIN, (int64_t)status->period_ns);
    line_add(line, ASCOPE_INK_PLAIN, " ");
}

static void draw_target(struct ascope_browser *browser, struct area area)
{
    struct line line = {0};
    name_target(browser, &line);
    int room = area.width - canvas_write(&browser->canvas, area, 0, &line) - 2;
    for (int is_brief = 0; is_brief < 2; is_brief++) {
        line.length = 0;
        tell_cost(browser, &line, is_brief);
        if (line_width(&line) <= room) {
            canvas_write_right(&browser->canvas, area, 0, &line);
            break;
        }
    }
}

static void draw_totals(struct ascope_browser *browser, struct area area)
{
    static const enum ascope_task_state states[] = {ASCOPE_TASK_RUNNING, ASCOPE_TASK_READY,
                                                    ASCOPE_TASK_WAITING, ASCOPE_TASK_SUSPENDED,
                                                    ASCOPE_TASK_FINISHED};
    const struct ascope_scene *scene = browser->scene;
    struct line line = {0};
    line_add(&line, ASCOPE_INK_PLAIN, " ");
    line_add_count(&line, ASCOPE_INK_STRONG, scene->report.tree.totals.tasks, "task", "tasks");
    for (size_t i = 0; i < COUNT_OF(states); i++) {
        if (!scene->state_counts[states[i]])
            continue;
        line_add(&line, ASCOPE_INK_QUIET, " · ");
        line_add_count(&line, ASCOPE_INK_PLAIN, scene->state_counts[states[i]], NULL, NULL);
        line_add(&line, ASCOPE_INK_PLAIN, " ");
        phrase_state(&line, states[i]);
    }
    if (scene->report.tree.totals.unverified) {
        line_add(&line, ASCOPE_INK_QUIET, " · ");
        line_add_count(&line, ASCOPE_INK_CAUTION, scene->report.tree.totals.unverified,
                       "unverified", "unverified");
    }
    int room = area.width - canvas_write(&browser->canvas, area, 0, &line) - 3;
    if (room < LEAST_SPARKLINE || browser->status.state == ASCOPE_FEED_FILE)
        return;
    size_t count = MIN(browser->scenes_seen, COUNTS_KEPT);
    line.length = 0;
    line_add_sparkline(&line, ASCOPE_INK_GOOD, browser->task_counts + COUNTS_KEPT - count, count,
                       MIN(room, SPARKLINE_WIDTH));
    line_add(&line, ASCOPE_INK_PLAIN, " ");
    canvas_write_right(&browser->canvas, area, 0, &line);
}

static void draw_banner(struct ascope_browser *browser, struct area *area)
{
    const struct ascope_snapshot *snapshot = browser->scene->snapshot;
    const struct ascope_finding *finding = snapshot->findings;
    enum ascope_ink ink = snapshot->crash.signal || (snapshot->finding_count && finding->is_proven)
                              ? ASCOPE_INK_ALERT_BAR
                              : ASCOPE_INK_CAUTION_BAR;
    struct line line = {0}, more = {0};
    if (snapshot->crash.signal)
        line_format(&line, ink, " crashed: %s in thread %d",
                    report_signal_name(snapshot->crash.signal, (char[32]){0}),
                    snapshot->threads[snapshot->crash.thread].id);
    if (snapshot->finding_count)
        line_format(&line, ink, "%s %s (%s): %s", line.length ? ";" : "",
                    ascope_finding_kind_name(finding->kind), finding_certainty(finding),
                    finding->summary);
    if (!line.length)
        return;
    struct area banner = browser->areas.banner = area_take(area, 1);
    canvas_fill(&browser->canvas, banner, 0, ' ', ink);
    if (snapshot->finding_count > 1)
        line_format(&more, ink, " +%zu more ", snapshot->finding_count - 1);
    banner.width -= canvas_write_right(&browser->canvas, banner, 0, &more);
    canvas_write(&browser->canvas, banner, 0, &line);
}

void draw_header(struct ascope_browser *browser, struct area *area)
{
    draw_target(browser, area_take(area, 1));
    if (area->height >= LEAST_FOR_TOTALS)
        draw_totals(browser, area_take(area, 1));
    draw_banner(browser, area);
}

static void name_tab(const struct ascope_browser *browser, enum view_id view, bool is_brief,
                     struct line *line)
{
    size_t findings = view == VIEW_FINDINGS ? findings_view.count(browser) : 0;
    bool is_current = view == browser->place.view;
    enum ascope_ink ink = is_current ? ASCOPE_INK_TAB
                          : findings ? ASCOPE_INK_CAUTION
                                     : ASCOPE_INK_PLAIN;
    line->length = 0;
    line_format(line, is_current ? ink : ASCOPE_INK_KEY, " %d ", view + 1);
    if (is_brief && !is_current)
        return;
    line_format(line, ink, "%s ", views[view]->name);
    if (findings && browser->scene->snapshot->finding_count)
        line_format(line, ink, "(%zu) ", browser->scene->snapshot->finding_count);
    else if (findings)
        line_add(line, ink, "(!) ");
}

void draw_tabs(struct ascope_browser *browser, struct area *area)
{
    struct area row = area_take(area, 1);
    struct line line;
    int whole = 0;
    for (int i = 0; i < VIEW_COUNT; i++) {
        name_tab(browser, i, false, &line);
        whole += line_width(&line);
    }
    bool is_brief = whole > row.width;
    for (int i = 0; i < VIEW_COUNT; i++) {
        name_tab(browser, i, is_brief, &line);
        browser->areas.tabs[i] = row;
        browser->areas.tabs[i].width = canvas_write(&browser->canvas, row, 0, &line);
        row = area_from(row, browser->areas.tabs[i].width);
    }
}
