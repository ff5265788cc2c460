/// `awaitscope diff`.
#ifndef INSPECTOR_CLI_DIFF_COMMAND_H
#define INSPECTOR_CLI_DIFF_COMMAND_H

#include "commands.h"

#define DIFF_SUMMARY "Print the groups that grew or shrank, and the tasks that have not moved"

/// Takes the arguments from the command's name on, and returns the exit status.
int run_diff(const struct command_host *host, int argc, char **argv);

#endif
