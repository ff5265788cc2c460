/// `awaitscope trace`.
#include "durations.h"
#include "format_option.h"
#include "output_file.h"
#include "own_commands.h"
#include "probes_module.h"
#include "report_options.h"

#include <argp.h>
#include <awaitscope/trace.h>
#include <stdlib.h>
#include <string.h>

#define SUMMARY "Watch a process, and report where its tasks spend their time"

enum key { KEY_DURATION = 256, KEY_BUDGET, KEY_CPU, KEY_SLOW_POLLS, KEY_FULL, KEY_FORMAT };

static const struct argp_option option_list[] = {
    {.doc = "How to trace:"},
    {"duration", KEY_DURATION, "SECONDS", .doc = "Stop after so long, and not only at Ctrl-C"},
    {"budget", KEY_BUDGET, "PERCENT",
     .doc = "Take at most this share of one processor; the default is 1"},
    {.doc = "What to show:"},
    {"cpu", KEY_CPU, .doc = "CPU time, by native stacks joined to their async callers"},
    {"slow-polls", KEY_SLOW_POLLS, "MS",
     .doc = "Tasks that held a worker so long, with their stacks"},
    {"full", KEY_FULL, .doc = "Library frames, whole names, and every row"},
    {.doc = "Output:"},
    {FORMAT_OPTION(KEY_FORMAT)},
    {"output", 'o', "FILE", .doc = "Write to FILE"},
    {0},
};

struct trace_request {
    const struct command_host *host;
    const char *pid;
    const char *format;
    const char *output;
    struct ascope_source_options reading;
    struct ascope_trace_options options;
};

static volatile sig_atomic_t is_stopped;

static uint64_t parse_time(struct argp_state *state, const char *text, double unit,
                           const char *unit_name)
{
    double seconds = duration_seconds(text, unit);
    if (seconds <= 0)
        argp_error(state, "\"%s\" is not a number of %s above 0, or a time such as 5m", text,
                   unit_name);
    return 1 + (uint64_t)(1e9 * seconds);
}

static double parse_share(struct argp_state *state, const char *text)
{
    char *end;
    double percent = strtod(text, &end);
    if (!(percent > 0 && percent <= 100) || (*end && strcmp(end, "%") != 0))
        argp_error(state, "\"%s\" is not a percentage above 0 and up to 100", text);
    return percent / 100;
}

static error_t parse_option(int key, char *text, struct argp_state *state)
{
    struct trace_request *request = state->input;
    struct ascope_trace_options *options = &request->options;
    switch (key) {
    case ARGP_KEY_INIT:
        state->child_inputs[0] = &request->reading;
        break;
    case KEY_DURATION:
        options->duration_ns = parse_time(state, text, 1, "seconds");
        break;
    case KEY_BUDGET:
        options->budget = parse_share(state, text);
        break;
    case KEY_SLOW_POLLS:
        options->slow_poll_ns = parse_time(state, text, 0.001, "milliseconds");
        break;
    case KEY_CPU:
        options->cpu = true;
        break;
    case KEY_FULL:
        options->full = true;
        break;
    case KEY_FORMAT:
        request->format = text;
        break;
    case 'o':
        request->output = strcmp(text, "-") ? text : NULL;
        break;
    case ARGP_KEY_ARG:
        if (state->arg_num || !is_process_id(text))
            argp_error(state, "give the id of one running process; a core cannot be traced");
        request->pid = text;
        break;
    case ARGP_KEY_NO_ARGS:
        argp_error(state, "give the id of a running process");
        break;
    default:
        return ARGP_ERR_UNKNOWN;
    }
    return 0;
}

static void stop(int signal)
{
    (void)signal;
    is_stopped = true;
}

static void announce(void *context)
{
    const struct trace_request *request = context;
    if (!request->options.duration_ns)
        fprintf(stderr, "%s: tracing process %s; Ctrl-C ends it\n", request->host->name,
                request->pid);
}

static void warn(void *context, const struct ascope_error *warning)
{
    const struct trace_request *request = context;
    request->host->complain(request->host, true, warning);
}

static struct ascope_error *trace_to(struct trace_request *request, FILE *out)
{
    struct ascope_source *source = NULL;
    struct ascope_trace *trace = NULL;
    struct ascope_error *err = ascope_source_open(request->pid, &request->reading, &source);
    if (err)
        return err;
    request->options.profiles = ascope_source_profiles(source);
    if (!(err = ascope_trace_run(ascope_source_target(source), &request->options, &trace)))
        err = ascope_trace_write(trace, out);
    ascope_trace_destroy(trace);
    ascope_source_destroy(source);
    return err;
}

static int carry_out(struct trace_request *request)
{
    const struct command_host *host = request->host;
    struct ascope_error *err =
        ascope_format_find_for(ASCOPE_CONTENT_TRACE, request->format, &request->options.format);
    if (err)
        return command_fail(host, err);
    if (!output_spares_inputs(
            host, &(struct report_request){.reading = request->reading, .output = request->output}))
        return EXIT_CANNOT;

    // A second Ctrl-C ends the program at once.
    const struct sigaction action = {.sa_handler = stop, .sa_flags = SA_RESETHAND | SA_RESTART};
    sigaction(SIGINT, &action, NULL);
    sigaction(SIGTERM, &action, NULL);
    // A suspended tracer could not take its probes off, whatever they came to cost.
    sigaction(SIGTSTP, &action, NULL);
    // A lost connection is not to lose the trace, nor to end one under nohup.
    if (signal(SIGHUP, SIG_IGN) != SIG_IGN)
        sigaction(SIGHUP, &action, NULL);
    // Opened first, so that no trace is made only to be lost.
    struct output_file output;
    if (!output_file_open(&output, host, request->output, false))
        return EXIT_CANNOT;
    return output_file_close(&output, trace_to(request, output.stream));
}

static char *complete_help(int key, const char *text, void *input)
{
    (void)input;
    return key == KEY_FORMAT ? format_option_help(ASCOPE_CONTENT_TRACE, text) : (char *)text;
}

static int run(const struct command_host *host, int argc, char **argv)
{
    struct trace_request request = {host, .format = DEFAULT_FORMAT,
                                    .options = {.budget = 0.01,
                                                .is_stopped = &is_stopped,
                                                .find_probes = find_probes,
                                                .started = announce,
                                                .warn = warn,
                                                .context = &request}};
    const struct argp_child children[] = {{&process_reading_parser}, {0}};
    const struct argp parser = {option_list, parse_option, "PID", SUMMARY, children, complete_help};
    int status =
        argp_parse(&parser, argc, argv, 0, NULL, &request) ? EXIT_CANNOT : carry_out(&request);
    reading_options_deinit(&request.reading);
    return status;
}

const struct own_command trace_command = {"trace", SUMMARY, run};
