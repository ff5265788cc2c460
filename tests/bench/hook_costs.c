/// Prints what each hook adds to a small scheduler's step, in nanoseconds, and the table's bytes a
/// task. It is built twice: with the hooks, and with them compiled out.
#include <awaitscope/hooks.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

enum { TASKS = 256, ROUNDS = 2000, TRIES = 25, MANY_TASKS = 1000000 };

struct task {
    struct ascope_task_record *record;
    volatile int state;
};

static struct task tasks[TASKS];
static struct task *volatile ring[TASKS];
static struct ascope_queue_record *queue;
static int64_t tail;

static void run(struct task *task)
{
    ascope_hook_run(task->record);
    task->state = 1;
}

static void park(struct task *task)
{
    task->state = 2;
    ascope_hook_park(task->record, ASCOPE_WAIT_KEY, (uintptr_t)task);
}

static void wake(struct task *task)
{
    ascope_hook_wake(task->record);
    task->state = 3;
}

static void enqueue(struct task *task)
{
    ascope_hook_enqueue(task->record, queue, tail);
    ring[tail++ % TASKS] = task;
}

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec * 1e9 + (double)time.tv_nsec;
}

/// The hooks of one cycle cannot be timed apart in place, so each step goes over all tasks in turn.
#define TIME_STEP(total, ...)                                                                      \
    do {                                                                                           \
        double start = now();                                                                      \
        for (struct task *task = tasks; task < tasks + TASKS; task++) {                            \
            __VA_ARGS__;                                                                           \
        }                                                                                          \
        (total) += now() - start;                                                                  \
    } while (0)

static long resident_bytes(void)
{
    char text[128] = "";
    FILE *file = fopen("/proc/self/statm", "r");
    if (!file || !fgets(text, sizeof text, file))
        abort();
    fclose(file);
    char *resident;
    strtol(text, &resident, 10);
    return strtol(resident, NULL, 10) * sysconf(_SC_PAGESIZE);
}

int main(void)
{
    queue = ascope_hook_queue_create("ready");
    for (struct task *task = tasks; task < tasks + TASKS; task++)
        task->record = ascope_hook_spawn(task, NULL, ASCOPE_HERE);

    static const char *const names[] = {"run", "park", "wake"};
    double best[] = {1e18, 1e18, 1e18};
    for (int try = 0; try < TRIES; try++) {
        double totals[3] = {0};
        for (int round = 0; round < ROUNDS; round++) {
            TIME_STEP(totals[0], run(task));
            TIME_STEP(totals[1], park(task));
            TIME_STEP(totals[2], wake(task), enqueue(task));
        }
        for (int step = 0; step < 3; step++)
            best[step] = totals[step] < best[step] ? totals[step] : best[step];
    }
    for (int step = 0; step < 3; step++)
        printf("%s %.2f\n", names[step], best[step] / (ROUNDS * TASKS));

    long before = resident_bytes();
    for (int i = 0; i < MANY_TASKS; i++)
        ascope_hook_park(ascope_hook_spawn(tasks, NULL, ASCOPE_HERE), ASCOPE_WAIT_KEY, i);
    printf("bytes %.1f\n", (double)(resident_bytes() - before) / MANY_TASKS);
}
