/// `awaitscope save`.
#include "output_file.h"
#include "own_commands.h"
#include "report_options.h"

#include <awaitscope/saved.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define SUMMARY "Write a snapshot to a small file that every command can read"

enum key { KEY_LOCALS = 256, KEY_CONTEXT };

static const struct argp_option option_list[] = {
    {.doc = "What may hold secrets, and so is left out by default:"},
    {"locals", KEY_LOCALS, .doc = "Keep local variables, and the tasks' context values"},
    {"context", KEY_CONTEXT, .doc = "Keep the context values alone"},
    {.doc = "Output:"},
    {"output", 'o', "FILE", .doc = "Write to FILE, or with - to standard output"},
    {0},
};

struct save_request {
    struct report_request capture;
    struct ascope_save_options kept;
};

static bool is_standard_output(const char *path)
{
    return !strcmp(path, "-") || !strcmp(path, "/dev/stdout");
}

// NOLINTNEXTLINE(readability-non-const-parameter): argp sets the type
static error_t parse_option(int key, char *text, struct argp_state *state)
{
    struct save_request *request = state->input;
    switch (key) {
    case ARGP_KEY_INIT:
        state->child_inputs[0] = &request->capture.reading;
        break;
    case KEY_LOCALS:
        request->kept.locals = request->kept.context = true;
        break;
    case KEY_CONTEXT:
        request->kept.context = true;
        break;
    case 'o':
        request->capture.output = text;
        break;
    case ARGP_KEY_ARG:
        if (state->arg_num)
            argp_error(state, "give one target; the file to write goes after -o");
        request->capture.target = text;
        break;
    case ARGP_KEY_NO_ARGS:
        argp_error(state, "give a process id or the path of a core file");
        break;
    case ARGP_KEY_END:
        if (!request->capture.output)
            argp_error(state, "name the file to write, with -o FILE");
        else if (is_standard_output(request->capture.output) && isatty(STDOUT_FILENO))
            argp_error(state, "a snapshot is not text; send it to a file or a pipe");
        break;
    default:
        return ARGP_ERR_UNKNOWN;
    }
    return 0;
}

static int write_snapshot(const struct command_host *host, const struct save_request *request,
                          const struct ascope_snapshot *snapshot)
{
    const char *path = request->capture.output;
    // Past a limit on the size of files, a write is to fail, so that its draft can be removed.
    signal(SIGXFSZ, SIG_IGN);
    if (!is_standard_output(path)) {
        struct ascope_error *err = ascope_snapshot_save(snapshot, request->kept, path);
        return err ? command_fail(host, err) : EXIT_SUCCESS;
    }
    struct output_file output;
    if (!output_file_open(&output, host, NULL, true))
        return EXIT_CANNOT;
    return output_file_close(&output,
                             ascope_snapshot_write(snapshot, request->kept, output.stream));
}

static int save(const struct command_host *host, struct save_request *request)
{
    struct report_request *capture = &request->capture;
    if (!output_spares_inputs(host, capture))
        return EXIT_CANNOT;
    if (!is_standard_output(capture->output) && !output_may_replace(host, capture->output))
        return EXIT_CANNOT;
    // Causes need the target, so they are sought now. They come with the threads and the history.
    struct ascope_capture_options options = {.locals = request->kept.locals, .causes = true};
    struct ascope_snapshot *snapshot = NULL;
    struct ascope_error *err = host->capture(host, capture, &options, &snapshot);
    if (err)
        return command_fail(host, err);
    int status = write_snapshot(host, request, snapshot);
    command_warn_of(host, snapshot);
    ascope_snapshot_destroy(snapshot);
    return status;
}

static int run(const struct command_host *host, int argc, char **argv)
{
    struct save_request request = {0};
    const struct argp_child children[] = {{&reading_parser}, {0}};
    const struct argp parser = {option_list, parse_option, "TARGET -o FILE", SUMMARY, children};
    int status =
        argp_parse(&parser, argc, argv, 0, NULL, &request) ? EXIT_CANNOT : save(host, &request);
    reading_options_deinit(&request.capture.reading);
    return status;
}

const struct own_command save_command = {"save", SUMMARY, run};
