/// `awaitscope diff`.
#include "format_option.h"
#include "output_file.h"
#include "own_commands.h"
#include "report_options.h"

#include <awaitscope/comparison.h>
#include <stdlib.h>
#include <string.h>

#define SUMMARY "Compare two snapshots or other targets"

enum key { KEY_ALL = 256, KEY_WITH, KEY_WITHOUT, KEY_FULL, KEY_FORMAT };

enum { TARGET_COUNT = 2 };

static const struct argp_option option_list[] = {
    {.doc = "What to show:"},
    {"all", KEY_ALL, .doc = "List the ids of the tasks that have not moved"},
    {"with", KEY_WITH, "TEXT", .doc = "Keep tasks that have TEXT, as in dump; may be repeated"},
    {"without", KEY_WITHOUT, "TEXT", .doc = "Drop tasks that have it; may be repeated"},
    {"full", KEY_FULL, .doc = "Show library frames, whole names and paths"},
    {.doc = "Output:"},
    {FORMAT_OPTION(KEY_FORMAT)},
    {"output", 'o', "FILE", .doc = "Write to FILE"},
    {0},
};

struct diff_request {
    struct report_request shared;
    const char *targets[TARGET_COUNT];
};

// NOLINTNEXTLINE(readability-non-const-parameter): argp sets the type
static error_t parse_option(int key, char *text, struct argp_state *state)
{
    struct diff_request *request = state->input;
    struct report_request *shared = &request->shared;
    switch (key) {
    case ARGP_KEY_INIT:
        state->child_inputs[0] = &shared->reading;
        break;
    case KEY_ALL:
        shared->report.each_task = true;
        break;
    case KEY_WITH:
        shared->with[shared->report.filter.with_count++] = text;
        break;
    case KEY_WITHOUT:
        shared->without[shared->report.filter.without_count++] = text;
        break;
    case KEY_FULL:
        shared->report.full = true;
        break;
    case KEY_FORMAT:
        shared->format = text;
        break;
    case 'o':
        shared->output = strcmp(text, "-") ? text : NULL;
        break;
    case ARGP_KEY_ARG:
        if (state->arg_num < TARGET_COUNT)
            request->targets[state->arg_num] = text;
        break;
    case ARGP_KEY_END:
        if (state->arg_num != TARGET_COUNT)
            argp_error(state,
                       "give two targets, the earlier first: snapshots, cores or process ids");
        break;
    default:
        return ARGP_ERR_UNKNOWN;
    }
    return 0;
}

static int write_changes(const struct command_host *host, struct report_request *request,
                         const struct ascope_format *format,
                         struct ascope_snapshot *const snapshots[TARGET_COUNT])
{
    struct output_file output;
    if (!output_file_open(&output, host, request->output, false))
        return EXIT_CANNOT;
    request->report.colour = host->colour && !request->output;
    int status =
        output_file_close(&output, ascope_report_changes(snapshots[0], snapshots[1], format,
                                                         &request->report, output.stream));
    for (size_t side = 0; side < TARGET_COUNT; side++)
        command_warn_of(host, snapshots[side]);
    return status;
}

static int diff(const struct command_host *host, struct diff_request *request)
{
    struct report_request *shared = &request->shared;
    shared->later_targets = request->targets;
    shared->later_count = TARGET_COUNT;
    if (!output_spares_inputs(host, shared))
        return EXIT_CANNOT;
    const struct ascope_format *format;
    struct ascope_snapshot *snapshots[TARGET_COUNT] = {0};
    struct ascope_error *err =
        ascope_format_find_for(ASCOPE_CONTENT_CHANGES, shared->format, &format);
    for (size_t side = 0; side < TARGET_COUNT && !err; side++) {
        shared->target = request->targets[side];
        err = host->capture(host, shared, &(struct ascope_capture_options){0}, &snapshots[side]);
    }
    int status = err ? command_fail(host, err) : write_changes(host, shared, format, snapshots);
    for (size_t side = 0; side < TARGET_COUNT; side++)
        ascope_snapshot_destroy(snapshots[side]);
    return status;
}

static char *complete_help(int key, const char *text, void *input)
{
    (void)input;
    return key == KEY_FORMAT ? format_option_help(ASCOPE_CONTENT_CHANGES, text) : (char *)text;
}

static int run(const struct command_host *host, int argc, char **argv)
{
    const char *with[argc], *without[argc];
    struct diff_request request = {{.format = DEFAULT_FORMAT,
                                    .with = with,
                                    .without = without,
                                    .report.filter = {.with = with, .without = without}}};
    const struct argp_child children[] = {{&reading_parser}, {0}};
    const struct argp parser = {option_list, parse_option, "BEFORE AFTER",
                                SUMMARY,     children,     complete_help};
    int status =
        argp_parse(&parser, argc, argv, 0, NULL, &request) ? EXIT_CANNOT : diff(host, &request);
    reading_options_deinit(&request.shared.reading);
    return status;
}

const struct own_command diff_command = {"diff", SUMMARY, run};
