/// A runtime of one thread, one queue and one kind of wait.
#ifndef RUNTIME_H
#define RUNTIME_H

#include <awaitscope/hooks.h>
#include <stdbool.h>

/// Returns true once the frame has finished.
typedef bool resume_function(void *frame);

struct task_list {
    struct task *first, *last;
};

struct event {
    struct task_list waiters;
    bool is_set;
};

/// The task takes over `frame`, which is from malloc().
void spawn(resume_function *resume, void *frame, const char *name, const struct ascope_place *site);

/// True if the event is set. Otherwise the running task must suspend.
bool event_poll(struct event *event);
void event_set(struct event *event);

/// Runs tasks until none is ready.
void run_ready_tasks(void);

#endif
