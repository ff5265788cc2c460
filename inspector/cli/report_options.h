/// The command line of `dump` and `tree`.
#ifndef INSPECTOR_CLI_REPORT_OPTIONS_H
#define INSPECTOR_CLI_REPORT_OPTIONS_H

#include <awaitscope/report.h>

struct report_request {
    const char *target;
    const char *executable;
    const char *output; ///< NULL for standard output
    const char *format;
    bool stop;
    const char **profiles;
    size_t profile_count;
    const char **with;
    const char **without;
    struct ascope_report_options report;
};

/// Exits with a message if the arguments are wrong.
void report_request_init(struct report_request *request, const char *summary, int argc,
                         char **argv);

void report_request_deinit(struct report_request *request);

#endif
