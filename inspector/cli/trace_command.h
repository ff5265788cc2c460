/// `awaitscope trace`.
#ifndef INSPECTOR_CLI_TRACE_COMMAND_H
#define INSPECTOR_CLI_TRACE_COMMAND_H

#include "commands.h"

#include <awaitscope/probes.h>

#define TRACE_SUMMARY "Watch a process, and report where its tasks spend their time"

/// Takes the arguments from the command's name on, and returns the exit status.
int run_trace(const struct command_host *host, int argc, char **argv);

/// Loads the eBPF module. NULL if that fails, and `problem` then says why.
const struct ascope_probe_operations *find_probes(const struct ascope_error **problem);

#endif
