/// One step up a native stack, by the call frame information that libdw reads.
#ifndef ENGINE_DEBUGINFO_UNWIND_H
#define ENGINE_DEBUGINFO_UNWIND_H

#include "debuginfo/program.h"

struct native_frame {
    struct registers registers; ///< the program counter and stack pointer are always known
    /// An address in the instruction being run: for all but an interrupted frame, in its call.
    uint64_t code;
};

enum unwind_result {
    UNWIND_STEPPED,
    UNWIND_FINISHED, ///< the frame is the thread's outermost
    UNWIND_NEEDS_FRAME_POINTER,
    UNWIND_NEEDS_LINK_REGISTER,
    UNWIND_FAILED,
};

enum unwind_result unwind_step(struct program *program, const struct thread *thread,
                               const struct native_frame *frame, struct native_frame *caller);

#endif
