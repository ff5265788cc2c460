#include "terminal_host.h"

#include "leak_watch.h"
#include "output_file.h"
#include "progress.h"
#include "report_options.h"
#include "supervision.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static struct ascope_error *capture(const struct command_host *host, struct report_request *request,
                                    struct ascope_capture_options *options,
                                    struct ascope_snapshot **snapshot)
{
    (void)host;
    struct progress progress;
    progress_start(&progress, request->reading.stop ? "copying memory" : "opening the target");
    options->progress = progress_update;
    options->progress_context = &progress;

    struct ascope_source *source = NULL;
    struct ascope_error *err = ascope_source_open(request->target, &request->reading, &source);
    if (!err)
        err = ascope_source_capture(source, options, snapshot);
    progress_finish(&progress);
    ascope_source_destroy(source);
    return err;
}

static void print_problem(const struct command_host *host, bool is_warning,
                          const struct ascope_error *problem)
{
    fprintf(stderr, "%s: %s", host->name, is_warning ? "warning: " : "");
    ascope_write_escaped(stderr, problem->cause);
    if (problem->remedy) {
        fputs("\n  ", stderr);
        ascope_write_escaped(stderr, problem->remedy);
    }
    fputc('\n', stderr);
}

static bool wants_colour(void)
{
    const char *refusal = getenv("NO_COLOR");
    const char *terminal = getenv("TERM");
    return isatty(STDOUT_FILENO) && !(refusal && *refusal) &&
           !(terminal && !strcmp(terminal, "dumb"));
}

struct command_host terminal_host(void)
{
    static char buffer[OUTPUT_BUFFER_SIZE];
    setvbuf(stdout, buffer, _IOFBF, sizeof buffer);
    return (struct command_host){.name = "awaitscope",
                                 .takes_target = true,
                                 .out = stdout,
                                 .colour = wants_colour(),
                                 .capture = capture,
                                 .supervise = supervise_command,
                                 .watch = watch_for_leaks,
                                 .complain = print_problem};
}
