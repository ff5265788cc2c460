/// Running a few jobs at once.
#ifndef ENGINE_BASE_PARALLEL_H
#define ENGINE_BASE_PARALLEL_H

#include <stddef.h>
#include <stdint.h>

/// More would take processors from the target for little gain: reading is bound by memory.
enum { MAX_JOBS = 4 };

/// For a struct of which each job writes its own, so that no two share a cache line.
#define PER_JOB __attribute__((aligned(128)))

/// Into how many jobs to divide the reading of so many bytes.
size_t parallel_job_count(uint64_t bytes);

/// Runs `run` on each of at most MAX_JOBS jobs, the first on this thread, and waits for them all.
/// With a `job_size` of 0, all get the same.
void parallel_run(void *(*run)(void *job), void *jobs, size_t job_size, size_t count);

#endif
