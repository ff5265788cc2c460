#include "target/interrupt.h"

#include "base/bytes.h"
#include "base/clock.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/user.h>
#include <sys/wait.h>

#define STOPPING_TIME (2 * SECOND)

/// The kernel's own code for "restart the call, unless a signal handler runs".
enum { RESTART_UNLESS_HANDLED = 514 };

/// These fail with EINTR after any stop, having done nothing.
static bool is_broken_by_stop(uint64_t system_call)
{
    static const uint64_t calls[] = {
        SYS_epoll_wait,   SYS_epoll_pwait,     SYS_epoll_pwait2, SYS_io_uring_enter,
        SYS_io_getevents, SYS_rt_sigtimedwait, SYS_semop,        SYS_semtimedop,
        SYS_accept,       SYS_accept4,         SYS_connect,      SYS_read,
        SYS_readv,        SYS_recvfrom,        SYS_recvmsg,      SYS_recvmmsg,
        SYS_write,        SYS_writev,          SYS_sendto,       SYS_sendmsg,
        SYS_sendmmsg,     SYS_sendfile,        SYS_splice,
    };
    for (size_t i = 0; i < COUNT_OF(calls); i++)
        if (calls[i] == system_call)
            return true;
    return false;
}

static void take_stop(struct interrupted_thread *thread, int status)
{
    struct user_regs_struct registers;
    thread->has_exited = ptrace(PTRACE_GETREGS, thread->id, NULL, &registers) != 0;
    if (thread->has_exited)
        return;
    thread->is_stopped = true;
    thread->signal = status >> 8 == PTRACE_EVENT_STOP ? 0 : status & 0xff;
    thread->registers = registers_from_kernel(&registers);
    if (registers.rax == (uint64_t)-EINTR && is_broken_by_stop(registers.orig_rax)) {
        registers.rax = -RESTART_UNLESS_HANDLED;
        ptrace(PTRACE_SETREGS, thread->id, NULL, &registers);
    }
}

bool interruption_request(struct interruption *interruption, int thread_id)
{
    // Unlike one that SIGSTOP stopped, a seized thread goes on when its tracer dies.
    return vector_reserve(&interruption->threads, interruption->threads.count + 1) &&
           !ptrace(PTRACE_SEIZE, thread_id, NULL, NULL) &&
           !ptrace(PTRACE_INTERRUPT, thread_id, NULL, NULL) &&
           vector_push(&interruption->threads, {.id = thread_id});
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
