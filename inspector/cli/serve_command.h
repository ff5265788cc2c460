/// `awaitscope serve`.
#ifndef INSPECTOR_CLI_SERVE_COMMAND_H
#define INSPECTOR_CLI_SERVE_COMMAND_H

#include "commands.h"

#define SERVE_SUMMARY "Serve a process's metrics and profiles over HTTP, for Prometheus and pprof"

/// Takes the arguments from the command's name on, and returns the exit status.
int run_serve(const struct command_host *host, int argc, char **argv);

#endif
