/// All that ties the model to awaitscope at run time.
#include "rok.h"

#include <awaitscope/hooks.h>

static void *spawn(void *frame, const struct rok_type *type, const char *name)
{
    struct ascope_task_record *task = ascope_hook_spawn(frame, type, NULL);
    ascope_hook_set_name(task, name);
    return task;
}

/// The scheduler's lock is held.
static void enqueue(void *task, int worker)
{
    static struct ascope_queue_record *queues[1 + ROK_WORKERS];
    if (!queues[1 + worker])
        queues[1 + worker] = ascope_hook_queue_create(worker < 0 ? "injector" : "worker");
    ascope_hook_enqueue(task, queues[1 + worker], ASCOPE_QUEUE_BACK);
}

static void run(void *task)
{
    ascope_hook_run(task);
}

static void park(void *task, uintptr_t key, void *joined, int64_t deadline_us)
{
    if (joined)
        ascope_hook_park(task, ASCOPE_WAIT_TASK, ascope_hook_task_id(joined));
    else if (key & 1)
        ascope_hook_park(task, key & 2 ? ASCOPE_WAIT_WRITABLE : ASCOPE_WAIT_READABLE, key / 4);
    else if (key)
        ascope_hook_park(task, ASCOPE_WAIT_KEY, key);
    else
        ascope_hook_park(task, deadline_us ? ASCOPE_WAIT_TIMER : ASCOPE_WAIT_NOTHING, deadline_us);
}

static void wake(void *task)
{
    ascope_hook_wake(task);
}

static void finish(void *task)
{
    ascope_hook_finish(task);
}

static void release(void *task)
{
    ascope_hook_release(task);
}

const struct rok_task_hooks rok_awaitscope_hooks = {spawn, enqueue, run,    park,
                                                    wake,  finish,  release};
