#include "report_options.h"

#include "commands.h"

#include <argp.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

enum key {
    KEY_ALL = 256,
    KEY_TASK,
    KEY_LOCALS,
    KEY_FULL,
    KEY_WITH,
    KEY_WITHOUT,
    KEY_PROFILE,
    KEY_STOP,
    KEY_EXE,
    KEY_FORMAT
};

static const struct argp_option options[] = {
    {.doc = "What to show:"},
    {"all", KEY_ALL, .doc = "List every task on its own, with its id"},
    {"task", KEY_TASK, "ID", .doc = "Show only this task"},
    {"with", KEY_WITH, "TEXT",
     .doc = "Keep tasks that have TEXT in a function, file:line, awaiter or wait reason; may be "
            "repeated"},
    {"without", KEY_WITHOUT, "TEXT", .doc = "Drop tasks that have it; may be repeated"},
    {"locals", KEY_LOCALS, .doc = "Show local variables, task by task"},
    {"full", KEY_FULL, .doc = "Show library frames, whole names and paths, and all threads"},
    {.doc = "How to read:"},
    {"stop", KEY_STOP, .doc = "Pause the process to copy its memory at one instant"},
    {"exe", KEY_EXE, "PATH", .doc = "A core's program, if it has moved"},
    {"profile", KEY_PROFILE, "FILE",
     .doc = "Add what a YAML profile knows of a library; may be repeated"},
    {.doc = "Output:"},
    {"format", KEY_FORMAT, "NAME", .doc = "text (the default) or json"},
    {"output", 'o', "FILE", .doc = "Write to FILE"},
    {0},
};

static void parse_task(struct argp_state *state, const char *text)
{
    struct report_request *request = state->input;
    char *end;
    errno = 0;
    request->report.filter.task = strtoull(text, &end, 16);
    if (errno || *end || !request->report.filter.task)
        argp_error(state, "\"%s\" is not a task's id; --all lists them", text);
}

static error_t parse_option(int key, char *text, struct argp_state *state)
{
    struct report_request *request = state->input;
    struct ascope_report_options *report = &request->report;
    report->each_task |= key == KEY_ALL || key == KEY_TASK || key == KEY_LOCALS;
    switch (key) {
    case KEY_ALL:
        break;
    case KEY_TASK:
        parse_task(state, text);
        break;
    case KEY_LOCALS:
        report->locals = true;
        break;
    case KEY_FULL:
        report->full = true;
        break;
    case KEY_WITH:
        request->with[report->filter.with_count++] = text;
        break;
    case KEY_WITHOUT:
        request->without[report->filter.without_count++] = text;
        break;
    case KEY_PROFILE:
        request->profiles[request->profile_count++] = text;
        break;
    case KEY_STOP:
        request->stop = true;
        break;
    case KEY_EXE:
        request->executable = text;
        break;
    case KEY_FORMAT:
        request->format = text;
        break;
    case 'o':
        request->output = strcmp(text, "-") ? text : NULL;
        break;
    case ARGP_KEY_ARG:
        if (request->target)
            argp_error(
                state,
                "give one target, not both \"%s\" and \"%s\"; a core's program goes after --exe",
                request->target, text);
        request->target = text;
        break;
    case ARGP_KEY_NO_ARGS:
        argp_error(state, "give a process id or the path of a core file");
        break;
    default:
        return ARGP_ERR_UNKNOWN;
    }
    return 0;
}

void report_request_init(struct report_request *request, const char *summary, int argc, char **argv)
{
    // No option can be repeated more often than there are arguments.
    size_t most = argc;
    const char **lists = calloc(3 * most, sizeof *lists);
    if (!lists) {
        perror("awaitscope");
        exit(EXIT_CANNOT);
    }
    *request = (struct report_request){
        .format = "text", .profiles = lists, .with = lists + most, .without = lists + 2 * most};
    request->report.filter.with = request->with;
    request->report.filter.without = request->without;
    const struct argp parser = {options, parse_option, "PID\nCORE", summary};
    argp_parse(&parser, argc, argv, 0, NULL, request);
}

void report_request_deinit(struct report_request *request)
{
    free(request->profiles);
}
