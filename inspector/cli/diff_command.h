/// `awaitscope diff`.
#ifndef INSPECTOR_CLI_DIFF_COMMAND_H
#define INSPECTOR_CLI_DIFF_COMMAND_H

#include "commands.h"

#define DIFF_SUMMARY "Compare two snapshots or other targets"

/// Takes the arguments from the command's name on, and returns the exit status.
int run_diff(const struct command_host *host, int argc, char **argv);

#endif
