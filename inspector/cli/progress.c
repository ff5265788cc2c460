#include "progress.h"

#include "clocks.h"

#include <signal.h>
#include <stdio.h>
#include <unistd.h>

static bool finishes_within(struct progress *progress, uint64_t time)
{
    struct timespec deadline = as_timespec(now() + time);
    return !sem_clockwait(&progress->finished, CLOCK_MONOTONIC, &deadline);
}

static void *paint(void *argument)
{
    struct progress *progress = argument;
    if (finishes_within(progress, SECOND))
        return NULL;
    do {
        int percent = progress->percent;
        fprintf(stderr, percent ? "\r%s: %d%%\33[K" : "\r%s...\33[K", progress->stage, percent);
    } while (!finishes_within(progress, 100 * MILLISECOND));
    fputs("\r\33[K", stderr);
    return NULL;
}

void progress_start(struct progress *progress, const char *stage)
{
    *progress = (struct progress){.stage = stage};
    if (!isatty(STDERR_FILENO) || sem_init(&progress->finished, false, 0))
        return;
    // The engine holds back Ctrl-Z while the target is stopped, which this thread must not undo.
    sigset_t all, former;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &former);
    progress->is_started = !pthread_create(&progress->painter, NULL, paint, progress);
    pthread_sigmask(SIG_SETMASK, &former, NULL);
}

void progress_update(void *context, const char *stage, double fraction)
{
    struct progress *progress = context;
    progress->stage = stage;
    progress->percent = (int)(100 * fraction);
}

void progress_finish(struct progress *progress)
{
    if (!progress->is_started)
        return;
    sem_post(&progress->finished);
    pthread_join(progress->painter, NULL);
    sem_destroy(&progress->finished);
}
