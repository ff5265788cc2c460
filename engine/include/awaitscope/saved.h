/// Snapshots in files that need neither the program nor its debug info.
#ifndef AWAITSCOPE_SAVED_H
#define AWAITSCOPE_SAVED_H

#include <awaitscope/snapshot.h>
#include <stdio.h>

/// What may hold secrets is left out unless it is asked for here.
struct ascope_save_options {
    bool locals;
    bool context;
};

/// Replaces the file only once the new one is whole and on the disk. It is for its owner alone.
/// For the file to answer `why` and `--full`, capture with the option `causes`.
ASCOPE_MUST_CHECK struct ascope_error *ascope_snapshot_save(const struct ascope_snapshot *snapshot,
                                                            struct ascope_save_options options,
                                                            const char *path);

/// Writes the same bytes to a stream. The caller checks `out` for write errors.
ASCOPE_MUST_CHECK struct ascope_error *ascope_snapshot_write(const struct ascope_snapshot *snapshot,
                                                             struct ascope_save_options options,
                                                             FILE *out);

/// Whether a file that starts with these bytes is a saved snapshot, whole or not.
bool ascope_is_saved_snapshot(const void *head, size_t size);

/// Gives what a capture with `options` would have given, as far as the file has it. `name` is for
/// messages. The bytes are untrusted, and need not outlive the call. For a file, see source.h.
ASCOPE_MUST_CHECK struct ascope_error *
ascope_snapshot_read(const void *bytes, size_t size, const char *name,
                     const struct ascope_capture_options *options,
                     struct ascope_snapshot **snapshot);

#endif
