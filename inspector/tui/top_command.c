/// `awaitscope top`.
#include "cli/clocks.h"
#include "cli/own_commands.h"
#include "cli/own_files.h"
#include "durations.h"
#include "reading_options.h"
#include "session.h"

#include <langinfo.h>
#include <locale.h>
#include <malloc.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#define SUMMARY "Browse the tasks on the terminal, as they change"

enum { LONGEST_INTERVAL = 86400, LARGE_BLOCK = 512 << 10 };

static const struct argp_option option_list[] = {
    {"interval", 'n', "SECONDS",
     .doc = "Refresh this often (default 1), or less often where that would take more than 1% of "
            "the time"},
    {0},
};

static error_t parse_option(int key, char *text, struct argp_state *state)
{
    struct feed_options *options = state->input;
    if (key == ARGP_KEY_INIT) {
        state->child_inputs[0] = &options->reading;
    } else if (key == 'n') {
        double seconds = duration_seconds(text, 1);
        if (seconds >= 0 && seconds <= LONGEST_INTERVAL)
            options->interval_ns = (uint64_t)(seconds * SECOND);
        else
            argp_error(state, "--interval takes seconds, such as 0.5, up to %d", LONGEST_INTERVAL);
    } else if (key == ARGP_KEY_ARG) {
        if (state->arg_num)
            argp_error(state, "give one target");
        options->target = text;
        if (is_process_id(text))
            options->pid = (int)MIN(strtoul(text, NULL, 10), (unsigned long)INT_MAX);
    } else if (key == ARGP_KEY_NO_ARGS) {
        argp_error(state, "give a process id, or the path of a core or a saved snapshot");
    } else {
        return ARGP_ERR_UNKNOWN;
    }
    return 0;
}

static const struct terminal *load_terminal(const struct command_host *host)
{
    const char *cause;
    const struct terminal *terminal =
        load_own_module("inspector/tui", "terminal.so", "ascope_terminal", &cause);
    if (!terminal)
        command_refuse(host, "install libncursesw, and all of awaitscope", "%s", cause);
    return terminal;
}

static int browse(const struct command_host *host, const struct feed_options *options)
{
    if (!isatty(STDIN_FILENO) || !isatty(STDOUT_FILENO)) {
        command_refuse(host, "for a pipe or a file, use `awaitscope dump`", "top needs a terminal");
        return EXIT_CANNOT;
    }
    const struct terminal *terminal = load_terminal(host);
    if (!terminal)
        return EXIT_CANNOT;
    setlocale(LC_CTYPE, "");
    // Left to itself, malloc() moves a capture's large blocks into the heap, which then creeps up.
    mallopt(M_MMAP_THRESHOLD, LARGE_BLOCK);
    char root[64], program[64];
    snprintf(root, sizeof root, "/proc/%d/root", options->pid);
    snprintf(program, sizeof program, "/proc/%d/exe", options->pid);
    struct stat status;
    struct ascope_browser *browser = ascope_browser_create(&(struct ascope_browser_options){
        .is_ascii = strcmp(nl_langinfo(CODESET), "UTF-8") != 0,
        .source_root = options->pid && !options->reading.sysroot ? root : options->reading.sysroot,
        .built_by = stat(options->pid ? program : options->target, &status) ? 0 : status.st_mtime});
    if (!browser) {
        command_refuse(host, NULL, "out of memory");
        return EXIT_CANNOT;
    }
    int result = run_session(host, terminal, options, browser);
    ascope_browser_destroy(browser);
    return result;
}

static int run(const struct command_host *host, int argc, char **argv)
{
    struct feed_options options = {.interval_ns = SECOND};
    const struct argp_child children[] = {{&reading_parser}, {0}};
    const struct argp parser = {option_list, parse_option, "TARGET",
                                SUMMARY "\vOn the screen, ? lists the keys and q quits.", children};
    int status =
        argp_parse(&parser, argc, argv, 0, NULL, &options) ? EXIT_CANNOT : browse(host, &options);
    reading_options_deinit(&options.reading);
    return status;
}

const struct own_command top_command = {"top", SUMMARY, run};
