/// The program's commands, and how they speak to the user.
#ifndef INSPECTOR_CLI_COMMANDS_H
#define INSPECTOR_CLI_COMMANDS_H

#include <awaitscope/error.h>

enum { EXIT_CANNOT = 2 };

/// Each takes the arguments from its own name on, and returns the exit status.
int run_dump(int argc, char **argv);
int run_tree(int argc, char **argv);

/// Prints a cause and its remedy on standard error. `label` is "" or "warning: ".
void print_problem(const char *label, const struct ascope_error *problem);

/// Prints an error, frees it, and returns EXIT_CANNOT.
int fail(struct ascope_error *error);

#endif
