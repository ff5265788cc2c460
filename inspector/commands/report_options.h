/// The command line of the commands that write a report.
#ifndef INSPECTOR_COMMANDS_REPORT_OPTIONS_H
#define INSPECTOR_COMMANDS_REPORT_OPTIONS_H

#include "commands.h"
#include "reading_options.h"

struct report_request {
    const char *target;
    const char **later_targets; ///< further snapshots of the same process
    size_t later_count;
    double watch_seconds; ///< or 0
    struct ascope_source_options reading;
    const char *output; ///< NULL for the host's own
    const char *format;
    double patience; ///< in seconds, or 0
    char **command;  ///< to be run in place of a target, up to a NULL; or NULL
    const char **with;
    const char **without;
    struct ascope_report_options report;
};

enum parse_result { PARSE_DONE, PARSE_HELPED, PARSE_REFUSED };

/// Deinitialize the request whatever the result.
enum parse_result report_request_init(struct report_request *request, const struct command *command,
                                      const struct command_host *host, int argc, char **argv);

void report_request_deinit(struct report_request *request);

#endif
