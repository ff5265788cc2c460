/// What `serve` answers with. All pages are made from one capture, and kept until the budget allows
/// the next.
#ifndef INSPECTOR_CLI_SERVED_PAGES_H
#define INSPECTOR_CLI_SERVED_PAGES_H

#include <awaitscope/metrics.h>
#include <awaitscope/source.h>

enum page_id { PAGE_METRICS, PAGE_PROFILE, PAGE_DUMP, PAGE_COUNT };

struct page {
    char *bytes;
    size_t size;
};

/// One with only its source set is ready, and stale.
struct served_pages {
    struct ascope_source *source;
    struct ascope_metrics *metrics;
    struct page pages[PAGE_COUNT];
    uint64_t fresh_until; ///< on the monotonic clock
    /// If not NULL, it is told of each warning of a capture.
    void (*warn)(void *context, const struct ascope_error *warning);
    void *context;
};

bool served_pages_are_stale(const struct served_pages *served);

/// A capture that fails uses up the budget too, and leaves no pages to rely on.
ASCOPE_MUST_CHECK struct ascope_error *served_pages_refresh(struct served_pages *served);

/// Destroys the source too.
void served_pages_deinit(struct served_pages *served);

#endif
