/// Runtimes whose tasks each start with a header, which points at a table of functions. The one
/// that polls the task is generic, so its DWARF says what the rest of the task looks like.
#ifndef ENGINE_RUNTIMES_TASK_HEADERS_H
#define ENGINE_RUNTIMES_TASK_HEADERS_H

#include "dialects/rustc/rustc.h"

enum header_state {
    HEADER_DEAD,
    HEADER_FORSAKEN, ///< waiting, with no more references than its scheduler's and its handle's
    HEADER_WAITING,
    HEADER_READY,
    HEADER_RUNNING,
    HEADER_FINISHED, ///< and kept by its handle
};

/// The tasks that have one vtable.
struct task_kind {
    const struct header_runtime *runtime;
    struct module *module;
    uint64_t vtable;
    uint64_t poll;
    bool is_described; ///< the rest is filled in when the first task is found
    const struct function *function;
    struct frame_type *root; ///< NULL for tasks that are not to be listed
    uint64_t vtable_offset;
    uint64_t state_offset;
    uint64_t id_offset; ///< 0 where tasks have no ids
    uint64_t read_size; ///< of the part of a task that tells whether it lives
    const void *own;    ///< the runtime's
};

/// Where the future is in a task that is not running.
struct task_layout {
    struct route future;
    uint64_t size;
    bool is_ambiguous;
};

/// What a runtime learns of its schedulers as their tasks are found.
struct scheduler_notes {
    struct program *program;
    struct word_map owners; ///< from a scheduler to what its runtime notes of it
    struct word_map listed; ///< tasks that have been seen on their lists
    uint64_t latest_ms;     ///< the last time that a timer driver is known to have seen, or 0
};

struct header_runtime {
    const char *name;
    const char *poll_function; ///< as in the source
    const char *mangled_part;  ///< of its symbols, in either mangling
    const char *poll_member;   ///< the route to it from a header
    /// The DWARF name of a call that is on the stack while a task runs. It has the poll function's
    /// generic arguments.
    const char *running_call;
    const char *running_function; ///< the same as in the source
    uint64_t busy_bits;           ///< of the state: the future is being polled, or has gone
    uint64_t ready_bits;          ///< likewise: it is to be polled
    /// Functions of a task's header, which survive any optimization by being in vtables: those that
    /// wake it, the one that ends it unpolled or NULL, and a part of all their symbols.
    const char *wake_functions[2], *end_function, *mangled_module;
    /// In the name of a poll function whose tasks are meant to hold their threads.
    const char *blocking_part;

    /// The type of a header, or NULL if the function's DWARF does not lead to it.
    const struct type *(*header_type)(const struct function *poll);
    /// Fills in `id_offset`, `read_size`, `own` and the layout, or leaves that empty for tasks of
    /// the runtime's own. Returns the name of a member that is missing, or NULL.
    const char *(*describe)(struct task_kind *kind, struct task_layout *layout);
    /// `bytes` are the task's, from its start.
    enum header_state (*read_state)(const struct task_kind *kind, const uint8_t *bytes);
    /// Whether such a task is one that a scheduler has, and no stale copy.
    bool (*is_genuine)(const struct task_kind *kind, struct scheduler_notes *notes,
                       uint64_t address, const uint8_t *bytes);
};

/// It ends with a NULL.
extern const struct header_runtime *const header_runtimes[];

/// More wakers than any task has. A freed task's state has an address in it as a rule, which is
/// more.
enum { MOST_REFERENCES = 1 << 24 };

struct found_header {
    uint64_t address;
    struct task_kind *kind;
};

typedef VECTOR(struct found_header) header_list;

/// Appends all that looks like a task's header, by address, with its kind described. Returns
/// whether the program has such a runtime and the DWARF for it. Records a failed allocation in the
/// arena.
bool task_headers_find(struct catalog *catalog, const struct ascope_capture_options *options,
                       header_list *headers);

/// Does nothing for a kind that is described already.
void task_kind_describe(struct catalog *catalog, struct task_kind *kind);

/// The runtime that runs a task from a call, or NULL.
const struct header_runtime *task_headers_running_in(const struct function *function,
                                                     uint32_t scope);

#endif
