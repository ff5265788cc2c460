/// What blocked threads wait for, by the functions that they are in and the futex that they sleep
/// on.
#include "base/text.h"
#include "code/aarch64/encoding.h"
#include "snapshot/causes.h"

#include <errno.h>
#include <linux/futex.h>
#include <pthread.h>

/// The C library's own calls lie between the system call and the function that the program called.
enum { DEEPEST_LOCK_CALL = 6, DEEPEST_REST_CALL = 5 };

static const char *const executor_rests[] = {"ascope_idle_rest", "ascope_block_on", NULL};

// None of these has a timeout.
static const char *const pthread_locks[] = {"pthread_mutex_lock", "__pthread_mutex_lock",
                                            "___pthread_mutex_lock", NULL};
static const char *const rust_locks[] = {"Mutex::lock_contended", "Mutex>::lock_contended", NULL};

/// Whether one of the thread's innermost functions ends in one of the names.
static bool is_in(const struct builder *builder, const struct ascope_thread *thread,
                  const char *const *names, uint32_t depth)
{
    for (uint32_t i = 0; i < MIN(depth, thread->frames.count); i++) {
        const struct ascope_frame *frame =
            &builder->frames.items[thread->frames.first + thread->frames.count - 1 - i];
        if (text_matches_any(text_ends_with, builder->sites.items[frame->site].function, names))
            return true;
    }
    return false;
}

static void find_wanted_lock(struct builder *builder, struct ascope_thread *thread,
                             const struct registers *registers)
{
    bool is_pthread = is_in(builder, thread, pthread_locks, DEEPEST_LOCK_CALL);
    if ((!is_pthread && !is_in(builder, thread, rust_locks, DEEPEST_LOCK_CALL)) ||
        !registers_have(registers, FIRST_ARGUMENT) || !registers_have(registers, SECOND_ARGUMENT))
        return;
    // The word that is slept on is the first of either kind of mutex, and is 0 once that is free.
    uint64_t address = registers->values[FIRST_ARGUMENT];
    unsigned operation = registers->values[SECOND_ARGUMENT] & FUTEX_CMD_MASK;
    pthread_mutex_t mutex = {0};
    if ((operation != FUTEX_WAIT && operation != FUTEX_WAIT_BITSET && operation != FUTEX_LOCK_PI) ||
        !target_read(builder->walker->target, address, &mutex,
                     is_pthread ? sizeof mutex : sizeof(int)) ||
        !mutex.__data.__lock)
        return;
    bool is_new = !word_map_get(&builder->resource_at, address);
    thread->wanted = builder_resource(builder, address, ASCOPE_WAIT_MUTEX);
    if (is_new && mutex.__data.__owner > 0)
        builder_add_hold(builder,
                         (struct ascope_hold){.thread = mutex.__data.__owner,
                                              .kind = ASCOPE_WAIT_MUTEX,
                                              .amount = 1,
                                              .site = ASCOPE_NONE,
                                              .frame = ASCOPE_NONE},
                         address);
}

/// A thread that was stopped in its sleep has one of the kernel's own codes for a call to be
/// restarted.
static bool has_broken_sleep(const struct registers *registers)
{
    enum { FIRST_RESTART = 512, LAST_RESTART = 516 };
    uint64_t error = registers_have(registers, RAX) ? -registers->values[RAX] : 0;
    return error == EINTR || (error >= FIRST_RESTART && error <= LAST_RESTART);
}

/// On aarch64 no register shows it. The thread is just past the call, or has been sent back to it.
static bool is_at_system_call(const struct program *program, const struct registers *registers)
{
    uint32_t words[2];
    return registers_have(registers, PROGRAM_COUNTER) &&
           program_read(program, registers->values[PROGRAM_COUNTER] - INSTRUCTION_BYTES, words,
                        sizeof words) &&
           (words[0] == SUPERVISOR_CALL || words[1] == SUPERVISOR_CALL);
}

bool thread_is_asleep(const struct program *program, const struct thread *thread)
{
    return thread->system_call >= 0 || (program->target->architecture == &architecture_aarch64
                                            ? is_at_system_call(program, &thread->registers)
                                            : has_broken_sleep(&thread->registers));
}

void causes_of_threads(struct builder *builder)
{
    for (size_t i = 0; i < builder->threads.count; i++) {
        struct ascope_thread *thread = &builder->threads.items[i];
        const struct thread *sampled = builder->walker->stacks.items[i].thread;
        thread->is_blocked = thread_is_asleep(&builder->walker->program, sampled);
        if (!thread->is_blocked)
            continue;
        find_wanted_lock(builder, thread, &sampled->registers);
        // Their own locks are held for moments, by a thread that is then not idle.
        thread->is_idle_worker = thread->task == ASCOPE_NONE &&
                                 is_in(builder, thread, executor_rests, DEEPEST_REST_CALL);
    }
}
