#include "target/system_calls.h"

#include "base/bytes.h"
#include "base/cleanup.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/user.h>

/// The list ends with -1.
static bool is_among(long number, const long *list)
{
    while (*list >= 0 && *list != number)
        list++;
    return *list >= 0;
}

bool system_call_survives_stop(long number)
{
    // clang-format off
    static const long calls[] = {
#ifdef __x86_64__
        SYS_pause, SYS_poll, SYS_select,
#endif
        SYS_futex, SYS_nanosleep, SYS_clock_nanosleep, SYS_ppoll, SYS_pselect6, SYS_wait4,
        SYS_waitid, SYS_read, SYS_rt_sigsuspend, SYS_restart_syscall, -1};
    // clang-format on
    return is_among(number, calls);
}

/// These fail with EINTR after any stop, having done nothing.
// clang-format off
static const long broken_by_stop[] = {
#ifdef __x86_64__
    SYS_epoll_wait,
    // Elsewhere the first argument comes from just before the stop. Should that be of an earlier
    // call, these would act on the wrong socket or semaphore, which is worse than EINTR.
    SYS_semop, SYS_semtimedop, SYS_accept, SYS_accept4, SYS_connect, SYS_read, SYS_readv,
    SYS_recvfrom, SYS_recvmsg, SYS_recvmmsg, SYS_write, SYS_writev, SYS_sendto, SYS_sendmsg,
    SYS_sendmmsg, SYS_sendfile, SYS_splice,
#endif
    SYS_epoll_pwait, SYS_epoll_pwait2, SYS_io_uring_enter, SYS_io_getevents, SYS_rt_sigtimedwait,
    -1};
// clang-format on

#ifdef __x86_64__

struct call_in_progress system_call_before_stop(int thread_id)
{
    (void)thread_id;
    return (struct call_in_progress){-1};
}

static bool arrange_restart(struct user_regs_struct *registers, int signal,
                            const struct call_in_progress *before)
{
    // The kernel's own code for "restart the call, unless a signal handler runs".
    enum { RESTART_UNLESS_HANDLED = 514 };
    (void)signal;
    (void)before;
    if (registers->rax != (uint64_t)-EINTR || !is_among((long)registers->orig_rax, broken_by_stop))
        return false;
    registers->rax = -RESTART_UNLESS_HANDLED;
    return true;
}

#else

struct call_in_progress system_call_before_stop(int thread_id)
{
    char text[256];
    snprintf(text, sizeof text, "/proc/%d/syscall", thread_id);
    AUTO_CLOSE int file = open(text, O_RDONLY | O_CLOEXEC);
    ssize_t size = file < 0 ? 0 : read(file, text, sizeof text - 1);
    if (size <= 0 || text[0] == 'r')
        return (struct call_in_progress){-1};
    text[size] = 0;
    char *cursor;
    struct call_in_progress call = {strtol(text, &cursor, 10)};
    for (size_t i = 0; i < SYSTEM_CALL_ARGUMENTS; i++)
        call.arguments[i] = strtoull(cursor, &cursor, 16);
    call.stack_pointer = strtoull(cursor, &cursor, 16);
    call.program_counter = strtoull(cursor, &cursor, 16);
    return call;
}

/// By the time of the stop the kernel has forgotten the call, so the thread is sent back to it.
static bool arrange_restart(struct user_regs_struct *registers, int signal,
                            const struct call_in_progress *before)
{
    enum { CALL_NUMBER = 8, INSTRUCTION_SIZE = 4 };
    if (signal || registers->regs[0] != (uint64_t)-EINTR ||
        !is_among(before->number, broken_by_stop) ||
        registers->regs[CALL_NUMBER] != (uint64_t)before->number ||
        registers->sp != before->stack_pointer || registers->pc != before->program_counter ||
        memcmp(&registers->regs[1], &before->arguments[1], sizeof before->arguments - WORD_SIZE))
        return false;
    registers->regs[0] = before->arguments[0];
    registers->pc -= INSTRUCTION_SIZE;
    return true;
}

#endif

bool system_call_after_stop(int thread_id, int signal, const struct call_in_progress *before,
                            struct registers *registers)
{
    struct user_regs_struct words;
    struct iovec place = {&words, sizeof words};
    if (ptrace(PTRACE_GETREGSET, thread_id, NT_PRSTATUS, &place))
        return false;
    *registers = registers_from_kernel(HOST_ARCHITECTURE, &words);
    if (arrange_restart(&words, signal, before))
        ptrace(PTRACE_SETREGSET, thread_id, NT_PRSTATUS, &place);
    return true;
}
