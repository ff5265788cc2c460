#include "served_pages.h"

#include "clocks.h"

#include <awaitscope/report.h>
#include <malloc.h>
#include <stdlib.h>
#include <sys/param.h>

/// Captures, and the making of pages from them, take one part in so many of the time.
enum { BUDGET_PARTS = 100 };

/// The requests that came during a capture share it, however little it cost.
#define LEAST_FRESHNESS (100 * MILLISECOND)

bool served_pages_are_stale(const struct served_pages *served)
{
    return now() >= served->fresh_until;
}

static struct ascope_error *write_page(struct served_pages *served, enum page_id id,
                                       const struct ascope_snapshot *snapshot, FILE *out)
{
    if (id == PAGE_METRICS)
        return ascope_metrics_write(served->metrics, snapshot,
                                    ascope_source_cost_ns(served->source), out);
    const struct ascope_format *format;
    struct ascope_error *err = ascope_format_find(id == PAGE_PROFILE ? "pprof" : "text", &format);
    return err ? err
               : ascope_report(snapshot, format,
                               &(struct ascope_report_options){.is_like_go = true}, out);
}

/// A page is left without bytes if memory runs out.
static struct ascope_error *make_page(struct served_pages *served, enum page_id id,
                                      const struct ascope_snapshot *snapshot)
{
    struct page *page = &served->pages[id];
    free(page->bytes);
    *page = (struct page){0};
    FILE *out = open_memstream(&page->bytes, &page->size);
    if (!out)
        return NULL;
    struct ascope_error *err = write_page(served, id, snapshot, out);
    bool is_whole = !ferror(out);
    if (fclose(out) || !is_whole) {
        free(page->bytes);
        *page = (struct page){0};
    }
    return err;
}

struct ascope_error *served_pages_refresh(struct served_pages *served)
{
    struct ascope_snapshot *snapshot = NULL;
    ascope_source_follow_exec(served->source);
    struct ascope_error *err = served->metrics ? NULL : ascope_metrics_create(&served->metrics);
    if (!err)
        err = ascope_source_capture(served->source,
                                    &(struct ascope_capture_options){.causes = true}, &snapshot);
    uint64_t used = read_clock(CLOCK_PROCESS_CPUTIME_ID);
    for (enum page_id id = 0; id < PAGE_COUNT && !err; id++)
        err = make_page(served, id, snapshot);
    for (size_t i = 0; snapshot && served->warn && i < snapshot->warning_count; i++)
        served->warn(served->context, &snapshot->warnings[i]);
    ascope_snapshot_destroy(snapshot);
    // It rests for a hundred times as long as it has worked, and needs none of that memory
    // meanwhile.
    malloc_trim(0);
    uint64_t rest = ascope_source_rest_ns(served->source, 1.0 / BUDGET_PARTS) +
                    BUDGET_PARTS * (read_clock(CLOCK_PROCESS_CPUTIME_ID) - used);
    served->fresh_until = now() + MAX(rest, LEAST_FRESHNESS);
    return err;
}

void served_pages_deinit(struct served_pages *served)
{
    for (enum page_id id = 0; id < PAGE_COUNT; id++)
        free(served->pages[id].bytes);
    ascope_metrics_destroy(served->metrics);
    ascope_source_destroy(served->source);
}
