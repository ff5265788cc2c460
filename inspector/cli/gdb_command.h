/// `awaitscope gdb`.
#ifndef INSPECTOR_CLI_GDB_COMMAND_H
#define INSPECTOR_CLI_GDB_COMMAND_H

#include "commands.h"

/// Becomes gdb, with the extension loaded and the arguments after the command's name. Returns the
/// exit status if it cannot.
int run_gdb(const struct command_host *host, int argc, char **argv);

#endif
