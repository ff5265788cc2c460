#include "supervision.h"

#include <errno.h>
#include <glob.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    EXIT_TIMED_OUT = 124,
    EXIT_CANNOT_RUN = 126,
    EXIT_NOT_FOUND = 127,
    EXIT_SIGNALLED = 128,
    MOST_PROCESSES = 4096
};

struct family {
    pid_t members[MOST_PROCESSES]; ///< each after its parent
    size_t count;
};

static void add_children(struct family *family, pid_t parent)
{
    char pattern[64];
    snprintf(pattern, sizeof pattern, "/proc/%d/task/*/children", parent);
    glob_t lists = {0};
    glob(pattern, 0, NULL, &lists);
    for (size_t i = 0; i < lists.gl_pathc; i++) {
        FILE *list = fopen(lists.gl_pathv[i], "re");
        // NOLINTNEXTLINE(cert-err34-c): the kernel wrote these numbers
        while (list && family->count < MOST_PROCESSES &&
               fscanf(list, "%d", &family->members[family->count]) == 1)
            family->count++;
        if (list)
            fclose(list);
    }
    globfree(&lists);
}

static void list_descendants(struct family *family, pid_t command)
{
    family->count = 0;
    add_children(family, getpid());
    // A kernel may have no such lists.
    if (!family->count && command)
        family->members[family->count++] = command;
    for (size_t i = 0; i < family->count; i++)
        add_children(family, family->members[i]);
}

/// Only our own children are signalled, since no other's id is safe from reuse. Each orphan becomes
/// one.
static void end_descendants(pid_t command)
{
    struct family children = {{command}, 1};
    while (children.count) {
        for (size_t i = 0; i < children.count; i++)
            if (!kill(children.members[i], SIGKILL))
                waitpid(children.members[i], NULL, 0);
            else
                return;
        children.count = 0;
        add_children(&children, getpid());
    }
}

/// A test is often run by a shell or a test runner, so the process to explain may be any below.
static int explain(const struct command_host *host, struct report_request *request,
                   const struct ascope_format *format, pid_t command)
{
    struct family family;
    list_descendants(&family, command);
    struct ascope_snapshot *best = NULL;
    struct ascope_error *last_error = NULL;
    char name[16];
    request->target = name;
    for (size_t i = 0; i < family.count && !(best && best->finding_count); i++) {
        snprintf(name, sizeof name, "%d", family.members[i]);
        struct ascope_snapshot *snapshot = NULL;
        struct ascope_error *err = command_capture(host, request, &snapshot);
        bool is_better =
            !err && (!best || snapshot->finding_count || snapshot->task_count > best->task_count);
        ascope_snapshot_destroy(is_better ? best : snapshot);
        best = is_better ? snapshot : best;
        // The innermost is the likeliest to have been meant.
        ascope_error_destroy(err ? last_error : NULL);
        last_error = err ? err : last_error;
    }
    request->target = NULL;
    int status = best         ? command_report(host, request, format, best)
                 : last_error ? command_fail(host, last_error)
                              : 0;
    ascope_error_destroy(best ? last_error : NULL);
    ascope_snapshot_destroy(best);
    return status == EXIT_FINDING ? status : EXIT_TIMED_OUT;
}

/// Returns the command's exit status, or -1 if its time is up.
static int wait_for(pid_t command, const sigset_t *signals)
{
    for (;;) {
        siginfo_t signal = {0};
        sigwaitinfo(signals, &signal);
        int status;
        for (pid_t ended; (ended = waitpid(-1, &status, WNOHANG)) > 0;)
            if (ended == command)
                return WIFEXITED(status) ? WEXITSTATUS(status) : EXIT_SIGNALLED + WTERMSIG(status);
        if (signal.si_signo == SIGALRM)
            return -1;
        // What a terminal sends has reached the command too.
        if (signal.si_signo && signal.si_signo != SIGCHLD && signal.si_code != SI_KERNEL)
            kill(command, signal.si_signo);
    }
}

int supervise_command(const struct command_host *host, struct report_request *request,
                      const struct ascope_format *format)
{
    static const int awaited[] = {SIGCHLD, SIGALRM, SIGHUP, SIGINT, SIGQUIT, SIGTERM};
    sigset_t signals, before;
    sigemptyset(&signals);
    for (size_t i = 0; i < sizeof awaited / sizeof *awaited; i++)
        sigaddset(&signals, awaited[i]);
    signal(SIGCHLD, SIG_DFL);
    sigprocmask(SIG_BLOCK, &signals, &before);
    prctl(PR_SET_CHILD_SUBREAPER, 1);

    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &before);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
    pid_t command;
    int failure =
        posix_spawnp(&command, *request->command, NULL, &attributes, request->command, environ);
    posix_spawnattr_destroy(&attributes);
    if (failure) {
        command_refuse(host, "check its path and its permissions", "cannot run %s: %s",
                       *request->command, strerror(failure));
        return failure == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN;
    }

    long microseconds = (long)(request->patience * 1e6) + 1;
    setitimer(ITIMER_REAL,
              &(struct itimerval){.it_value = {microseconds / 1000000, microseconds % 1000000}},
              NULL);
    int status = wait_for(command, &signals);
    if (status >= 0)
        return status;
    command_refuse(host, NULL, "%s has not ended after %g s, so it is explained and then killed",
                   *request->command, request->patience);
    status = explain(host, request, format, command);
    end_descendants(command);
    return status;
}
