/// A line on the terminal for work that takes more than a second.
#ifndef INSPECTOR_CLI_PROGRESS_H
#define INSPECTOR_CLI_PROGRESS_H

#include <pthread.h>
#include <semaphore.h>
#include <stdbool.h>

struct progress {
    bool is_started;
    pthread_t painter;
    sem_t finished;
    const char *_Atomic stage;
    _Atomic int percent;
};

/// Does nothing unless standard error is a terminal.
void progress_start(struct progress *progress, const char *stage);

/// A capture's callback; `context` is the struct progress.
void progress_update(void *context, const char *stage, double fraction);

/// Erases the line.
void progress_finish(struct progress *progress);

#endif
