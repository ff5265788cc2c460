/// Rust's names as the source has them.
#ifndef ENGINE_DEBUGINFO_RUST_NAMES_H
#define ENGINE_DEBUGINFO_RUST_NAMES_H

#include "base/arena.h"

/// Whether a symbol is in either of rustc's manglings.
bool rust_is_symbol(const char *symbol);

bool rust_is_closure_symbol(const char *symbol);

/// The name behind such a symbol, as rust_name_tidy() leaves it. NULL if it cannot be demangled.
char *rust_name_from_symbol(struct arena *arena, const char *symbol);

/// Copies a path without generic arguments, closures and async blocks. A method goes under its
/// type: `<a::Shelf<T> as b::Stock>::count::{{closure}}` is `a::Shelf::count`.
char *rust_name_tidy(struct arena *arena, const char *name);

/// Skips the references, `Pin`s and `Box`es at the start of a type's name.
const char *rust_name_skip_pointers(const char *name);

#endif
