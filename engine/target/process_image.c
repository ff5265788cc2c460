/// Freezing a process: one stop, in which its resident memory and its registers are copied.
#include "base/error.h"
#include "base/pages.h"
#include "base/parallel.h"
#include "base/word_map.h"
#include "target/interrupt.h"
#include "target/process.h"
#include "target/spare_memory.h"

#include <errno.h>
#include <inttypes.h>

static uint64_t resident_bytes(const struct ascope_target *target)
{
    uint64_t bytes = 0;
    VECTOR_EACH (extent, &target->extents)
        bytes += extent->range.end - extent->range.start;
    return bytes;
}

static struct ascope_error *reserve_image(struct process *process)
{
    uint64_t needed = resident_bytes(&process->target);
    if (needed <= process->image_size)
        return NULL;
    free(process->image);
    process->image = NULL;
    process->image_size = 0;

    // The room to spare is for what the process gains before it stops.
    uint64_t size = roundup(needed + needed / 16 + 1, HUGE_PAGE);
    if (size > spare_memory() / 4 * 3)
        return error_format(ASCOPE_NO_MEMORY,
                            "leave out --stop, or take a core with `gcore` and dump that",
                            "a copy of %s needs %" PRIu64 " MB, more than can be spared",
                            process->target.label, size >> 20);
    process->image = aligned_alloc(HUGE_PAGE, size);
    if (!process->image)
        return error_no_memory();
    process->image_size = size;
    prefer_huge_pages(process->image, size);
    madvise(process->image, size, MADV_POPULATE_WRITE);
    return NULL;
}

static struct ascope_error *tracing_error(const struct process *process, int thread_id)
{
    if (errno != EPERM)
        return process_error(process);
    char status[4096];
    process_read_file(process, status, sizeof status, "task/%d/status", thread_id);
    const char *line = strstr(status, "\nTracerPid:");
    long tracer = line ? strtol(line + strlen("\nTracerPid:"), NULL, 10) : 0;
    if (tracer)
        return error_format(ASCOPE_NOT_PERMITTED, "leave out --stop, or detach that debugger",
                            "cannot stop %s: process %ld traces it already", process->target.label,
                            tracer);
    return error_format(ASCOPE_NOT_PERMITTED, "leave out --stop, or grant CAP_SYS_PTRACE",
                        "cannot stop %s: ptrace is not allowed here", process->target.label);
}

static bool is_dead(const struct process *process, int thread_id)
{
    char text[512];
    process_read_file(process, text, sizeof text, "task/%d/stat", thread_id);
    const char *after_name = strrchr(text, ')');
    return !after_name || after_name[2] == 'Z' || after_name[2] == 'X';
}

static struct ascope_error *stop_every_thread(struct process *process,
                                              struct interruption *interruption)
{
    CLEANUP(word_map_deinit) struct word_map asked = {0};
    AUTO_VECTOR thread_ids ids = {0};
    // A thread can start others until it has stopped.
    for (size_t known = SIZE_MAX; known != asked.count;) {
        known = asked.count;
        struct ascope_error *err = process_list_threads(process, &ids);
        for (size_t i = 0; !err && i < ids.count; i++) {
            if (word_map_get(&asked, ids.items[i]))
                continue;
            if (!word_map_set(&asked, ids.items[i], true)) {
                err = error_no_memory();
            } else if (!interruption_request(interruption, ids.items[i])) {
                int cause = errno;
                if (!is_dead(process, ids.items[i])) {
                    errno = cause;
                    err = tracing_error(process, ids.items[i]);
                }
            }
        }
        // Even after an error: waiting is what mends the system calls that a stop breaks.
        if (!interruption_wait(interruption) && !err)
            err = error_format(ASCOPE_SYSTEM, "leave out --stop",
                               "a thread of %s will not stop: it is stuck in the kernel",
                               process->target.label);
        if (err)
            return err;
    }
    return NULL;
}

struct copy_job {
    struct process *process;
    struct range share; ///< of the image
};

static void *copy_share(void *argument)
{
    const struct copy_job *job = argument;
    struct ascope_target *target = &job->process->target;
    uint64_t offset = 0;
    VECTOR_EACH (extent, &target->extents) {
        uint64_t end = offset + (extent->range.end - extent->range.start);
        for (uint64_t at = MAX(offset, job->share.start); at < MIN(end, job->share.end);) {
            size_t size = MIN(MIN(end, job->share.end) - at, HUGE_PAGE);
            uint8_t *copy = job->process->image + at;
            if (!target_read(target, extent->range.start + (at - offset), copy, size))
                memset(copy, 0, size);
            at += size;
        }
        offset = end;
    }
    return NULL;
}

static struct ascope_error *copy_stopped(struct process *process, struct interruption *interruption)
{
    struct ascope_target *target = &process->target;
    struct ascope_error *err = stop_every_thread(process, interruption);
    if (err || (err = process_list_memory(process)) || (err = reserve_image(process)))
        return err;

    target->threads.count = 0;
    VECTOR_EACH (thread, &interruption->threads)
        if (thread->is_stopped &&
            !vector_push(&target->threads, {.id = thread->id,
                                            .inner_id = process_inner_id(target, thread->id),
                                            .registers = thread->registers,
                                            .system_call = -1}))
            return error_no_memory();

    uint64_t bytes = resident_bytes(target);
    size_t count = parallel_job_count(bytes);
    struct copy_job jobs[MAX_JOBS];
    for (size_t i = 0; i < count; i++)
        jobs[i] = (struct copy_job){process, {bytes * i / count, bytes * (i + 1) / count}};
    parallel_run(copy_share, jobs, sizeof *jobs, count);
    return NULL;
}

struct freezing {
    struct process *process;
    struct ascope_error *error;
};

static void freeze(struct interruption *interruption, void *context)
{
    struct freezing *freezing = context;
    freezing->error = copy_stopped(freezing->process, interruption);
}

struct ascope_error *process_freeze(struct ascope_target *target)
{
    // The image is allocated and faulted in first, which keeps that out of the pause.
    struct process *process = (struct process *)target;
    struct ascope_error *err = process_list_memory(process);
    if (err || (err = reserve_image(process)))
        return err;

    // The error stands if the tracer's thread cannot be started.
    struct freezing freezing = {.process = process, .error = error_no_memory()};
    target->pause_ns += interruption_run(freeze, &freezing);
    if ((err = target_blame_exit(target, freezing.error)) ||
        (err = target->motion->check_alive(target)))
        return err;

    uint64_t offset = 0;
    VECTOR_EACH (extent, &target->extents) {
        extent->source = offset;
        offset += extent->range.end - extent->range.start;
    }
    target->motion = NULL;
    return NULL;
}
