/// The commands that capture a target and write a report of it.
#include "output_file.h"
#include "report_options.h"

#include <limits.h>
#include <stdarg.h>
#include <stdlib.h>

const struct command report_commands[] = {
    {"dump", "Print every task's backtrace, identical ones grouped", ASCOPE_VIEW_DUMP},
    {"tree", "Print who awaits and who spawned whom", ASCOPE_VIEW_TREE},
    {"why", "Print what is stuck, and the cause", ASCOPE_VIEW_WHY},
    {"list", "Print a table with a line for each task", ASCOPE_VIEW_LIST},
    {"queues", "Print the tasks that are ready, queue by queue", ASCOPE_VIEW_QUEUES},
    {"parked", "Print the tasks that wait, by what they wait for", ASCOPE_VIEW_PARKED},
    {0},
};

bool command_refuse(const struct command_host *host, const char *remedy, const char *cause_format,
                    ...)
{
    char cause[PATH_MAX + 128];
    va_list arguments;
    va_start(arguments, cause_format);
    vsnprintf(cause, sizeof cause, cause_format, arguments);
    va_end(arguments);
    host->complain(host, false, &(struct ascope_error){ASCOPE_BAD_INPUT, cause, remedy});
    return false;
}

int command_fail(const struct command_host *host, struct ascope_error *error)
{
    host->complain(host, false, error);
    ascope_error_destroy(error);
    return EXIT_CANNOT;
}

void command_warn_of(const struct command_host *host, const struct ascope_snapshot *snapshot)
{
    for (size_t i = 0; i < snapshot->warning_count; i++)
        host->complain(host, true, &snapshot->warnings[i]);
}

struct ascope_capture_options command_capture_options(const struct report_request *request)
{
    return (struct ascope_capture_options){.locals = request->report.locals,
                                           .locals_task = request->report.filter.task,
                                           .history = request->report.history,
                                           .threads = request->report.full,
                                           .causes = request->report.view == ASCOPE_VIEW_WHY};
}

struct ascope_error *command_capture(const struct command_host *host,
                                     struct report_request *request,
                                     struct ascope_snapshot **snapshot)
{
    struct ascope_capture_options options = command_capture_options(request);
    return host->capture(host, request, &options, snapshot);
}

int command_report(const struct command_host *host, struct report_request *request,
                   const struct ascope_format *format, const struct ascope_snapshot *snapshot)
{
    struct output_file output;
    if (!output_file_open(&output, host, request->output, request->report.locals))
        return EXIT_CANNOT;
    request->report.colour = host->colour && !request->output;
    int status = output_file_close(
        &output, ascope_report(snapshot, format, &request->report, output.stream));
    command_warn_of(host, snapshot);
    return status == EXIT_SUCCESS && snapshot->finding_count ? EXIT_FINDING : status;
}

int command_run(const struct command *command, const struct command_host *host, int argc,
                char **argv)
{
    __attribute__((cleanup(report_request_deinit))) struct report_request request;
    enum parse_result parsed = report_request_init(&request, command, host, argc, argv);
    if (parsed != PARSE_DONE)
        return parsed == PARSE_HELPED ? EXIT_SUCCESS : EXIT_CANNOT;
    if (!output_spares_inputs(host, &request))
        return EXIT_CANNOT;

    const struct ascope_format *format;
    struct ascope_snapshot *snapshot = NULL;
    struct ascope_error *err =
        ascope_format_find_for(ascope_view_content(command->view), request.format, &format);
    if (!err && (request.watch_seconds || request.later_count))
        return host->watch(host, &request, format);
    if (!err && request.command)
        return host->supervise(host, &request, format);
    if (err || (err = command_capture(host, &request, &snapshot)))
        return command_fail(host, err);
    int status = command_report(host, &request, format, snapshot);
    ascope_snapshot_destroy(snapshot);
    return status;
}
