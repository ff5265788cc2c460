/// libiberty's demanglers, with a bound on what they write. A short symbol can refer to its own
/// parts in such a way that its name would take gigabytes.
#ifndef ENGINE_DEBUGINFO_DEMANGLER_H
#define ENGINE_DEBUGINFO_DEMANGLER_H

#include "base/arena.h"

enum mangling { MANGLING_CPP, MANGLING_RUST };

/// From malloc(). NULL for a symbol that is malformed or whose name is too long, and if out of
/// memory, which is recorded in the arena.
char *demangle(struct arena *arena, const char *symbol, enum mangling mangling);

#endif
