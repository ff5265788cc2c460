/// The types that a profile can name in any program.
#ifndef ENGINE_PROFILES_SCALARS_H
#define ENGINE_PROFILES_SCALARS_H

#include "debuginfo/types.h"

extern const struct type void_type, word_type, address_type;

/// NULL if there is none of that name.
const struct type *scalar_named(const char *name);

#endif
