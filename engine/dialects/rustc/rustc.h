/// rustc's async functions and blocks, and the futures that they are made of. Each is a struct
/// whose variants are its states. No word in it says which type it has: that comes from what holds
/// it.
#ifndef ENGINE_DIALECTS_RUSTC_RUSTC_H
#define ENGINE_DIALECTS_RUSTC_RUSTC_H

#include "debuginfo/member_routes.h"
#include "dialects/catalog.h"

/// For a module whose DWARF has no types: names the Cargo setting that would keep them.
ASCOPE_MUST_CHECK struct ascope_error *rustc_explain_no_types(const struct module *module);

// The rest return NULL if out of memory, which the program's arena records.

/// The type of a coroutine, or a plain one for any other future.
struct frame_type *rustc_future_type(struct catalog *catalog, const struct type *future);

/// A plain type for an object of `size` bytes that has a future at the end of a route.
struct frame_type *rustc_holder_type(struct catalog *catalog, const struct route *future,
                                     uint64_t size);

/// The coroutine that a type is or simply wraps, or else the type itself. Both are described.
struct frame_type *rustc_outermost_type(struct catalog *catalog, struct frame_type *type);

/// The coroutine that a function or an inlined call resumes. NULL too if it is an ordinary one.
struct frame_type *rustc_resumed_type(struct catalog *catalog, const struct function *function,
                                      uint32_t scope);

#endif
