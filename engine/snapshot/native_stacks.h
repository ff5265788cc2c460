/// The threads' own stacks.
#ifndef ENGINE_SNAPSHOT_NATIVE_STACKS_H
#define ENGINE_SNAPSHOT_NATIVE_STACKS_H

#include "debuginfo/function.h"
#include "debuginfo/unwind.h"
#include "dialects/frame_type.h"

/// Below the stack pointer, where a function that calls none may keep data.
enum { RED_ZONE = 128 };

/// A function on a stack. Several share one native frame where calls were inlined.
struct call {
    uint32_t frame;
    struct module *module;              ///< NULL for code that is in no file
    const struct symbol *symbol;        ///< of the function that the frame is of, or NULL
    const struct function *debug;       ///< NULL without DWARF
    uint32_t scope;                     ///< in `debug`; not 0 for an inlined call
    bool has_task;                      ///< it polls one, which has been found
    const struct frame_type *coroutine; ///< the keyed type that it resumes, once that is asked
    struct position position;           ///< replaces the line table's, if it has a file
};

typedef VECTOR(struct call) call_list;

struct native_stack {
    struct thread *thread;
    VECTOR(struct native_frame) frames; ///< innermost first
    bool is_incomplete;
    call_list calls; ///< innermost first; empty until asked for
};

/// These record a failed allocation in the program's arena.
void native_stack_unwind(struct native_stack *stack, struct program *program);
void native_stack_list_calls(struct native_stack *stack, struct program *program);

/// The same for all calls at one place in the code, and different for others. The lowest bit is 0.
static inline uint64_t native_call_key(const struct native_stack *stack, const struct call *call)
{
    uint64_t code = stack->frames.items[call->frame].code;
    return (code << 17 | (call->scope & 0xffff) << 1) ^ code >> 47 << 1;
}

/// GCC may split a function into a head and the rest, which it calls or inlines again. Whether a
/// call is such a head, and so no call in the source.
bool native_call_is_head(const struct native_stack *stack, uint32_t index);

void native_stack_deinit(struct native_stack *stack);

/// The part of the stack that a frame takes up; empty for the last one.
struct range native_frame_range(const struct native_stack *stack, size_t index);

/// The address of the coroutine's frame that a native one runs. False if the registers and slots
/// that have it cannot be read.
bool native_stack_read_whereabouts(const struct native_stack *stack, struct ascope_target *target,
                                   uint32_t index, const struct frame_whereabouts *where,
                                   uint64_t *address);

/// The part of the stack that is in use, or an empty range if that is not known.
struct range native_stack_range(const struct native_stack *stack,
                                const struct ascope_target *target);

#endif
