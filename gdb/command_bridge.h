/// The program's commands, for the extension to call through ctypes.
#ifndef GDB_COMMAND_BRIDGE_H
#define GDB_COMMAND_BRIDGE_H

#include "commands.h"

#pragma GCC visibility push(default)

/// What a command wrote. A problem takes one line.
struct ascope_gdb_transcript {
    struct ascope_gdb_text {
        char *bytes;
        size_t size, capacity;
    } output, warnings, errors;
};

/// NULL for the index after the last command's.
const char *ascope_gdb_command_name(size_t index);
const char *ascope_gdb_command_summary(size_t index);

/// What gdb has selected.
struct ascope_gdb_scene {
    struct ascope_target *target; ///< may be NULL for --help
    const char *const *inputs;    ///< its files, up to a NULL
    int thread;                   ///< if this runs a task, that is the selected one
    uint64_t task;                ///< else this is; may be 0
    bool colour;
};

/// False if out of memory. Deinitialize the transcript either way.
bool ascope_gdb_run(size_t index, const struct ascope_gdb_scene *scene, int argc, char **argv,
                    struct ascope_gdb_transcript *transcript);

void ascope_gdb_transcript_deinit(struct ascope_gdb_transcript *transcript);

/// Captures for inspection.h, with the profiles at `paths`, up to a NULL. Destroy `profiles` after
/// the snapshot, even if this fails.
ASCOPE_MUST_CHECK struct ascope_error *ascope_gdb_capture(struct ascope_target *target,
                                                          const char *const *paths,
                                                          struct ascope_profiles **profiles,
                                                          struct ascope_snapshot **snapshot);

#pragma GCC visibility pop

#endif
