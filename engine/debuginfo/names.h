/// From a linker's names to a programmer's.
#ifndef ENGINE_DEBUGINFO_NAMES_H
#define ENGINE_DEBUGINFO_NAMES_H

#include "base/arena.h"

/// The qualified name behind a symbol, as name_tidy() leaves it. A compiler's suffix such as
/// ".cold" is dropped. NULL if the symbol is mangled in a way that the demangler does not know.
char *name_from_symbol(struct arena *arena, const char *symbol);

/// Copies a name without what was not written in the source: parameter lists, anonymous namespaces,
/// ABI tags, the standard library's inline namespaces, and the numbers of lambdas.
char *name_tidy(struct arena *arena, const char *name);

/// "first or second", for code that a linker has given to several functions. `first` may be such a
/// list, or NULL. No name stands twice, and a long list ends in "or another".
const char *name_either(struct arena *arena, const char *first, const char *second);

/// The place after the bracket that closes the one at `at`, or the end of the name.
const char *name_skip_brackets(const char *name, const char *at);

/// The length of what comes before the last "::" that is outside brackets, or 0.
size_t name_scope_length(const char *name);

/// What comes after that "::", or else the whole name.
const char *name_unqualified(const char *name);

/// Whether a qualified name is `pattern` once all template arguments are left out of it.
bool name_matches(const char *name, const char *pattern);

/// Whether a qualified name lies in a namespace or class.
bool name_is_within(const char *name, const char *scope);

/// Copies a name with every list of template arguments longer than `limit` cut to "<...>".
/// The result is never longer than the name if `limit` is at least 3.
void name_abbreviate(const char *name, size_t limit, char *result);

#endif
