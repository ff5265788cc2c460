/// A program to read: a live process, a core file, or what a debugger has stopped.
#ifndef AWAITSCOPE_TARGET_H
#define AWAITSCOPE_TARGET_H

#include <awaitscope/error.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct ascope_target;

/// Opens a process. Neither this nor a capture stops it, writes to it or makes it run code.
ASCOPE_MUST_CHECK struct ascope_error *ascope_target_open_process(int pid,
                                                                  struct ascope_target **target);

/// Opens a core that the kernel or `gcore` wrote. `executable` names its program where that has
/// moved, and may be NULL.
ASCOPE_MUST_CHECK struct ascope_error *
ascope_target_open_core(const char *path, const char *executable, struct ascope_target **target);

/// Where a target's files and their debug info are sought, before the usual places.
struct ascope_file_search {
    /// Up to a NULL. Each may hold a `.build-id` tree, a tree of the target's paths, or just files.
    const char *const *debug_folders;
    const char *sysroot; ///< a copy of the target's file system, or NULL
    /// Told of downloads from debuginfod, on any thread of a capture. May be NULL.
    void (*progress)(void *context, const char *stage, double fraction);
    void *progress_context;
};

/// The paths must outlive the target. Fails if one is no directory.
ASCOPE_MUST_CHECK struct ascope_error *
ascope_target_set_search(struct ascope_target *target, const struct ascope_file_search *search);

/// Opens a source file by a path that a target or a snapshot gave, which may be meant to do harm.
/// It never blocks. The file is regular, at most 16 MB, and named like source code once links are
/// followed; unless we are root, any that all users may read will do too. Returns a descriptor, or
/// -1 with errno set: to EFBIG for one too large, and to ENOEXEC for one of another kind.
int ascope_open_source_file(const char *path);

enum { ASCOPE_REGISTER_COUNT = 17 };

struct ascope_debuggee_thread {
    int id;
    uint64_t registers[ASCOPE_REGISTER_COUNT]; ///< by their DWARF numbers
};

/// The debugger's own files for one that the program has loaded. Either may be NULL.
struct ascope_debuggee_file {
    uint64_t address; ///< any in the file's mappings; 0 for the main program
    const char *path;
    const char *debug_path;
};

/// A program that a debugger keeps still. With `core` or with no `read`, the engine reads the core
/// or the local process itself.
struct ascope_debuggee {
    const char *core;
    int pid;
    const struct ascope_debuggee_thread *threads; ///< a core has its own
    size_t thread_count;
    const struct ascope_debuggee_file *files;
    size_t file_count;

    /// Called on any thread of a capture, one call at a time. What it gives is kept.
    bool (*read)(void *context, uint64_t address, void *buffer, size_t size);
    void *context;
    const char *maps; ///< with `read`, the process's /proc/PID/smaps
    const void *auxv; ///< and its auxiliary vector
    size_t auxv_size;
};

/// The target is of one stop: open another once the program has run.
ASCOPE_MUST_CHECK struct ascope_error *
ascope_target_open_debuggee(const struct ascope_debuggee *debuggee, struct ascope_target **target);

/// Makes every further read of a debuggee fail, which soon ends a capture on another thread. Its
/// result is then worthless.
void ascope_target_interrupt_debuggee(struct ascope_target *target);

/// Stops a process for as long as it takes to copy its resident memory; captures then read that
/// one instant. The process goes on even if the caller is killed meanwhile. A core is left as it
/// is.
ASCOPE_MUST_CHECK struct ascope_error *ascope_target_freeze(struct ascope_target *target);

/// Accepts NULL.
void ascope_target_destroy(struct ascope_target *target);

#endif
