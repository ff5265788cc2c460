/// Memory, mappings and threads, the same for every kind of target.
#ifndef ENGINE_TARGET_TARGET_H
#define ENGINE_TARGET_TARGET_H

#include "base/arena.h"
#include "base/bytes.h"
#include "target/architecture.h"
#include "target/named_files.h"

#include <awaitscope/snapshot.h>

struct mapping {
    struct range range;
    uint64_t file_offset;
    const char *path; ///< NULL for anonymous memory
    bool writable;
    bool shared;
    bool is_guard; ///< a process may not read it
};

/// Memory that can be read without harm: resident in a process, or present in a core.
struct extent {
    struct range range;
    uint64_t source; ///< the target's own note of where the bytes are
    bool writable;
};

struct thread {
    int id;
    int inner_id;               ///< what it calls itself, if it is in another pid namespace; else 0
    struct registers registers; ///< none are known where the thread could not be caught
    bool has_exited;
    long system_call; ///< the one that it is blocked in, or -1
    /// A live thread's stack from its stack pointer up, as it was when the registers were read.
    uint8_t *stack;
    size_t stack_size;
};

/// A part of one extent, to be copied.
struct piece {
    const struct extent *extent;
    uint64_t address;
    size_t size;
    void *buffer;
    bool *failed; ///< set if the copy fails, and otherwise left alone
};

enum { MAX_PIECES = 256 };

struct target_operations {
    /// Copies at most MAX_PIECES. Several threads may call it at once.
    void (*read)(struct ascope_target *target, const struct piece *pieces, size_t count);
    /// Opens the file behind a mapping, or returns -1 with errno set.
    int (*open_file)(struct ascope_target *target, const struct mapping *mapping);
    void (*destroy)(struct ascope_target *target);
    /// Where a debugger has the debug info of the file that is mapped at an address, or NULL. It
    /// may be of another build. Only a debuggee has this operation.
    const char *(*debug_path)(const struct ascope_target *target, uint64_t address);
};

/// What only a target that runs while it is read has.
struct motion_operations {
    /// Lists mappings and extents afresh, and starts the period that `has_rested` speaks of.
    struct ascope_error *(*refresh)(struct ascope_target *target);
    /// Fills in `threads`, without a stop wherever the kernel allows.
    struct ascope_error *(*sample_threads)(struct ascope_target *target);
    /// A thread's `inner_id`, or -1 if that cannot be learnt.
    int (*inner_id)(const struct ascope_target *target, int id);
    /// Learns all registers of a blocked thread by interrupting it, if it cannot notice that.
    bool (*complete_registers)(struct ascope_target *target, struct thread *thread);
    /// Whether no thread has run since `refresh`, so that all that was read is of one instant.
    bool (*has_rested)(struct ascope_target *target);
    /// Fails if the process has exited or run another program, which spoils what was read.
    struct ascope_error *(*check_alive)(struct ascope_target *target);
    /// Notes which threads are at work now.
    void (*watch_threads)(struct ascope_target *target);
    /// Whether each of those has since been seen to go on so many times. One that was preempted
    /// halfway through an update makes a torn state look steady.
    bool (*have_threads_advanced)(struct ascope_target *target, unsigned times);
    /// Reads memory that the target is known to have touched, in an extent or not.
    bool (*read_touched)(struct ascope_target *target, uint64_t address, void *buffer, size_t size);
    struct ascope_error *(*freeze)(struct ascope_target *target);
};

/// The first member of each kind's own struct.
struct ascope_target {
    const struct target_operations *operations;
    const struct motion_operations *motion; ///< NULL for a core or a frozen process
    const struct architecture *architecture;
    struct arena arena;
    const char *label; ///< "process 42", or a core's path: for messages
    int pid;
    uid_t user; ///< who has had the say over the target, and so over the paths that it names
    gid_t group;
    bool is_live;
    uint64_t entry_point;
    uint64_t program_name_address;
    uint64_t vdso_address;
    const void *vdso_image; ///< NULL if it is to be read from the extents
    uint64_t pause_ns;
    struct ascope_crash crash;
    struct timespec written_at; ///< of a core; else 0
    bool is_truncated;
    bool has_matched_files; ///< a core that lists none, so they were found by their bytes
    struct ascope_file_search search;
    const char *executable; ///< the path that the user gave for a core's program, or NULL
    const char *root;       ///< where we reach a process's root directory; NULL if it is ours
    VECTOR(struct mapping) mappings; ///< sorted
    VECTOR(struct extent) extents;   ///< sorted
    VECTOR(struct thread) threads;
    /// Libraries that have no mapping, since the file at their path is not the one that was loaded.
    VECTOR(const char *) mismatched_files;
};

struct read_request {
    uint64_t address;
    size_t size;
    void *buffer;
    bool failed; ///< the result
};

/// Reads in as few system calls as it can. Anonymous memory that a process has never touched
/// reads as zeros, and stays untouched.
void target_read_many(struct ascope_target *target, struct read_request *requests, size_t count);

bool target_read(struct ascope_target *target, uint64_t address, void *buffer, size_t size);

/// Reads memory that the target is known to have touched, whether or not it was listed.
bool target_read_touched(struct ascope_target *target, uint64_t address, void *buffer, size_t size);

/// A stack can hold a copy of what is on the heap, and outlives its thread. It lies above a guard.
/// The mapping may be NULL.
bool target_may_be_stack(const struct ascope_target *target, const struct mapping *mapping,
                         uint64_t widest_guard);

/// Reads a thread's stack as it was when its registers were read.
bool target_read_stack(struct ascope_target *target, const struct thread *thread, uint64_t address,
                       void *buffer, size_t size);

/// A process that ends as it is read causes all kinds of failure. Takes over an error, which may be
/// NULL, and returns it or that cause.
struct ascope_error *target_blame_exit(struct ascope_target *target, struct ascope_error *error);

/// NULL if there is none at the address.
const struct mapping *target_mapping_at(const struct ascope_target *target, uint64_t address);
const struct extent *target_extent_at(const struct ascope_target *target, uint64_t address);

/// Whether a core was written with a filter that leaves out the heap and the stacks.
bool target_lacks_private_memory(const struct ascope_target *target);

/// As much of `size` bytes at an address as its extent and the one that adjoins it have.
struct range target_readable(const struct ascope_target *target, uint64_t address, uint64_t size);

/// A mapping's path without the mark that the kernel adds once the file has been deleted.
const char *path_when_mapped(const char *path, char buffer[PATH_MAX]);

/// Takes the address that a program was started at, and the vDSO's, from its auxiliary vector.
void target_parse_auxv(struct ascope_target *target, const void *auxv, size_t size);

#endif
