/// `why --watch`, and `why` with several targets: the findings of the last, and what has piled up.
#ifndef INSPECTOR_CLI_LEAK_WATCH_H
#define INSPECTOR_CLI_LEAK_WATCH_H

#include "report_options.h"

/// Returns the exit status.
int watch_for_leaks(const struct command_host *host, struct report_request *request,
                    const struct ascope_format *format);

#endif
