/// For each byte of input, prints what an event costs this thread, in nanoseconds. The events come
/// in bursts, between which a tracer can catch up.
#include <awaitscope/hooks.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <time.h>
#include <unistd.h>

enum { BURSTS = 101, EVENTS = 1000 };

static long now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1000000000 + time.tv_nsec;
}

static int compare(const void *left, const void *right)
{
    long a = *(const long *)left, b = *(const long *)right;
    return (a > b) - (a < b);
}

int main(void)
{
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    static long frame[4], times[BURSTS];
    struct ascope_task_record *task = ascope_hook_spawn(frame, NULL, NULL);
    for (char byte; puts("READY"), fflush(stdout), read(STDIN_FILENO, &byte, 1) == 1;) {
        for (int burst = 0; burst < BURSTS; burst++) {
            long start = now();
            for (int i = 0; i < EVENTS / 2; i++) {
                ascope_hook_run(task);
                ascope_hook_park(task, ASCOPE_WAIT_READABLE, 3);
            }
            times[burst] = now() - start;
            usleep(10000);
        }
        qsort(times, BURSTS, sizeof *times, compare);
        long median = times[BURSTS / 2];
        printf("ns %.2f\n", (double)median / EVENTS);
    }
}
