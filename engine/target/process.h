/// Live processes as targets: what the files of this kind share.
#ifndef ENGINE_TARGET_PROCESS_H
#define ENGINE_TARGET_PROCESS_H

#include "target/target.h"

#include <time.h>

/// An extent's `source` in a running process.
enum page_owner {
    PAGES_EXCLUSIVE,
    /// process_vm_readv() pins pages, and pinning gives the target its own copy of a page that it
    /// shares since a fork. These are read through /proc/PID/mem, which is slower and does not.
    PAGES_MAYBE_SHARED,
};

struct watched_thread {
    int id;
    uint64_t run_time;
    unsigned advances;
};

struct process {
    struct ascope_target target;
    int reader; ///< the thread whose id stands for the memory: another if the main one has exited
    int directory;  ///< /proc/PID
    int memory;     ///< /proc/PID/mem
    bool is_nested; ///< in a pid namespace below ours
    clockid_t cpu_clock;
    uint64_t cpu_time; ///< at the last refresh
    VECTOR(struct watched_thread) watched;
    uint8_t *image; ///< once frozen, the memory of all extents, at their `source`
    size_t image_size;
};

typedef VECTOR(int) thread_ids;

/// Reads a small file under /proc/PID as a string. Returns its length, or -1.
__attribute__((format(printf, 4, 5))) ssize_t process_read_file(const struct process *process,
                                                                char *buffer, size_t size,
                                                                const char *format, ...);

/// The error for a process that could not be read, from errno.
struct ascope_error *process_error(const struct process *process);

/// Replaces the target's mappings and extents.
ASCOPE_MUST_CHECK struct ascope_error *process_list_memory(struct process *process);

/// Whether the kernel can pass over the untouched parts of a mapping at once.
bool pagemap_can_be_scanned(int pagemap);

/// Adds the extents of one mapping. False with errno set on failure.
bool process_list_resident(struct process *process, int pagemap, const struct mapping *mapping);

ASCOPE_MUST_CHECK struct ascope_error *process_list_threads(const struct process *process,
                                                            thread_ids *ids);

/// The CPU time that a thread has used, in nanoseconds; 0 if it is gone.
uint64_t process_run_time(const struct process *process, int id);

/// The motion operations; target.h says what each does.
struct ascope_error *process_sample_threads(struct ascope_target *target);
int process_inner_id(const struct ascope_target *target, int id);
bool process_complete_registers(struct ascope_target *target, struct thread *thread);
bool process_has_rested(struct ascope_target *target);
void process_watch_threads(struct ascope_target *target);
bool process_have_threads_advanced(struct ascope_target *target, unsigned times);
struct ascope_error *process_freeze(struct ascope_target *target);

#endif
