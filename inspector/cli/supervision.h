/// `why --after`: runs a command, and explains it if it does not end in time.
#ifndef INSPECTOR_CLI_SUPERVISION_H
#define INSPECTOR_CLI_SUPERVISION_H

#include "report_options.h"

/// Returns the command's own exit status if it ends in time. Otherwise that is 1 with a finding,
/// and as with timeout(1) 124 without.
int supervise_command(const struct command_host *host, struct report_request *request,
                      const struct ascope_format *format);

#endif
