#include "leak_watch.h"

#include "clocks.h"
#include "progress.h"

#include <awaitscope/comparison.h>
#include <errno.h>

/// Enough to see growth level off, and few enough to cost no more than some dumps.
enum { WATCH_STEPS = 4 };

struct watch {
    const struct command_host *host;
    struct report_request *request;
    size_t steps;
    struct ascope_source *source; ///< the process; NULL where each step has a target of its own
    uint64_t start;
    struct progress progress;
};

static void wait_for_step(const struct watch *watch, size_t step)
{
    double seconds = watch->request->watch_seconds * (double)step / (double)watch->steps;
    struct timespec due = as_timespec(watch->start + (uint64_t)(seconds * SECOND));
    while (clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &due, NULL) == EINTR)
        continue;
}

static struct ascope_error *take_step(struct watch *watch, size_t step,
                                      struct ascope_snapshot **snapshot)
{
    struct report_request *request = watch->request;
    struct ascope_capture_options options = step == watch->steps
                                                ? command_capture_options(request)
                                                : (struct ascope_capture_options){0};
    if (!watch->source) {
        struct report_request one = *request;
        one.target = step ? request->later_targets[step - 1] : request->target;
        return watch->host->capture(watch->host, &one, &options, snapshot);
    }
    if (step)
        wait_for_step(watch, step);
    struct ascope_error *err = ascope_source_capture(watch->source, &options, snapshot);
    // The first capture reads the debug info, which is no part of the time to watch.
    if (!step)
        watch->start = now();
    progress_update(&watch->progress, "watching", (double)step / (double)watch->steps);
    return err;
}

static int follow(struct watch *watch, const struct ascope_format *format)
{
    struct ascope_snapshot *first = NULL, *latest = NULL;
    const struct ascope_snapshot *diagnosed = NULL;
    struct ascope_trend *trend = NULL;
    if (watch->source)
        progress_start(&watch->progress, "watching");
    struct ascope_error *err = take_step(watch, 0, &first);
    if (!err)
        err = ascope_trend_create(first, &trend);
    for (size_t step = 1; step <= watch->steps && !err; step++) {
        ascope_snapshot_destroy(latest);
        latest = NULL;
        if (!(err = take_step(watch, step, &latest)))
            err = step < watch->steps ? ascope_trend_add(trend, latest)
                                      : ascope_trend_diagnose(trend, latest, &diagnosed);
    }
    if (watch->source)
        progress_finish(&watch->progress);
    int status = err ? command_fail(watch->host, err)
                     : command_report(watch->host, watch->request, format, diagnosed);
    ascope_trend_destroy(trend);
    ascope_snapshot_destroy(latest);
    ascope_snapshot_destroy(first);
    return status;
}

int watch_for_leaks(const struct command_host *host, struct report_request *request,
                    const struct ascope_format *format)
{
    if (!request->watch_seconds)
        return follow(&(struct watch){host, request, request->later_count}, format);
    if (request->later_count || request->command) {
        command_refuse(host, "use `awaitscope why PID --watch 30`", "--watch takes one process id");
        return EXIT_CANNOT;
    }
    struct watch watch = {host, request, WATCH_STEPS};
    struct ascope_error *err =
        ascope_source_open(request->target, &request->reading, &watch.source);
    if (err)
        return command_fail(host, err);
    int status = EXIT_CANNOT;
    if (ascope_source_is_live(watch.source))
        status = follow(&watch, format);
    else
        command_refuse(host, "give a process id, or two files: `awaitscope why BEFORE AFTER`",
                       "%s is a file, and so there is nothing to watch", request->target);
    ascope_source_destroy(watch.source);
    return status;
}
