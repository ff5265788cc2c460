// Prints a line for each workload: its name, its cost for one round, and a checksum.
#include "measure.h"

#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

enum { ROUNDS = 500000, STEPS = 50000000, TASKS = 100000 };

long resident_bytes(void)
{
    long pages;
    FILE *file = fopen("/proc/self/statm", "r");
    if (!file || fscanf(file, "%*d %ld", &pages) != 1)
        abort();
    fclose(file);
    return pages * sysconf(_SC_PAGESIZE);
}

static double now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

#define TIME(name, rounds, workload)                                                               \
    do {                                                                                           \
        double start = now_ns();                                                                   \
        long checksum = workload;                                                                  \
        printf("%s %f %ld\n", name, (now_ns() - start) / (rounds), checksum);                      \
    } while (0)

int main(void)
{
    TIME("ready_chain", ROUNDS, chain_workload(ROUNDS, LEAF_READY));
    TIME("yielding_chain", ROUNDS, chain_workload(ROUNDS, LEAF_YIELDS));
    TIME("recursive_chain", ROUNDS, recursion_workload(ROUNDS));
    TIME("generator_step", STEPS, generator_workload(STEPS));
    printf("task_bytes %f 0\n", (double)parked_bytes(TASKS) / TASKS);
    return 0;
}
