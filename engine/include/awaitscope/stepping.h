/// Where a debugger puts breakpoints to follow one coroutine. As in inspection.h, the snapshot was
/// captured with `keep_program`. None of this reads the target, which may have run on since.
#ifndef AWAITSCOPE_STEPPING_H
#define AWAITSCOPE_STEPPING_H

#include <awaitscope/snapshot.h>

enum ascope_tripwire_kind {
    ASCOPE_TRIP_RESUMED,   ///< the frame, or its task, is about to run on this thread
    ASCOPE_TRIP_FINISHED,  ///< the frame has run to its end
    ASCOPE_TRIP_DESTROYED, ///< the frame is being destroyed, finished or not
    ASCOPE_TRIP_ENDED,     ///< its task has finished or been cancelled
};

/// It is tripped by a thread that reaches `code` with `value` in a register.
struct ascope_tripwire {
    uint64_t code;
    uint64_t value;
    uint32_t in_register; ///< a DWARF number
    enum ascope_tripwire_kind kind;
};

ASCOPE_MUST_CHECK struct ascope_error *ascope_list_tripwires(struct ascope_snapshot *snapshot,
                                                             uint32_t frame,
                                                             const struct ascope_tripwire **wires,
                                                             size_t *count);

struct ascope_statement {
    uint64_t code;
    uint32_t line;
};

/// Where lines of the frame's function start, in any copy of its code that may run it. Code that
/// only resumes or suspends is left out. With `from_line`, so are those at which a step from that
/// line should not end. With 0, there are also the places at which its await goes on.
ASCOPE_MUST_CHECK struct ascope_error *
ascope_list_statements(struct ascope_snapshot *snapshot, uint32_t frame, uint32_t from_line,
                       const struct ascope_statement **statements, size_t *count);

/// Where code of the frame's function keeps the address of whichever frame it is running.
struct ascope_frame_pointer {
    bool is_own_code; ///< or may be
    bool is_on_stack;
    uint32_t registers;   ///< a bit for each that has it
    int32_t stack_offset; ///< from the stack pointer at the function's entry
};

void ascope_find_frame_pointer(struct ascope_snapshot *snapshot, uint32_t frame, uint64_t code,
                               struct ascope_frame_pointer *pointer);

/// Where a frame stands, by the `size` bytes that it starts with now. One that is gone is done.
enum ascope_site_kind ascope_judge_frame(struct ascope_snapshot *snapshot, uint32_t frame,
                                         const uint8_t *bytes, size_t size);

/// The thread that runs a task, by the ascope_record_size() bytes of its record as it is now; or 0.
int ascope_judge_record(const void *bytes);
size_t ascope_record_size(void);

#endif
