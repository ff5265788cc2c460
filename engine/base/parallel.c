#include "base/parallel.h"

#include <pthread.h>
#include <sched.h>
#include <stdbool.h>
#include <sys/param.h>

enum { SMALLEST_JOB = 2 << 20 };

size_t parallel_job_count(uint64_t bytes)
{
    cpu_set_t processors;
    if (sched_getaffinity(0, sizeof processors, &processors))
        return 1;
    size_t most = MIN(CPU_COUNT(&processors), MAX_JOBS);
    return MAX(1, MIN(most, bytes / SMALLEST_JOB));
}

void parallel_run(void *(*run)(void *job), void *jobs, size_t job_size, size_t count)
{
    pthread_t threads[MAX_JOBS];
    bool started[MAX_JOBS] = {0};
    for (size_t i = 1; i < count; i++)
        started[i] = !pthread_create(&threads[i], NULL, run, (char *)jobs + i * job_size);
    for (size_t i = 0; i < count; i++) {
        if (started[i])
            pthread_join(threads[i], NULL);
        else
            run((char *)jobs + i * job_size);
    }
}
