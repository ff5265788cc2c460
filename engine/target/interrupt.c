#include "target/interrupt.h"

#include "base/clock.h"

#include <pthread.h>
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/wait.h>

#define STOPPING_TIME (2 * SECOND)

static void take_stop(struct interrupted_thread *thread, int status)
{
    thread->signal = status >> 8 == PTRACE_EVENT_STOP ? 0 : status & 0xff;
    thread->is_stopped =
        system_call_after_stop(thread->id, thread->signal, &thread->call, &thread->registers);
    thread->has_exited = !thread->is_stopped;
}

bool interruption_request(struct interruption *interruption, int thread_id)
{
    // Unlike one that SIGSTOP stopped, a seized thread goes on when its tracer dies.
    if (!vector_reserve(&interruption->threads, interruption->threads.count + 1) ||
        ptrace(PTRACE_SEIZE, thread_id, NULL, NULL))
        return false;
    struct call_in_progress call = system_call_before_stop(thread_id);
    return !ptrace(PTRACE_INTERRUPT, thread_id, NULL, NULL) &&
           vector_push(&interruption->threads, {.id = thread_id, .call = call});
}

bool interruption_wait(struct interruption *interruption)
{
    uint64_t deadline = clock_now() + STOPPING_TIME;
    for (;;) {
        bool all = true;
        VECTOR_EACH (thread, &interruption->threads) {
            if (thread->is_stopped || thread->has_exited)
                continue;
            // WNOWAIT leaves a pending signal with the thread, which then takes it even if we die.
            siginfo_t info = {0};
            int options = WSTOPPED | WEXITED | WNOHANG | WNOWAIT | __WALL;
            if (waitid(P_PID, thread->id, &info, options))
                thread->has_exited = true;
            else if (info.si_pid)
                take_stop(thread, info.si_status);
            else
                all = false;
        }
        if (all || clock_now() > deadline)
            return all;
        clock_sleep(10 * MICROSECOND);
    }
}

struct tracer {
    void (*work)(struct interruption *, void *context);
    void *context;
    uint64_t pause;
};

static void *trace(void *argument)
{
    struct tracer *tracer = argument;
    struct interruption interruption = {0};
    uint64_t start = clock_now();
    tracer->work(&interruption, tracer->context);
    VECTOR_EACH (thread, &interruption.threads)
        if (thread->is_stopped)
            ptrace(PTRACE_DETACH, thread->id, NULL, (void *)(uintptr_t)thread->signal);
    tracer->pause = interruption.threads.count ? clock_now() - start : 0;
    free(interruption.threads.items);
    return NULL;
}

uint64_t interruption_run(void (*work)(struct interruption *, void *context), void *context)
{
    // Ctrl-Z must not put us to sleep while the target is stopped.
    sigset_t job_control, former;
    sigemptyset(&job_control);
    sigaddset(&job_control, SIGTSTP);
    pthread_sigmask(SIG_BLOCK, &job_control, &former);

    // A thread that never stopped cannot be detached, but is let go when its tracer thread ends.
    struct tracer tracer = {.work = work, .context = context};
    pthread_t thread;
    if (!pthread_create(&thread, NULL, trace, &tracer))
        pthread_join(thread, NULL);

    pthread_sigmask(SIG_SETMASK, &former, NULL);
    return tracer.pause;
}
