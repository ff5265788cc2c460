/// The program as the host of a command: it opens the target, and has the standard streams.
#ifndef INSPECTOR_CLI_TERMINAL_HOST_H
#define INSPECTOR_CLI_TERMINAL_HOST_H

#include "commands.h"

/// Call it before anything is written to standard output.
struct command_host terminal_host(void);

#endif
