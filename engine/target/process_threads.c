/// Where a live process's threads are, and whether they move.
#include "base/clock.h"
#include "base/error.h"
#include "target/interrupt.h"
#include "target/perf_sample.h"
#include "target/process.h"

#include <dirent.h>
#include <fcntl.h>

/// How long the threads that are at work get to be caught.
#define SAMPLING_TIME (500 * MILLISECOND)

/// Each locks 68 KB of memory, of which a user may usually lock 8 MB.
enum { MOST_SAMPLERS = 64 };

struct ascope_error *process_list_threads(const struct process *process, thread_ids *ids)
{
    DIR *tasks = fdopendir(openat(process->directory, "task", O_RDONLY | O_DIRECTORY | O_CLOEXEC));
    if (!tasks)
        return process_error(process);
    bool fits = true;
    ids->count = 0;
    for (const struct dirent *entry; fits && (entry = readdir(tasks));)
        if (entry->d_name[0] != '.')
            fits = vector_push(ids, (int)strtol(entry->d_name, NULL, 10));
    closedir(tasks);
    return fits ? NULL : error_no_memory();
}

enum activity { THREAD_GONE, THREAD_BLOCKED, THREAD_AT_WORK };

/// Takes what /proc tells of a blocked thread: its system call, the arguments, sp and pc.
static enum activity read_activity(const struct process *process, struct thread *thread)
{
    char text[256];
    if (process_read_file(process, text, sizeof text, "task/%d/syscall", thread->id) <= 0)
        return THREAD_GONE;
    if (text[0] == 'r')
        return THREAD_AT_WORK;

    char *cursor;
    thread->system_call = strtol(text, &cursor, 10);
    thread->registers = (struct registers){0};
    for (size_t i = 0; thread->system_call >= 0 && i < SYSTEM_CALL_ARGUMENTS; i++)
        registers_set(&thread->registers, HOST_ARCHITECTURE->system_call_arguments[i],
                      strtoull(cursor, &cursor, 16));
    registers_set(&thread->registers, STACK_POINTER, strtoull(cursor, &cursor, 16));
    registers_set(&thread->registers, PROGRAM_COUNTER, strtoull(cursor, &cursor, 16));
    return THREAD_BLOCKED;
}

static bool is_at_work(const struct process *process, int id)
{
    return read_activity(process, &(struct thread){.id = id}) == THREAD_AT_WORK;
}

static bool has_gone(const struct process *process, struct thread *thread)
{
    thread->has_exited = read_activity(process, &(struct thread){.id = thread->id}) == THREAD_GONE;
    return thread->has_exited;
}

static void copy_stack(struct ascope_target *target, struct thread *thread)
{
    uint64_t top = thread->registers.values[STACK_POINTER];
    const struct mapping *stack = target_mapping_at(target, top);
    size_t size = stack ? MIN(stack->range.end - top, STACK_COPY_LIMIT) : 0;
    thread->stack = arena_allocate(&target->arena, size);
    thread->stack_size = thread->stack && target_read(target, top, thread->stack, size) ? size : 0;
}

static bool catch_blocked(struct process *process, struct thread *thread)
{
    struct thread before = {.id = thread->id};
    struct thread after = before;
    if (read_activity(process, &before) != THREAD_BLOCKED)
        return false;
    copy_stack(&process->target, &before);
    if (read_activity(process, &after) != THREAD_BLOCKED ||
        memcmp(before.registers.values, after.registers.values, sizeof after.registers.values) != 0)
        return false;
    *thread = before;
    return true;
}

struct lone_stop {
    struct process *process;
    struct thread *thread;
    bool caught;
};

static void stop_alone(struct interruption *interruption, void *context)
{
    struct lone_stop *stop = context;
    if (!interruption_request(interruption, stop->thread->id) || !interruption_wait(interruption))
        return;
    const struct interrupted_thread *stopped = &interruption->threads.items[0];
    if (!stopped->is_stopped)
        return;
    stop->thread->registers = stopped->registers;
    copy_stack(&stop->process->target, stop->thread);
    stop->caught = true;
}

static bool catch_by_interrupting(struct process *process, struct thread *thread)
{
    struct lone_stop stop = {.process = process, .thread = thread};
    process->target.pause_ns += interruption_run(stop_alone, &stop);
    return stop.caught;
}

bool process_complete_registers(struct ascope_target *target, struct thread *thread)
{
    struct thread now = {.id = thread->id};
    if (read_activity((struct process *)target, &now) != THREAD_BLOCKED ||
        now.registers.values[PROGRAM_COUNTER] != thread->registers.values[PROGRAM_COUNTER])
        return false;
    return system_call_survives_stop(now.system_call) &&
           catch_by_interrupting((struct process *)target, thread);
}

struct pursuit {
    struct thread *thread;
    struct perf_sampler sampler;
};

/// A thread that is at work is caught by a sample or by its next block, whichever comes first. All
/// are sampled at once, since each may have to wait for its turn on a processor.
static void catch_at_work(struct process *process, struct pursuit *pursuits, size_t count)
{
    for (uint64_t deadline = clock_now() + SAMPLING_TIME; count;) {
        clock_sleep(50 * MICROSECOND);
        bool is_late = clock_now() > deadline;
        for (size_t i = count; i--;) {
            struct thread *thread = pursuits[i].thread;
            if (perf_sampler_take(&pursuits[i].sampler, &process->target.arena, thread) ||
                catch_blocked(process, thread) || is_late || has_gone(process, thread)) {
                perf_sampler_deinit(&pursuits[i].sampler);
                pursuits[i] = pursuits[--count];
            }
        }
    }
}

struct ascope_error *process_sample_threads(struct ascope_target *target)
{
    struct process *process = (struct process *)target;
    AUTO_VECTOR thread_ids ids = {0};
    struct ascope_error *err = process_list_threads(process, &ids);
    if (err)
        return err;
    if (!vector_reserve(&target->threads, ids.count))
        return error_no_memory();

    struct pursuit pursuits[MOST_SAMPLERS];
    size_t count = 0;
    target->threads.count = ids.count;
    for (size_t i = 0; i < ids.count; i++) {
        struct thread *thread = &target->threads.items[i];
        *thread = (struct thread){.id = ids.items[i], .system_call = -1};
        if (catch_blocked(process, thread) || has_gone(process, thread))
            continue;
        pursuits[count].thread = thread;
        if (!perf_sampler_init(&pursuits[count].sampler, thread->id)) {
            perf_sampler_deinit(&pursuits[count].sampler);
            catch_by_interrupting(process, thread);
        } else if (++count == MOST_SAMPLERS) {
            catch_at_work(process, pursuits, count);
            count = 0;
        }
    }
    catch_at_work(process, pursuits, count);
    VECTOR_EACH (thread, &target->threads)
        thread->inner_id = process_inner_id(target, thread->id);
    return target->arena.failed ? error_no_memory() : NULL;
}

bool process_has_rested(struct ascope_target *target)
{
    // The clock lags for a thread that is on a processor, and is exact once it has blocked.
    const struct process *process = (struct process *)target;
    VECTOR_EACH (thread, &target->threads)
        if (is_at_work(process, thread->id))
            return false;
    return process->cpu_time && clock_read(process->cpu_clock) == process->cpu_time;
}

uint64_t process_run_time(const struct process *process, int id)
{
    char text[128];
    process_read_file(process, text, sizeof text, "task/%d/schedstat", id);
    return strtoull(text, NULL, 10);
}

void process_watch_threads(struct ascope_target *target)
{
    struct process *process = (struct process *)target;
    process->watched.count = 0;
    VECTOR_EACH (thread, &target->threads)
        if (is_at_work(process, thread->id))
            arena_check(&target->arena,
                        vector_push(&process->watched,
                                    {thread->id, process_run_time(process, thread->id), 0}));
}

bool process_have_threads_advanced(struct ascope_target *target, unsigned times)
{
    // The first advance of the count may be for time that was spent before the watch began.
    unsigned enough = times + 1;
    struct process *process = (struct process *)target;
    bool all = true;
    VECTOR_EACH (thread, &process->watched) {
        if (thread->advances >= enough)
            continue;
        uint64_t run_time = process_run_time(process, thread->id);
        thread->advances += is_at_work(process, thread->id) ? run_time != thread->run_time : enough;
        thread->run_time = run_time;
        all &= thread->advances >= enough;
    }
    return all;
}
