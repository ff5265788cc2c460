/// The ways to learn which tasks a program has, besides the scan.
#ifndef ENGINE_SNAPSHOT_RUNTIME_H
#define ENGINE_SNAPSHOT_RUNTIME_H

#include <stdbool.h>
#include <stddef.h>

/// For each NAME some file defines `NAME_runtime`, and `struct NAME` for what that keeps between
/// its stages, which it finds at `walker->NAME`. Of two that list one frame, the earlier has it.
#define RUNTIMES(X) X(recorded) X(polled) X(profiled)

struct walker;
struct builder;

/// The stages come in this order, also in a program that has no such runtime. Each records a failed
/// allocation in the program's arena, or in the snapshot's.
struct runtime {
    size_t state_size; ///< of its struct, which is zeroed for each capture
    /// Comes before the threads are sampled. Returns whether the program has such a runtime.
    bool (*init)(struct walker *walker);
    /// Vouches for frames that the scan has found and linked. May be NULL.
    void (*claim_scanned)(struct walker *walker);
    /// Adds its tasks' frames to the walker's table. See descent.h.
    void (*walk)(struct walker *walker);
    /// Adds its tasks to the snapshot. See builder.h.
    void (*build)(struct builder *builder);
    /// Takes the locals from the tasks that have moved since their frames were read.
    void (*drop_stale_locals)(struct builder *builder);
    /// Also comes if a capture has failed, even before `init`.
    void (*deinit)(struct walker *walker);
};

#define DECLARE_RUNTIME(name) extern const struct runtime name##_runtime;
RUNTIMES(DECLARE_RUNTIME)

#endif
