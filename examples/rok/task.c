/// Workers, their queues and the parking registry, all under one lock.
#include "rok.h"

#include <poll.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <time.h>

enum { MOST_POLLED = 64 };

struct park {
    uintptr_t key;
    const _Atomic bool *flag; ///< is looked at again under the lock, so that no wake is lost
    struct rok_task *joined;
    int64_t deadline_us;
};

struct rok_task {
    struct rok_task *next;
    void *frame;
    void *hooked;
    struct park park;
    long result;
    _Atomic bool is_done;
};

struct queue {
    struct rok_task *first, *last;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t has_work = PTHREAD_COND_INITIALIZER;
static struct queue queues[1 + ROK_WORKERS]; // the injector comes first
static struct rok_task *parked;
static int running_count, driver_bell = -1;
static const struct rok_task_hooks *hooks;
static _Thread_local int own_queue;
static _Thread_local struct park staged;

#define HOOK(name, ...) (hooks ? hooks->name(__VA_ARGS__) : (void)0)

void rok_task_hooks_install(const struct rok_task_hooks *installed)
{
    hooks = installed;
}

static void finalize_task(void *task)
{
    HOOK(release, ((struct rok_task *)task)->hooked);
}

static const struct rok_type task_type = {
    NULL, sizeof(struct rok_task), {offsetof(struct rok_task, frame)}, finalize_task};

static void enqueue(struct rok_task *task)
{
    struct queue *queue = &queues[own_queue];
    HOOK(enqueue, task->hooked, own_queue - 1);
    task->next = NULL;
    *(queue->first ? &queue->last->next : &queue->first) = task;
    queue->last = task;
    pthread_cond_signal(&has_work);
}

/// A queue that has a task: this thread's own if it can, or else NULL.
static struct queue *find_work(void)
{
    for (int i = 0; i <= ROK_WORKERS; i++)
        if (queues[(own_queue + i) % (1 + ROK_WORKERS)].first)
            return &queues[(own_queue + i) % (1 + ROK_WORKERS)];
    return NULL;
}

/// Wakes the tasks that are parked under a key, or else until a time.
static void wake(uintptr_t key, int64_t now_us)
{
    for (struct rok_task **link = &parked, *task; (task = *link);) {
        if (key ? task->park.key != key : task->park.key || task->park.deadline_us > now_us) {
            link = &task->next;
            continue;
        }
        *link = task->next;
        HOOK(wake, task->hooked);
        enqueue(task);
    }
}

struct rok_task *rok_spawn(void *frame, const char *name)
{
    struct rok_task *task = rok_alloc(&task_type);
    task->frame = frame;
    task->hooked = hooks ? hooks->spawn(frame, rok_header_of(frame)->type, name) : NULL;
    pthread_mutex_lock(&lock);
    enqueue(task);
    pthread_mutex_unlock(&lock);
    return task;
}

int64_t rok_now_us(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1000000 + time.tv_nsec / 1000;
}

bool rok_await_flag(const _Atomic bool *flag)
{
    bool is_set = *flag;
    staged = is_set ? (struct park){0} : (struct park){(uintptr_t)flag, flag};
    return is_set;
}

bool rok_await_task(struct rok_task *task, long *result)
{
    bool is_done = task->is_done;
    staged = is_done ? (struct park){0} : (struct park){(uintptr_t)task, &task->is_done, task};
    *result = is_done ? task->result : 0;
    return is_done;
}

static struct pollfd poll_of(uintptr_t key)
{
    return (struct pollfd){(int)(key / 4), key & 2 ? POLLOUT : POLLIN};
}

bool rok_await_io(int descriptor, bool is_write)
{
    uintptr_t key = descriptor * 4 + is_write * 2 + 1;
    struct pollfd own = poll_of(key);
    bool is_ready = poll(&own, 1, 0) > 0;
    staged = (struct park){is_ready ? 0 : key};
    return is_ready;
}

bool rok_await_time(int64_t deadline_us)
{
    bool is_due = rok_now_us() >= deadline_us;
    staged = (struct park){.deadline_us = is_due ? 0 : deadline_us};
    return is_due;
}

void rok_set_flag(_Atomic bool *flag)
{
    pthread_mutex_lock(&lock);
    *flag = true;
    wake((uintptr_t)flag, 0);
    pthread_mutex_unlock(&lock);
}

static void end_poll(struct rok_task *task, enum rok_step step)
{
    if (step == ROK_DONE) {
        HOOK(finish, task->hooked);
        task->frame = NULL;
        task->is_done = true;
        wake((uintptr_t)task, 0);
    } else if (step == ROK_YIELDED || (staged.flag && *staged.flag)) {
        enqueue(task);
    } else {
        task->park = staged;
        HOOK(park, task->hooked, staged.key, staged.joined ? staged.joined->hooked : NULL,
             staged.deadline_us);
        // With no waker, the runtime does not refer to the task any more.
        if (staged.key || staged.deadline_us) {
            task->next = parked;
            parked = task;
        }
    }
}

static void *work(void *queue)
{
    own_queue = (int)((struct queue *)queue - queues);
    pthread_mutex_lock(&lock);
    for (struct queue *source;;) {
        while (!(source = find_work()))
            pthread_cond_wait(&has_work, &lock);
        struct rok_task *task = source->first;
        source->first = task->next;
        running_count++;
        pthread_mutex_unlock(&lock);
        staged = (struct park){0};
        HOOK(run, task->hooked);
        enum rok_step step = rok_poll(task->frame, &task->result);
        pthread_mutex_lock(&lock);
        running_count--;
        end_poll(task, step);
        eventfd_write(driver_bell, 1);
    }
    return NULL;
}

static void collect_garbage(void)
{
    for (struct rok_task *task = parked; task; task = task->next)
        rok_gc_mark(task);
    rok_gc_sweep();
}

static void wait_for_events(void (*on_idle)(void))
{
    struct pollfd polls[MOST_POLLED] = {{driver_bell, POLLIN}};
    nfds_t count = 1;
    int64_t wait_us = INT32_MAX;
    eventfd_read(driver_bell, &(eventfd_t){0});
    for (struct rok_task *task = parked; task; task = task->next) {
        if (task->park.key & 1 && count < MOST_POLLED)
            polls[count++] = poll_of(task->park.key);
        else if (!task->park.key && task->park.deadline_us - rok_now_us() < wait_us)
            wait_us = task->park.deadline_us - rok_now_us();
    }
    bool is_idle = !running_count && !find_work();
    if (is_idle)
        collect_garbage();
    pthread_mutex_unlock(&lock);
    if (is_idle)
        on_idle();
    poll(polls, count, wait_us > 0 ? (int)(wait_us / 1000) + 1 : 0);
    pthread_mutex_lock(&lock);
    while (--count)
        if (polls[count].revents)
            wake(polls[count].fd * 4 + (polls[count].events == POLLOUT) * 2 + 1, 0);
    wake(0, rok_now_us());
}

void rok_drive(void (*on_idle)(void))
{
    driver_bell = eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC);
    for (int i = 1; i <= ROK_WORKERS; i++)
        if (driver_bell < 0 || pthread_create(&(pthread_t){0}, NULL, work, &queues[i]))
            abort();
    pthread_mutex_lock(&lock);
    for (;;)
        wait_for_events(on_idle);
}
