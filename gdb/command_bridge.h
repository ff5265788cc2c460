/// The program's commands, for the extension to call through ctypes.
#ifndef GDB_COMMAND_BRIDGE_H
#define GDB_COMMAND_BRIDGE_H

#include "commands.h"

#pragma GCC visibility push(default)

/// What a command wrote. A problem takes one line.
struct ascope_gdb_transcript {
    struct ascope_gdb_text {
        char *bytes;
        size_t size;
    } output, warnings, errors;
};

/// NULL for the index after the last command's.
const char *ascope_gdb_command_name(size_t index);
const char *ascope_gdb_command_summary(size_t index);

/// `target` may be NULL for --help. `inputs` are its files, up to a NULL. False if out of memory.
/// Deinitialize the transcript either way.
bool ascope_gdb_run(size_t index, struct ascope_target *target, const char *const *inputs,
                    bool colour, int argc, char **argv, struct ascope_gdb_transcript *transcript);

void ascope_gdb_transcript_deinit(struct ascope_gdb_transcript *transcript);

#pragma GCC visibility pop

#endif
