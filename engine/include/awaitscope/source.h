/// Anything that snapshots can be taken from, told apart by its content.
#ifndef AWAITSCOPE_SOURCE_H
#define AWAITSCOPE_SOURCE_H

#include <awaitscope/snapshot.h>

struct ascope_source;

/// Any member may be zero. Lists end with a NULL. All that they point at must outlive the source.
struct ascope_source_options {
    const char *executable;           ///< a core's program, where it has moved
    const char *sysroot;              ///< the root of the files that a core names
    const char *const *debug_folders; ///< more places for debug files
    const char *class_path;           ///< in place of the one that a heap dump names
    const char *const *profile_paths; ///< added to the built-in profiles
    bool stop;                        ///< pause a process to copy its memory, at each capture
};

/// `name` is a process id in decimal, or a file's path. `options` may be NULL.
ASCOPE_MUST_CHECK struct ascope_error *
ascope_source_open(const char *name, const struct ascope_source_options *options,
                   struct ascope_source **source);

/// Accepts NULL. Its snapshots stay valid.
void ascope_source_destroy(struct ascope_source *source);

/// Takes a snapshot, which the caller owns. Debug info is read once for all of a source's captures.
/// The options `profiles` and `keep_program` are ignored, and `options` may be NULL. Fails with
/// ASCOPE_NOT_FOUND once a process has ended. Any thread may call it, one at a time.
ASCOPE_MUST_CHECK struct ascope_error *
ascope_source_capture(struct ascope_source *source, const struct ascope_capture_options *options,
                      struct ascope_snapshot **snapshot);

/// If the process has run another program since it was opened, the next capture is of that one.
/// This goes by the id, so the caller must be following the process's end, as with a pidfd.
void ascope_source_follow_exec(struct ascope_source *source);

/// Whether it is a process, of which a later snapshot may differ.
bool ascope_source_is_live(const struct ascope_source *source);

/// What the last capture cost: the processor time that it took, and the time that it paused for.
uint64_t ascope_source_cost_ns(const struct ascope_source *source);

/// How long from now the next capture must wait for their costs to stay within `share` of the time,
/// such as 0.01.
uint64_t ascope_source_rest_ns(const struct ascope_source *source, double share);

/// The process or the core, or NULL for any other kind of file. Both belong to the source.
struct ascope_target *ascope_source_target(const struct ascope_source *source);
const struct ascope_profiles *ascope_source_profiles(const struct ascope_source *source);

/// Makes a set of the built-in profiles and of the files in a list, which may be NULL.
ASCOPE_MUST_CHECK struct ascope_error *ascope_profiles_load(const char *const *paths,
                                                            struct ascope_profiles **profiles);

#endif
