/// `awaitscope trace`.
#ifndef INSPECTOR_CLI_TRACE_COMMAND_H
#define INSPECTOR_CLI_TRACE_COMMAND_H

#include "commands.h"

#define TRACE_SUMMARY "Watch a process, and report where its tasks spend their time"

/// Takes the arguments from the command's name on, and returns the exit status.
int run_trace(const struct command_host *host, int argc, char **argv);

#endif
