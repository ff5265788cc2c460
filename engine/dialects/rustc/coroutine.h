/// What the files of this folder share.
#ifndef ENGINE_DIALECTS_RUSTC_COROUTINE_H
#define ENGINE_DIALECTS_RUSTC_COROUTINE_H

#include "dialects/rustc/rustc.h"

enum { STATE_UNRESUMED, STATE_RETURNED, STATE_PANICKED, FIRST_SUSPENDED_STATE };

/// A destructor that drops a coroutine, perhaps as a part of something else.
struct drop_glue {
    const struct function *function;
    const char *name; ///< of the coroutine's own, which is that function or is inlined in it
    uint64_t offset;  ///< of the coroutine, in what the function drops
};

struct rust_type {
    struct frame_type type;
    struct catalog *catalog;
    const struct link_shape *children; ///< of a plain type, or NULL for its layout's own
    bool has_sought_resume;
    bool has_sought_glue;
    const struct function *resume;
    struct drop_glue glue;
};

/// In frames.c. A new plain type, whose children are given. NULL if out of memory.
struct frame_type *rustc_plain_type(struct catalog *catalog, const struct type *layout,
                                    const struct link_shape *children);

/// The struct of what a coroutine keeps in a state, or NULL for a number that it does not have.
const struct member *rustc_variant(const struct frame_type *type, uint32_t number);

/// As DWARF has it.
struct position rustc_state_position(const struct frame_type *type, uint32_t number);

bool rustc_find_awaited(const struct frame_type *type, uint32_t number, struct member *awaited);

/// May be NULL.
const struct function *rustc_resume_function(struct rust_type *type);

/// In await_lines.c: where a suspended state is, given the position that DWARF has for it.
struct position rustc_await_position(const struct frame_state *state);

/// In shapes.c: how a future that is being polled leads to frames and waits. Never NULL.
const struct link_shape *rustc_awaited_shape(struct catalog *catalog, const struct type *future);

/// The rules of a suspended coroutine: for what it awaits, which may be NULL, and what it owns.
struct link_shape rustc_state_children(const struct frame_state *state,
                                       const struct member *awaited);

/// A shape that takes a route, and goes on with `inner` at its end. Never NULL.
const struct link_shape *rustc_shape_along(struct catalog *catalog, const struct route *route,
                                           const struct link_shape *inner);

/// A variable or a temporary of one state.
struct saved_value {
    const struct member *member;
    bool is_shadowed; ///< the member is the first of its name, which another now has
    bool is_captured; ///< an argument, or what a block took from its surroundings
};

typedef VECTOR(struct saved_value) saved_values;

/// In locals.c: appends all but the awaited future.
void rustc_list_saved(const struct frame_state *state, saved_values *values);
void rustc_list_locals(const struct frame_state *state, frame_locals *locals);

/// In ownership.c: where a value is, with a doubt if it may have been moved out.
struct value_place rustc_place_of(const struct frame_state *state, const struct saved_value *value);

#endif
