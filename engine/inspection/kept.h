/// What a snapshot that has kept its program knows beyond its own arrays.
#ifndef ENGINE_INSPECTION_KEPT_H
#define ENGINE_INSPECTION_KEPT_H

#include "analysis/frame_trees.h"
#include "base/error.h"
#include "code/flow.h"
#include "snapshot/builder.h"

static inline struct walker *kept_walker(const struct ascope_snapshot *snapshot)
{
    return ((const struct stored_snapshot *)snapshot)->walker;
}

/// It holds what is returned to the debugger.
static inline struct arena *kept_arena(const struct ascope_snapshot *snapshot)
{
    return &kept_walker(snapshot)->program.arena;
}

/// The outcome of work that records its failures in that arena.
static inline struct ascope_error *kept_outcome(const struct ascope_snapshot *snapshot)
{
    return kept_arena(snapshot)->failed ? error_no_memory() : NULL;
}

static inline const struct frame_origin *kept_origin(const struct ascope_snapshot *snapshot,
                                                     uint32_t frame)
{
    return &((const struct stored_snapshot *)snapshot)->origins[frame];
}

/// NULL for an ordinary function. A dialect goes on studying a type as it is asked about it.
static inline struct frame_type *kept_type(const struct ascope_snapshot *snapshot, uint32_t frame)
{
    return (struct frame_type *)kept_origin(snapshot, frame)->type;
}

/// NULL for a frame that is on no thread's stack.
static inline const struct call *kept_call(const struct ascope_snapshot *snapshot, uint32_t frame)
{
    const struct frame_origin *origin = kept_origin(snapshot, frame);
    return origin->stack == ASCOPE_NONE
               ? NULL
               : &kept_walker(snapshot)->stacks.items[origin->stack].calls.items[origin->call];
}

/// NULL where it has no DWARF, or is not known.
const struct function *type_resume_info(const struct frame_type *type);

/// The control flow of the resume function, in any dialect; or NULL.
struct flow *resume_flow(const struct frame_type *type);

/// The same for any function.
struct flow *function_flow(const struct function *function);

#define AUTO_FLOW CLEANUP(destroy_flow_pointee)

static inline void destroy_flow_pointee(struct flow **flow)
{
    flow_destroy(*flow);
}

/// NULL for a frame that is on no thread's stack.
const struct native_frame *kept_native_frame(const struct ascope_snapshot *snapshot,
                                             uint32_t frame);

/// 0 for an ordinary function, and for a coroutine that is known only from a stack.
uint64_t kept_address(const struct ascope_snapshot *snapshot, uint32_t frame);

#endif
