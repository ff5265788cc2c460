/// `awaitscope top`.
#ifndef INSPECTOR_TUI_TOP_COMMAND_H
#define INSPECTOR_TUI_TOP_COMMAND_H

#include "commands.h"

#define TOP_SUMMARY "Browse the tasks on the terminal, as they change"

int run_top(const struct command_host *host, int argc, char **argv);

#endif
