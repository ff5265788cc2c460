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

/// Rewrites a call so that it gives a `struct ascope_call`, or so that it fills in the frame at
/// `address`. That may be NULL, and the caller then puts an address after the parenthesis.
void call_on_heap(const struct awaitable *call);
void call_in_place(const struct awaitable *call, const char *address);

/// Whether its frame's layout is known here, and cannot be replaced at link time.
bool can_embed(const struct function *function);

#endif
