#include "trace_command.h"

#include "output_file.h"
#include "own_files.h"

#include <argp.h>
#include <awaitscope/trace.h>
#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

enum key {
    KEY_DURATION = 256,
    KEY_BUDGET,
    KEY_CPU,
    KEY_SLOW_POLLS,
    KEY_FULL,
    KEY_PROFILE,
    KEY_FORMAT
};

static const struct argp_option option_list[] = {
    {.doc = "How to trace:"},
    {"duration", KEY_DURATION, "SECONDS", .doc = "Stop after so long, and not only at Ctrl-C"},
    {"budget", KEY_BUDGET, "PERCENT",
     .doc = "Take at most this share of one processor; the default is 1"},
    {"profile", KEY_PROFILE, "FILE",
     .doc = "Add what a YAML profile knows of a library; may be repeated"},
    {.doc = "What to show:"},
    {"cpu", KEY_CPU, .doc = "CPU time, by native stacks joined to their async callers"},
    {"slow-polls", KEY_SLOW_POLLS, "MS",
     .doc = "Tasks that held a worker so long, with their stacks"},
    {"full", KEY_FULL, .doc = "Library frames, whole names, and every row"},
    {.doc = "Output:"},
    {"format", KEY_FORMAT, "NAME",
     .doc = "text (the default), json, folded, pprof, svg or perfetto"},
    {"output", 'o', "FILE", .doc = "Write to FILE"},
    {0},
};

struct trace_request {
    const struct command_host *host;
    int pid;
    const char *format;
    const char *output;
    const char **profiles;
    size_t profile_count;
    struct ascope_trace_options options;
};

static volatile sig_atomic_t is_stopped;

/// A number above 0 and up to `most`, which may be followed by its unit.
static double parse_amount(struct argp_state *state, const char *text, const char *unit,
                           double most, const char *meaning)
{
    char *end;
    double amount = strtod(text, &end);
    if (!(amount > 0 && amount <= most) || (*end && strcasecmp(end, unit) != 0))
        argp_error(state, "\"%s\" is not %s above 0 and up to %.0f", text, meaning, most);
    return amount;
}

static error_t parse_option(int key, char *text, struct argp_state *state)
{
    enum { A_YEAR = 365 * 24 * 3600, AN_HOUR_MS = 3600 * 1000 };
    struct trace_request *request = state->input;
    struct ascope_trace_options *options = &request->options;
    switch (key) {
    case KEY_DURATION:
        options->duration_ns =
            1 + (uint64_t)(1e9 * parse_amount(state, text, "s", A_YEAR, "a number of seconds"));
        break;
    case KEY_BUDGET:
        options->budget = parse_amount(state, text, "%", 100, "a percentage") / 100;
        break;
    case KEY_SLOW_POLLS:
        options->slow_poll_ns = 1 + (uint64_t)(1e6 * parse_amount(state, text, "ms", AN_HOUR_MS,
                                                                  "a number of milliseconds"));
        break;
    case KEY_CPU:
        options->cpu = true;
        break;
    case KEY_FULL:
        options->full = true;
        break;
    case KEY_PROFILE:
        request->profiles[request->profile_count++] = text;
        break;
    case KEY_FORMAT:
        request->format = text;
        break;
    case 'o':
        request->output = strcmp(text, "-") ? text : NULL;
        break;
    case ARGP_KEY_ARG:
        if (state->arg_num || !*text || text[strspn(text, "0123456789")])
            argp_error(state, "give the id of one running process; a core cannot be traced");
        unsigned long pid = strtoul(text, NULL, 10);
        request->pid = pid > INT_MAX ? INT_MAX : (int)pid;
        break;
    case ARGP_KEY_NO_ARGS:
        argp_error(state, "give the id of a running process");
        break;
    default:
        return ARGP_ERR_UNKNOWN;
    }
    return 0;
}

const struct ascope_probe_operations *find_probes(const struct ascope_error **problem)
{
#ifdef __x86_64__
    static struct ascope_error error = {ASCOPE_NOT_FOUND, "the module probes.so is missing",
                                        "install libbpf, and all of awaitscope"};
#else
    static struct ascope_error error = {ASCOPE_UNSUPPORTED, "the eBPF probes are for x86-64 alone",
                                        "on this machine, use `awaitscope top` or `diff`"};
#endif
    char path[PATH_MAX];
    bool is_found = find_own_file("probes", "probes.so", path);
    void *module = is_found ? dlopen(path, RTLD_NOW) : NULL;
    void *operations = module ? dlsym(module, "ascope_probe_operations") : NULL;
    if (is_found && !operations)
        error.cause = dlerror();
    *problem = &error;
    return operations;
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
        fprintf(stderr, "%s: tracing process %d; Ctrl-C ends it\n", request->host->name,
                request->pid);
}

static void warn(void *context, const struct ascope_error *warning)
{
    const struct trace_request *request = context;
    request->host->complain(request->host, true, warning);
}

static struct ascope_error *trace_to(struct trace_request *request, FILE *out)
{
    struct ascope_profiles *profiles = NULL;
    struct ascope_target *target = NULL;
    struct ascope_trace *trace = NULL;
    struct ascope_error *err = ascope_profiles_create(&profiles);
    for (size_t i = 0; !err && i < request->profile_count; i++)
        err = ascope_profiles_add_file(profiles, request->profiles[i]);
    request->options.profiles = profiles;
    if (!err && !(err = ascope_target_open_process(request->pid, &target)) &&
        !(err = ascope_trace_run(target, &request->options, &trace)))
        err = ascope_trace_write(trace, out);
    ascope_trace_destroy(trace);
    ascope_target_destroy(target);
    ascope_profiles_destroy(profiles);
    return err;
}

int run_trace(const struct command_host *host, int argc, char **argv)
{
    const char *profiles[argc];
    struct trace_request request = {host, .format = "text", .profiles = profiles,
                                    .options = {.budget = 0.01,
                                                .is_stopped = &is_stopped,
                                                .find_probes = find_probes,
                                                .started = announce,
                                                .warn = warn,
                                                .context = &request}};
    const struct argp parser = {option_list, parse_option, "PID", TRACE_SUMMARY};
    argv[0] = "awaitscope trace";
    if (argp_parse(&parser, argc, argv, 0, NULL, &request))
        return EXIT_CANNOT;
    struct ascope_error *err = ascope_trace_format_find(request.format, &request.options.format);
    if (err)
        return command_fail(host, err);
    for (size_t i = 0; i < request.profile_count; i++) {
        if (!is_same_file(request.output, profiles[i]))
            continue;
        command_refuse(host, "give the output a name of its own",
                       "-o names a file that is being read");
        return EXIT_CANNOT;
    }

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
    if (!output_file_open(&output, host, request.output, false))
        return EXIT_CANNOT;
    err = trace_to(&request, output.stream);
    bool is_written = output_file_close(&output, !err);
    return err ? command_fail(host, err) : is_written ? EXIT_SUCCESS : EXIT_CANNOT;
}
