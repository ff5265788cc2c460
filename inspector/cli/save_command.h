/// The command that writes a snapshot to a file.
#ifndef INSPECTOR_CLI_SAVE_COMMAND_H
#define INSPECTOR_CLI_SAVE_COMMAND_H

#include "commands.h"

#define SAVE_SUMMARY "Write a snapshot to a small file that every command can read"

/// Takes the arguments from the command's name on, and returns the exit status.
int run_save(const struct command_host *host, int argc, char **argv);

#endif
