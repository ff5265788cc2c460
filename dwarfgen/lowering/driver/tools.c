#include "driver/tools.h"

#include "base/files.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

/// A list that a signal handler can walk at any moment.
struct temporary {
    const char *path;
    struct temporary *earlier;
};

static struct temporary *volatile temporaries;
static const char *volatile unfinished_output;

void add_words(string_list *command, const char *const *words)
{
    while (*words)
        vector_push(command, *words++);
}

pid_t start_tool(string_list command, const char *log)
{
    vector_push(&command, NULL);
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    if (log)
        posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, log,
                                         O_WRONLY | O_CREAT | O_APPEND, 0600);
    pid_t tool;
    int error =
        posix_spawnp(&tool, command.items[0], &actions, NULL, (char **)command.items, environ);
    posix_spawn_file_actions_destroy(&actions);
    if (error)
        fail("cannot run %s: %s\n  choose the compiler with --cc=PROGRAM or AWAITSCOPE_CC",
             command.items[0], strerror(error));
    return tool;
}

int wait_for_tool(pid_t tool)
{
    int status;
    if (TEMP_FAILURE_RETRY(waitpid(tool, &status, 0)) < 0)
        fail("cannot wait for a compiler: %s", strerror(errno));
    if (WIFSIGNALED(status))
        fprintf(stderr, "awaitscope-cc: error: a pass ended with %s\n",
                strsignal(WTERMSIG(status)));
    return WIFEXITED(status) ? WEXITSTATUS(status) : 1;
}

void show_log(const char *log)
{
    size_t size;
    const char *text = read_file(log, &size);
    fwrite(text, 1, size, stderr);
}

static void remove_files(void)
{
    // An output may be a device, such as /dev/null.
    struct stat status;
    if (unfinished_output && lstat(unfinished_output, &status) == 0 && S_ISREG(status.st_mode))
        unlink(unfinished_output);
    for (const struct temporary *file = temporaries; file; file = file->earlier)
        (file->earlier ? unlink : rmdir)(file->path);
}

static void end_by_signal(int number)
{
    remove_files();
    raise(number);
}

static const char *create_folder(void)
{
    const char *parent = getenv("TMPDIR");
    char *folder = format("%s/awaitscope-cc.XXXXXX", parent && *parent ? parent : P_tmpdir);
    if (!mkdtemp(folder))
        fail("cannot create %s: %s\n  set TMPDIR to a folder that can be written", folder,
             strerror(errno));
    temporaries = NEW(struct temporary, folder);
    atexit(remove_files);

    const int signals[] = {SIGHUP, SIGINT, SIGPIPE, SIGTERM};
    for (size_t i = 0; i < sizeof signals / sizeof *signals; i++) {
        struct sigaction before;
        sigaction(signals[i], NULL, &before);
        if (before.sa_handler != SIG_IGN)
            sigaction(signals[i],
                      &(struct sigaction){.sa_handler = end_by_signal, .sa_flags = SA_RESETHAND},
                      NULL);
    }
    return folder;
}

const char *temporary_path(const char *name)
{
    static const char *folder;
    static unsigned count;
    folder = folder ?: create_folder();
    temporaries = NEW(struct temporary, format("%s/%u-%s", folder, count++, name), temporaries);
    return temporaries->path;
}

void set_unfinished_output(const char *path)
{
    unfinished_output = path;
}
