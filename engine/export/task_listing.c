#include "export/task_listing.h"

#include "base/bytes.h"

#include <stdio_ext.h>

enum { TASKS_A_TURN = 2048, TYPICAL_OUTPUT = 512 };

/// The first job writes to the report's stream, and the others to memory.
struct PER_JOB listing_job {
    task_writing *write;
    void *writer;
    FILE *out;
    char *text;
    size_t size;
    size_t first, end;
};

static void *take_turn(void *argument)
{
    const struct listing_job *job = argument;
    for (size_t i = job->first; i < job->end; i++)
        job->write(job->writer, job->out, i);
    return NULL;
}

static bool take_turns(struct listing_job *jobs, size_t job_count, size_t task_count)
{
    for (size_t next = 0; next < task_count;) {
        for (struct listing_job *job = jobs; job < jobs + job_count; job++) {
            job->first = next;
            job->end = next = MIN(next + TASKS_A_TURN, task_count);
        }
        parallel_run(take_turn, jobs, sizeof *jobs, job_count);
        for (struct listing_job *job = jobs + 1; job < jobs + job_count; job++) {
            if (fflush(job->out) || ferror(job->out))
                return false;
            fwrite(job->text, 1, job->size, jobs->out);
            rewind(job->out);
        }
    }
    return true;
}

bool report_list_tasks(const struct report *report, task_writing *write, void *writers,
                       size_t writer_size)
{
    struct listing_job jobs[MAX_JOBS];
    size_t job_count = parallel_job_count(report->tasks.count * TYPICAL_OUTPUT);
    bool fits = true;
    for (size_t i = 0; i < job_count; i++) {
        struct listing_job *job = &jobs[i];
        *job = (struct listing_job){write, (char *)writers + i * writer_size};
        job->out = i ? open_memstream(&job->text, &job->size) : report->out;
        fits &= job->out != NULL;
        if (i && job->out)
            __fsetlocking(job->out, FSETLOCKING_BYCALLER);
    }
    // Once a process has had a second thread, each little write would take the stream's lock.
    flockfile(report->out);
    int locking = __fsetlocking(report->out, FSETLOCKING_BYCALLER);
    fits = fits && take_turns(jobs, job_count, report->tasks.count);
    __fsetlocking(report->out, locking);
    funlockfile(report->out);
    for (size_t i = 1; i < job_count; i++) {
        fclose_pointee(&jobs[i].out);
        free(jobs[i].text);
    }
    return fits;
}
