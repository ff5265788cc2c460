/// A task that keeps its worker while others are ready. One instant cannot tell that from healthy
/// load, unless the worker sleeps in a system call or the runtime has recorded since when it runs.
#include "base/bytes.h"
#include "diagnosis/findings.h"
#include "diagnosis/workers.h"

enum { LONG_RUN_MS = 500, LONG_RUN_SIGHTINGS = 4 };

/// Where no runtime says which tasks are ready, those that have not started or have only given way
/// are taken to be.
static bool gives_way(const struct ascope_site *site)
{
    static const char *const verbs[] = {"yield", "sched",     "post",    "dispatch",
                                        "defer", "resume_on", "enqueue", "ready"};
    const char *texts[] = {site->awaits, site->wait, site->library ? site->function : NULL};
    for (size_t i = 0; site->kind == ASCOPE_SITE_AWAIT && i < COUNT_OF(texts); i++) {
        // The name alone counts, and not the class around it: a Scheduler::Sleep is a sleep.
        const char *name = texts[i], *end = name ? name + strcspn(name, "<") : NULL;
        for (const char *colon; name && (colon = memchr(name, ':', end - name));)
            name = colon + 1;
        for (size_t j = 0; name && j < COUNT_OF(verbs); j++) {
            const char *found = strcasestr(name, verbs[j]);
            if (found && found < end)
                return true;
        }
    }
    return site->kind == ASCOPE_SITE_START;
}

static bool is_overdue(const struct ascope_snapshot *snapshot,
                       const struct ascope_task_details *details)
{
    for (uint32_t i = 0; i < details->waits.count && !details->waits_for_all; i++) {
        const struct ascope_wait *wait = &snapshot->waits[details->waits.first + i];
        if (wait->kind == ASCOPE_WAIT_TIMER && wait->time_left_ms < 0 &&
            wait->time_left_ms != ASCOPE_NO_TIME)
            return true;
    }
    return false;
}

/// `verdicts` remembers gives_way() for each site.
static bool is_ready(const struct ascope_snapshot *snapshot, const struct ascope_task *task,
                     uint8_t *verdicts)
{
    if (task->details || task->state != ASCOPE_TASK_SUSPENDED)
        return task->state == ASCOPE_TASK_READY ||
               (task->state == ASCOPE_TASK_WAITING && is_overdue(snapshot, task->details));
    uint32_t site = snapshot->frames[task->frames.first + task->frames.count - 1].site;
    if (!verdicts[site])
        verdicts[site] = 1 + gives_way(&snapshot->sites[site]);
    return verdicts[site] == 2 && !snapshot->frames[task->frames.first].marks;
}

struct backlog {
    size_t count;
    uint32_t oldest;
};

static struct backlog measure_backlog(struct findings *findings)
{
    const struct ascope_snapshot *snapshot = findings->snapshot;
    uint8_t *verdicts = arena_allocate(&findings->graph.arena, snapshot->site_count);
    struct backlog backlog = {0};
    int64_t longest = INT64_MIN;
    for (uint32_t i = 0; verdicts && i < snapshot->task_count; i++) {
        const struct ascope_task *task = &snapshot->tasks[i];
        if (!is_ready(snapshot, task, verdicts))
            continue;
        backlog.count++;
        int64_t age = task->details ? task->details->age_ms : -1;
        backlog.oldest = age > longest ? i : backlog.oldest;
        longest = MAX(longest, age);
    }
    return backlog;
}

/// The outermost of the library functions that the thread is in, or NULL.
static const char *blocking_call(const struct ascope_snapshot *snapshot, uint32_t top)
{
    const char *name = NULL;
    for (uint32_t at = top; at != ASCOPE_NONE; at = snapshot->frames[at].parent) {
        const struct ascope_site *site = &snapshot->sites[snapshot->frames[at].site];
        if (!site->library || site->kind != ASCOPE_SITE_NATIVE)
            break;
        name = site->function;
    }
    return name;
}

static void report_worker(struct findings *findings, const struct ascope_thread *thread,
                          struct backlog backlog)
{
    const struct ascope_snapshot *snapshot = findings->snapshot;
    const struct ascope_task_details *details = snapshot->tasks[thread->task].details;
    bool is_long = details && details->age_ms >= LONG_RUN_MS;
    if (!findings->inquiry->can_look_again && !is_long && !thread->is_blocked)
        return;
    struct cause *cause = findings_begin(findings, ASCOPE_FINDING_BLOCKED_EXECUTOR, false);
    cause->sightings_needed = !findings->inquiry->can_look_again ? 0
                              : is_long                          ? 1
                                                                 : LONG_RUN_SIGHTINGS;
    findings_involve(findings, (struct involvement){thread->task, thread->top});
    findings_involve(findings,
                     (struct involvement){backlog.oldest, ASCOPE_NONE, .is_witness = true});

    const char *call = thread->is_blocked ? blocking_call(snapshot, thread->top) : NULL;
    label_append(&cause->summary, "a task %s its worker%s%.100s, while ",
                 thread->is_blocked ? "blocks" : "keeps", call ? " in " : "", call ? call : "");
    label_append_count(&cause->summary, backlog.count, "other is ready", "others are ready");
    struct label_text evidence = {.length = 0};
    if (is_long || findings->inquiry->can_look_again) {
        label_append(&evidence, is_long ? "it has not suspended for "
                                        : "it ran, and the others did not, in every sample over ");
        label_append_duration(&evidence, is_long ? details->age_ms : findings->inquiry->elapsed_ms);
    } else {
        label_append(&evidence, "its thread sleeps in a system call");
    }
    cause->evidence = arena_string(findings->arena, evidence.text);
    cause->to_settle = "it may still end by itself; ask the running process again";
    findings_end(findings);
}

void find_blocked_workers(struct findings *findings)
{
    const struct ascope_snapshot *snapshot = findings->snapshot;
    struct backlog backlog = {0};
    for (uint32_t i = 0; i < snapshot->thread_count; i++) {
        const struct ascope_thread *thread = &snapshot->threads[i];
        // One that is stuck on a lock is part of another finding.
        if (!worker_task_depth(snapshot, thread) ||
            findings->graph.nodes.items[thread_node(&findings->graph, i)].is_stuck)
            continue;
        if (!backlog.count && !(backlog = measure_backlog(findings)).count)
            return;
        report_worker(findings, thread, backlog);
    }
}
