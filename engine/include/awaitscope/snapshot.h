/// What a capture found: immutable flat arrays, linked by index, independent of the target.
#ifndef AWAITSCOPE_SNAPSHOT_H
#define AWAITSCOPE_SNAPSHOT_H

#include <awaitscope/error.h>
#include <awaitscope/profile.h>
#include <awaitscope/target.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/// In place of an index or a state number.
#define ASCOPE_NONE UINT32_MAX

enum ascope_site_kind {
    ASCOPE_SITE_AWAIT,
    ASCOPE_SITE_YIELD,
    ASCOPE_SITE_START,   ///< created, and not yet run
    ASCOPE_SITE_DONE,    ///< finished, and not yet destroyed
    ASCOPE_SITE_RUNNING, ///< a coroutine on a thread's stack
    ASCOPE_SITE_NATIVE,  ///< an ordinary function on a thread's stack
};

/// A place in the program, shared by all frames that are there. Unknown texts are NULL.
struct ascope_site {
    const char *function;
    const char *file;
    const char *awaits; ///< the awaiter's type
    const char *wait;   ///< the reason that a profile gives for waiting here
    uint32_t line;      ///< 0 where unknown
    uint32_t state;     ///< the compiler's number for the suspension point
    enum ascope_site_kind kind;
    bool library;
    bool inlined;
};

enum ascope_mark {
    /// The frame may have been freed: nothing in this allocator tells.
    ASCOPE_MARK_UNVERIFIED = 1 << 0,
    /// Frames next to this one are missing: the task moved, or a native stack ended early.
    ASCOPE_MARK_INCOMPLETE = 1 << 1,
    /// The frame's link to its caller leads back to itself.
    ASCOPE_MARK_CYCLE = 1 << 2,
    /// The frame's link to its caller points at no memory.
    ASCOPE_MARK_WILD_POINTER = 1 << 3,
};

struct ascope_frame {
    uint64_t address; ///< of a coroutine's frame, or a native frame's program counter
    uint32_t site;
    uint32_t parent; ///< the frame that awaits or called this one
    uint32_t first_local;
    uint16_t local_count;
    uint16_t marks; ///< of enum ascope_mark
};

/// A tree of frames in pre-order: the root comes first, and each frame after its parent.
struct ascope_frame_tree {
    uint32_t first;
    uint32_t count;
};

struct ascope_local {
    const char *name;
    const char *value;
};

enum ascope_task_state {
    ASCOPE_TASK_SUSPENDED,
    ASCOPE_TASK_RUNNING,
    ASCOPE_TASK_FINISHED,
};

struct ascope_task {
    uint64_t id; ///< the root frame's address
    struct ascope_frame_tree frames;
    enum ascope_task_state state;
    uint32_t thread; ///< the thread that runs it
};

struct ascope_thread {
    int id;
    struct ascope_frame_tree frames; ///< the whole native stack, where it was asked for
    uint32_t task;                   ///< the task that it runs
    uint32_t top;                    ///< its innermost frame: in that task, else in `frames`
};

struct ascope_crash {
    int signal; ///< 0 where the target did not crash
    bool has_address;
    uint64_t address;
    uint32_t thread;
};

struct ascope_snapshot {
    const char *program;
    int pid;
    bool is_live;
    uint64_t pause_ns; ///< for how long any thread was stopped
    uint64_t read_ns;
    struct ascope_crash crash;

    const struct ascope_site *sites;
    size_t site_count;
    const struct ascope_frame *frames;
    size_t frame_count;
    const struct ascope_local *locals;
    size_t local_count;
    const struct ascope_task *tasks;
    size_t task_count;
    const struct ascope_thread *threads;
    size_t thread_count;
    /// What made the result less complete, and what would help.
    const struct ascope_error *warnings;
    size_t warning_count;
};

struct ascope_capture_options {
    const struct ascope_profiles *profiles;
    bool locals;          ///< read local variables, which may hold secrets
    uint64_t locals_task; ///< if not 0, read only this task's
    bool threads;         ///< keep every thread's native stack
    /// Called now and then on the caller's thread, if set. `fraction` runs from 0 to 1 in a stage.
    void (*progress)(void *context, const char *stage, double fraction);
    void *progress_context;
};

/// Finds every task of the target.
ASCOPE_MUST_CHECK struct ascope_error *ascope_capture(struct ascope_target *target,
                                                      const struct ascope_capture_options *options,
                                                      struct ascope_snapshot **snapshot);

/// Accepts NULL.
void ascope_snapshot_destroy(struct ascope_snapshot *snapshot);

#endif
