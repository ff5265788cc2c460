#include "report_options.h"

#include "durations.h"
#include "format_option.h"

#include <argp.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

enum key {
    KEY_ALL = 256,
    KEY_TASK,
    KEY_LOCALS,
    KEY_HISTORY,
    KEY_FULL,
    KEY_WITH,
    KEY_WITHOUT,
    KEY_AFTER,
    KEY_WATCH,
    KEY_FORMAT,
    KEY_HELP,
};

enum { MOST_OPTIONS = 32 };

static const struct argp_option options[] = {
    {.doc = "What to show:"},
    {"all", KEY_ALL, .doc = "List every task on its own, with its id"},
    {"task", KEY_TASK, "ID", .doc = "Show only this task"},
    {"with", KEY_WITH, "TEXT",
     .doc = "Keep tasks that have TEXT in a frame, a wait, their name or their context; may be "
            "repeated"},
    {"without", KEY_WITHOUT, "TEXT", .doc = "Drop tasks that have it; may be repeated"},
    {"locals", KEY_LOCALS, .doc = "Show local variables, task by task"},
    {"history", KEY_HISTORY, .doc = "Show each task's last events, from the flight recorder"},
    {"full", KEY_FULL, .doc = "Show library frames, whole names and paths, and all threads"},
    {"after", KEY_AFTER, "TIME",
     .doc = "Run the command that follows `--`; if it has not ended after TIME, such as 30s, "
            "explain it and end it"},
    {"watch", KEY_WATCH, "SECONDS",
     .doc = "Watch the process for so long, and report tasks that pile up"},
    {.doc = "Output:"},
    {FORMAT_OPTION(KEY_FORMAT)},
    {"output", 'o', "FILE", .doc = "Write to FILE"},
    {"help", KEY_HELP, .doc = "Show this list", .group = -1},
    {0},
};

struct parsing {
    struct report_request *request;
    const struct command_host *host;
    char name[64];   ///< the command with its host
    char remedy[96]; ///< for any wrong argument
    int accepted;    ///< how many arguments have been
    enum parse_result result;
};

static error_t refuse(struct parsing *parsing, const char *word, const char *fault,
                      const char *remedy)
{
    command_refuse(parsing->host, remedy ? remedy : parsing->remedy, "\"%s\" %s", word, fault);
    parsing->result = PARSE_REFUSED;
    return EINVAL;
}

/// A runtime numbers its tasks. Any other goes by an address.
static error_t parse_task(struct parsing *parsing, const char *text)
{
    char *end;
    errno = 0;
    uint64_t id = strtoull(text, &end, text[strspn(text, "0123456789")] ? 16 : 10);
    parsing->request->report.filter.task = id;
    return errno || *end || !id || strchr(text, '-')
               ? refuse(parsing, text, "is not a task's id", "--all lists them")
               : 0;
}

static error_t parse_time(struct parsing *parsing, const char *text, double *seconds)
{
    *seconds = duration_seconds(text, 1);
    return *seconds > 0 ? 0
                        : refuse(parsing, text, "is not a time to wait",
                                 "give one such as 500ms, 30s or 5m");
}

static bool can_supervise(const struct parsing *parsing)
{
    return parsing->request->report.view == ASCOPE_VIEW_WHY && parsing->host->supervise;
}

static error_t parse_patience(struct parsing *parsing, const char *text)
{
    return can_supervise(parsing) ? parse_time(parsing, text, &parsing->request->patience)
                                  : refuse(parsing, "--after", "has no use here",
                                           "use `awaitscope why --after 30s -- COMMAND`");
}

static bool can_watch(const struct parsing *parsing)
{
    return parsing->request->report.view == ASCOPE_VIEW_WHY && parsing->host->watch;
}

static error_t parse_target(struct parsing *parsing, const char *text)
{
    if (!parsing->host->takes_target)
        return refuse(parsing, text, "is not an option", NULL);
    if (parsing->request->target && !can_watch(parsing))
        return refuse(parsing, text, "is a second target",
                      "give one; a core's program goes after --exe");
    if (parsing->request->target)
        parsing->request->later_targets[parsing->request->later_count++] = text;
    else
        parsing->request->target = text;
    return 0;
}

/// argp would print getopt's complaint on the standard error of whatever process this is.
static void refuse_option(struct parsing *parsing, const char *word)
{
    bool lacks_value = !strcmp(word, "-o");
    const struct argp_option *lists[] = {options, reading_parser.options};
    for (size_t i = 0; i < sizeof lists / sizeof *lists; i++)
        for (const struct argp_option *option = lists[i]; option->doc; option++)
            lacks_value |=
                option->arg && !strncmp(word, "--", 2) && !strcmp(word + 2, option->name);
    refuse(parsing, word, lacks_value ? "needs a value" : "is not an option", NULL);
}

static error_t parse_option(int key, char *text, struct argp_state *state)
{
    struct parsing *parsing = state->input;
    struct report_request *request = parsing->request;
    if (key == ARGP_KEY_ERROR && parsing->result == PARSE_DONE)
        refuse_option(parsing, state->argv[parsing->accepted]);
    parsing->accepted = state->next ? state->next : 1;
    struct ascope_report_options *report = &request->report;
    report->each_task |=
        key == KEY_ALL || key == KEY_TASK || key == KEY_LOCALS || key == KEY_HISTORY;
    switch (key) {
    case KEY_ALL:
        break;
    case KEY_TASK:
        return parse_task(parsing, text);
    case KEY_LOCALS:
        report->locals = true;
        break;
    case KEY_HISTORY:
        report->history = true;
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
    case ARGP_KEY_INIT:
        state->child_inputs[0] = parsing;
        break;
    case KEY_AFTER:
        return request->target && can_supervise(parsing)
                   ? refuse(parsing, "--after", "takes a command, and no target",
                            "put the command last, after `--`")
                   : parse_patience(parsing, text);
    case KEY_WATCH:
        return can_watch(parsing) ? parse_time(parsing, text, &request->watch_seconds)
                                  : refuse(parsing, "--watch", "has no use here",
                                           "use `awaitscope why PID --watch 30`");
    case KEY_FORMAT:
        request->format = text;
        break;
    case 'o':
        request->output = strcmp(text, "-") ? text : NULL;
        break;
    case KEY_HELP:
        argp_help(state->root_argp, parsing->host->out,
                  ARGP_HELP_SHORT_USAGE | ARGP_HELP_LONG | ARGP_HELP_DOC, parsing->name);
        parsing->result = PARSE_HELPED;
        return ECANCELED;
    case ARGP_KEY_ARG:
        if (!request->patience)
            return parse_target(parsing, text);
        request->command = &state->argv[state->next - 1];
        state->next = state->argc;
        break;
    default:
        return ARGP_ERR_UNKNOWN;
    }
    return 0;
}

static error_t parse_reading_option(int key, char *text, struct argp_state *state)
{
    struct parsing *parsing = state->input;
    struct ascope_source_options *reading = &parsing->request->reading;
    error_t error = reading_options_set(reading, key, text);
    if (error)
        return error;
    const char *word = state->argv[parsing->accepted];
    parsing->accepted = state->next;
    bool finds_files =
        reading->executable || reading->sysroot || reading->debug_folders || reading->class_path;
    return finds_files && !parsing->host->takes_target
               ? refuse(parsing, word, "has no use here",
                        "use `file`, `set sysroot` or `set debug-file-directory`")
               : 0;
}

/// argp_help() gives a filter no input, so each content has its own.
static char *complete_help(int key, const char *text, void *input)
{
    (void)input;
    return key == KEY_FORMAT ? format_option_help(ASCOPE_CONTENT_TASKS, text) : (char *)text;
}

static char *complete_findings_help(int key, const char *text, void *input)
{
    (void)input;
    return key == KEY_FORMAT ? format_option_help(ASCOPE_CONTENT_FINDINGS, text) : (char *)text;
}

static bool has_use(const struct parsing *parsing, const char *name)
{
    static const char *const of_a_target[] = {"exe", "sysroot", "debug-dir", "classpath", "stop"};
    for (size_t i = 0; i < sizeof of_a_target / sizeof *of_a_target; i++)
        if (!strcmp(name, of_a_target[i]))
            return parsing->host->takes_target;
    return !strcmp(name, "after") ? can_supervise(parsing)
                                  : strcmp(name, "watch") != 0 || can_watch(parsing);
}

/// An option that has no use here is left out of the help, but is still parsed, to give a remedy.
static const struct argp_option *hide_useless(const struct parsing *parsing,
                                              const struct argp_option *list,
                                              struct argp_option copy[static MOST_OPTIONS])
{
    for (size_t i = 0; i + 1 < MOST_OPTIONS && list[i].doc; i++) {
        copy[i] = list[i];
        if (list[i].name && !has_use(parsing, list[i].name))
            copy[i].flags |= OPTION_HIDDEN;
    }
    return copy;
}

enum parse_result report_request_init(struct report_request *request, const struct command *command,
                                      const struct command_host *host, int argc, char **argv)
{
    // No option can be repeated more often than there are arguments.
    size_t most = argc;
    const char **lists = calloc(3 * most, sizeof *lists);
    *request = (struct report_request){.format = DEFAULT_FORMAT, .with = lists};
    if (!lists) {
        command_refuse(host, NULL, "%m");
        return PARSE_REFUSED;
    }
    request->report.view = command->view;
    request->report.filter.with = lists;
    request->report.filter.without = request->without = lists + most;
    request->later_targets = lists + 2 * most;

    struct parsing parsing = {request, host};
    snprintf(parsing.name, sizeof parsing.name, "%s %s", host->name, command->name);
    snprintf(parsing.remedy, sizeof parsing.remedy, "see `%s --help`", parsing.name);
    struct argp_option listed[2][MOST_OPTIONS] = {0};
    const struct argp reading = {hide_useless(&parsing, reading_parser.options, listed[0]),
                                 parse_reading_option};
    const struct argp_child children[] = {{&reading}, {0}};
    const char *targets = can_watch(&parsing) ? "TARGET [LATER_TARGET...]" : "TARGET";
    const struct argp parser = {hide_useless(&parsing, options, listed[1]),
                                parse_option,
                                host->takes_target ? targets : NULL,
                                command->summary,
                                children,
                                command->view == ASCOPE_VIEW_WHY ? complete_findings_help
                                                                 : complete_help};
    error_t error = argp_parse(&parser, argc, argv, ARGP_SILENT | ARGP_IN_ORDER, NULL, &parsing);
    if (parsing.result != PARSE_DONE ||
        (!error && (request->target || request->command || !host->takes_target)))
        return parsing.result;
    command_refuse(host, parsing.remedy, "%s",
                   error               ? strerror(error)
                   : request->patience ? "give a command to run, after `--`"
                                       : "give a process id or the path of a core file");
    return PARSE_REFUSED;
}

void report_request_deinit(struct report_request *request)
{
    free(request->with);
    reading_options_deinit(&request->reading);
}
