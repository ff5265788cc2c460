#include "runtime.h"

#include <stdlib.h>

struct task {
    resume_function *resume;
    void *frame;
    struct task *next;
    struct ascope_task_record *record;
};

static struct task_list ready;
static struct ascope_queue_record *ready_record;
static struct event *awaited;

static void append(struct task_list *list, struct task *task)
{
    task->next = NULL;
    *(list->first ? &list->last->next : &list->first) = task;
    list->last = task;
}

static struct task *take_first(struct task_list *list)
{
    struct task *task = list->first;
    if (task)
        list->first = task->next;
    return task;
}

static void make_ready(struct task *task)
{
    if (!ready_record)
        ready_record = ascope_hook_queue_create("ready");
    ascope_hook_enqueue(task->record, ready_record, ASCOPE_QUEUE_BACK);
    append(&ready, task);
}

void spawn(resume_function *resume, void *frame, const char *name, const struct ascope_place *site)
{
    struct task *task = malloc(sizeof *task);
    if (!task)
        abort();
    *task = (struct task){.resume = resume, .frame = frame};
    task->record = ascope_hook_spawn(frame, (void *)resume, site);
    ascope_hook_set_name(task->record, name);
    make_ready(task);
}

bool event_poll(struct event *event)
{
    awaited = event;
    return event->is_set;
}

void event_set(struct event *event)
{
    event->is_set = true;
    for (struct task *task; (task = take_first(&event->waiters));) {
        ascope_hook_wake(task->record);
        make_ready(task);
    }
}

void run_ready_tasks(void)
{
    for (struct task *task; (task = take_first(&ready));) {
        ascope_hook_run(task->record);
        if (task->resume(task->frame)) {
            ascope_hook_release(task->record);
            free(task->frame);
            free(task);
        } else {
            ascope_hook_park(task->record, ASCOPE_WAIT_EVENT, (uintptr_t)awaited);
            append(&awaited->waiters, task);
        }
    }
}
