#include "tool_checks.h"

#include "own_files.h"
#include "probes_module.h"

#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static void report(const struct ascope_check_listener *listener, const char *subject,
                   const char *result, const char *remedy)
{
    listener->take(listener->context, &(struct ascope_check){remedy ? ASCOPE_LIMITED : ASCOPE_WORKS,
                                                             subject, result, remedy});
}

void check_tracing(const struct ascope_check_listener *listener)
{
    const struct ascope_error *problem = NULL;
    const struct ascope_probe_operations *operations = find_probes(&problem);
    struct ascope_probes *probes = NULL;
    const struct ascope_probe_plan plan = {.pid = getpid()};
    if (operations)
        problem = operations->load(&plan, &probes);
    report(listener, "trace", problem ? problem->cause : "eBPF probes can be loaded",
           !problem          ? NULL
           : problem->remedy ? problem->remedy
                             : "try again");
    if (operations)
        operations->destroy(probes);
}

/// Leaves the start of all that the program prints in `output`. Returns 0, or why it did not start.
static int read_output(char *const *command, char *output, size_t size)
{
    int ends[2];
    *output = 0;
    if (pipe2(ends, O_CLOEXEC))
        return errno;
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDERR_FILENO);
    pid_t child;
    int failure = posix_spawnp(&child, *command, &actions, NULL, command, environ);
    posix_spawn_file_actions_destroy(&actions);
    close(ends[1]);
    size_t length = 0;
    for (ssize_t part; (part = read(ends[0], output + length, size - 1 - length)) > 0;)
        length += part;
    output[length] = 0;
    close(ends[0]);
    if (!failure)
        waitpid(child, NULL, 0);
    return failure;
}

static const char *last_line(char *text)
{
    size_t length = strlen(text);
    while (length && text[length - 1] == '\n')
        text[--length] = 0;
    const char *before = strrchr(text, '\n');
    return before ? before + 1 : text;
}

void check_gdb(const struct ascope_check_listener *listener)
{
    char script[PATH_MAX], output[8192], result[sizeof output + 64];
    if (!find_own_file("gdb", "awaitscope.py", script)) {
        report(listener, "gdb", "the extension awaitscope.py is missing",
               "build or install all of awaitscope");
        return;
    }
    char *greeting = "python import sys; print('with Python:', gdb.VERSION, 'has Python',"
                     " sys.version.split()[0], end='\\f')";
    char *command[] = {
        "gdb", "-nx", "-batch", "-iex", greeting, "-ix", script, "-ex", "complete async du", NULL};
    int failure = read_output(command, output, sizeof output);
    char *versions = strstr(output, "with Python: "), *rest = strchr(output, '\f');
    if (failure) {
        snprintf(result, sizeof result, "it cannot be run: %s", strerror(failure));
        report(listener, "gdb", result, "install gdb 13 or later, and put it on the PATH");
    } else if (!versions || !rest) {
        report(listener, "gdb", "it has no working Python",
               "install a gdb that has Python 3: on Debian, gdb and not gdb-minimal");
    } else {
        *rest++ = 0;
        bool is_loaded = !strcmp(last_line(rest), "async dump");
        snprintf(result, sizeof result, "%s, %s%s", versions + strlen("with Python: "),
                 is_loaded ? "and loads the extension" : "but the extension fails: ",
                 is_loaded ? "" : last_line(rest));
        report(listener, "gdb", result,
               is_loaded ? NULL : "install gdb 13 or later, whose Python has ctypes");
    }
}
