/// What a debugger asks of a snapshot that was captured with `keep_program`. Tasks and frames go by
/// their indices in it. What is returned lives as long as the snapshot, and unknown texts are NULL.
#ifndef AWAITSCOPE_INSPECTION_H
#define AWAITSCOPE_INSPECTION_H

#include <awaitscope/snapshot.h>

size_t ascope_count_tasks(const struct ascope_snapshot *snapshot);

/// These give ASCOPE_NONE where there is none.
uint32_t ascope_find_task(const struct ascope_snapshot *snapshot, uint64_t id);
uint32_t ascope_find_recorded_task(const struct ascope_snapshot *snapshot, uint64_t record);

/// The innermost frame of a task on a thread's stack that is further out than `inner`, which may be
/// ASCOPE_NONE.
uint32_t ascope_find_running_frame(const struct ascope_snapshot *snapshot, int thread,
                                   uint32_t inner);

/// The coroutine's frame that starts at an address, or has its promise there. An embedded frame may
/// share its parent's: `layout`, unless NULL, then names the struct that is meant.
uint32_t ascope_find_frame(const struct ascope_snapshot *snapshot, uint64_t address,
                           const char *layout);

struct ascope_task_view {
    uint64_t id;
    uint64_t record; ///< in the hooks' tables, or 0
    char label[24];  ///< the id, as a report has it
    const char *name;
    const char *state;
    struct ascope_frame_tree frames;
    int thread; ///< the id of the one that runs it, or 0
};

void ascope_inspect_task(const struct ascope_snapshot *snapshot, uint32_t task,
                         struct ascope_task_view *view);

struct ascope_frame_view {
    uint64_t address; ///< 0 for an ordinary function, and where it is not known
    uint64_t code;    ///< in the function, or 0
    const char *function;
    const char *file;
    const char *awaits;
    const char *state_name;
    const char *layout;   ///< the name of the frame's struct
    const char *language; ///< by gdb's name for it
    uint32_t line;
    uint32_t state;
    uint32_t size; ///< at least
    uint32_t parent;
    uint32_t task;
    enum ascope_site_kind kind;
    uint16_t marks;
    bool is_library;
    bool is_keyed; ///< it is a part of its parent, and is over once that has moved on

    // Only for a frame that is on a thread's stack.
    bool is_called; ///< by code that wants its result now, and not by a scheduler
    int thread;
    uint32_t inline_depth; ///< how many calls of its native frame are outside it
    uint64_t stack_pointer;
};

void ascope_inspect_frame(const struct ascope_snapshot *snapshot, uint32_t frame,
                          struct ascope_frame_view *view);

/// A local, and how a debugger finds its type in its own reading of DWARF. For a running coroutine
/// only the name is given, of every variable that the programmer wrote: the debugger knows the
/// rest.
struct ascope_local_view {
    const char *name;
    const char *text; ///< the value, as a report has it
    const char *type_name;
    uint64_t scope; ///< an address in the variable's block, or 0 if it is a member of the layout
    uint32_t line;  ///< of its declaration
    uint64_t size;
    uint64_t address;     ///< if it is in memory in one piece, else 0
    const uint8_t *bytes; ///< else its value, if all of that is known and it has not been moved
};

ASCOPE_MUST_CHECK struct ascope_error *ascope_inspect_locals(struct ascope_snapshot *snapshot,
                                                             uint32_t frame,
                                                             const struct ascope_local_view **views,
                                                             size_t *count);

/// Says who holds the lock or channel at an address and who waits for it. NULL if nobody does.
ASCOPE_MUST_CHECK struct ascope_error *
ascope_describe_resource(struct ascope_snapshot *snapshot, uint64_t address, const char **text);

/// Says which tasks are next in the queue that has this record in the hooks' tables.
ASCOPE_MUST_CHECK struct ascope_error *ascope_describe_queue(struct ascope_snapshot *snapshot,
                                                             uint64_t record, const char **text);

/// Gives each stretch of code that may be running a task, without the cost of a capture. It has no
/// limits where the tasks are in tables.
ASCOPE_MUST_CHECK struct ascope_error *
ascope_list_task_code(struct ascope_target *target, void (*add)(uint64_t start, uint64_t end));

#endif
