#include "top_command.h"

#include "cli/own_files.h"
#include "durations.h"
#include "reading_options.h"
#include "session.h"

#include <dlfcn.h>
#include <langinfo.h>
#include <locale.h>
#include <malloc.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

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
            options->interval_ns = (uint64_t)(seconds * 1e9);
        else
            argp_error(state, "--interval takes seconds, such as 0.5, up to %d", LONGEST_INTERVAL);
    } else if (key == ARGP_KEY_ARG) {
        if (state->arg_num)
            argp_error(state, "give one target");
        options->target = text;
        if (!text[strspn(text, "0123456789")])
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
    char path[PATH_MAX];
    bool is_found = find_own_file("inspector/tui", "terminal.so", path);
    void *module = is_found ? dlopen(path, RTLD_NOW) : NULL;
    const struct terminal *terminal = module ? dlsym(module, "ascope_terminal") : NULL;
    if (!terminal)
        command_refuse(host, "install libncursesw, and all of awaitscope", "%s",
                       is_found ? dlerror() : "the module terminal.so is missing");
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

int run_top(const struct command_host *host, int argc, char **argv)
{
    struct feed_options options = {.interval_ns = 1000000000};
    const struct argp_child children[] = {{&reading_parser}, {0}};
    const struct argp parser = {option_list, parse_option, "TARGET",
                                TOP_SUMMARY "\vOn the screen, ? lists the keys and q quits.",
                                children};
    argv[0] = "awaitscope top";
    int status =
        argp_parse(&parser, argc, argv, 0, NULL, &options) ? EXIT_CANNOT : browse(host, &options);
    reading_options_deinit(&options.reading);
    return status;
}
