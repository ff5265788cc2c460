/// The commands that gdb does not have. main.c lists them.
#ifndef INSPECTOR_CLI_OWN_COMMANDS_H
#define INSPECTOR_CLI_OWN_COMMANDS_H

#include "commands.h"

struct own_command {
    const char *name;
    const char *summary;
    /// Takes the arguments from "awaitscope NAME" on, and returns the exit status.
    int (*run)(const struct command_host *host, int argc, char **argv);
};

#endif
