#include "diagnosis/workers.h"

#include "base/bytes.h"
#include "base/text.h"

/// A scheduler's loop lies this near the start of a thread.
enum { DEEPEST_LOOP = 64 };

uint32_t worker_task_depth(const struct ascope_snapshot *snapshot,
                           const struct ascope_thread *thread)
{
    uint32_t depth = 0, count = 0;
    for (uint32_t at = thread->task == ASCOPE_NONE ? ASCOPE_NONE : thread->top; at != ASCOPE_NONE;
         at = snapshot->frames[at].parent) {
        count++;
        if (snapshot->sites[snapshot->frames[at].site].kind == ASCOPE_SITE_RUNNING)
            depth = count;
    }
    return depth;
}

/// Any thread may start through such a function.
static bool is_common(const struct ascope_site *site)
{
    static const char *const prefixes[] = {
        "std::", "core::", "alloc::", "<std::", "<core::", "<alloc::", "_", NULL};
    // All of tokio's runtimes share most of their code, but only some have several workers.
    if (text_starts_with(site->function, "tokio::"))
        return !text_contains(site->function, "::worker::");
    return (site->library && !site->file) ||
           text_matches_any(text_starts_with, site->function, prefixes);
}

static const struct ascope_site *site_at(const struct ascope_snapshot *snapshot,
                                         const struct ascope_thread *thread, uint32_t index)
{
    return &snapshot->sites[snapshot->frames[thread->frames.first + index].site];
}

bool may_share_work(const struct ascope_snapshot *snapshot, const struct ascope_thread *worker,
                    const struct ascope_thread *other)
{
    if (other->is_idle_worker || other->task != ASCOPE_NONE || !other->frames.count ||
        snapshot->frames[other->frames.first].marks & ASCOPE_MARK_INCOMPLETE)
        return true;
    uint32_t outer =
        worker->frames.count - MIN(worker->frames.count, worker_task_depth(snapshot, worker));
    for (uint32_t i = 0; i < MIN(outer, DEEPEST_LOOP); i++) {
        const struct ascope_site *own = site_at(snapshot, worker, i);
        for (uint32_t j = 0; !is_common(own) && j < MIN(other->frames.count, DEEPEST_LOOP); j++)
            if (text_equals(own->function, site_at(snapshot, other, j)->function))
                return true;
    }
    return false;
}
