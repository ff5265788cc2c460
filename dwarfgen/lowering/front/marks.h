/// Gives the marks in a tree their meaning, and refuses every other use of an async function.
#ifndef LOWERING_FRONT_MARKS_H
#define LOWERING_FRONT_MARKS_H

#include "front/tree.h"

/// A call of an async function, or else an operation.
struct awaitable {
    struct node *expression;
    struct function *function;
    struct token *callee;
    struct token *open_parenthesis;
    const char *operation; ///< the tag of its struct
    CXType operation_type;
    bool is_embedded; ///< as a generator, in its consumer
};

/// Builds the tree of each function that has async code. Marks that need no suspension, such as
/// those of `spawn` and `block_on`, are rewritten in place.
void resolve_marks(struct unit *unit);

/// Rewrite a call of a function so that it fills in the `struct ascope_call` at `address`, and
/// gives that address; or so that it fills in the frame there.
void call_on_heap(const struct awaitable *call, const char *address);
void call_in_place(const struct awaitable *call, const char *address);

/// The result in a frame of the function's, as an expression. `frame` ends in `.` or `->`.
const char *spell_result(const struct function *function, const char *frame);

/// Whether its frame's layout is known here, and cannot be replaced at link time.
bool can_embed(const struct function *function);

#endif
