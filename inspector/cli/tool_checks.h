/// The checks of `doctor` on the parts that are outside the engine.
#ifndef INSPECTOR_CLI_TOOL_CHECKS_H
#define INSPECTOR_CLI_TOOL_CHECKS_H

#include <awaitscope/checkup.h>

/// Loads the eBPF program, and attaches it to nothing.
void check_tracing(const struct ascope_check_listener *listener);

/// Starts gdb with the extension.
void check_gdb(const struct ascope_check_listener *listener);

#endif
