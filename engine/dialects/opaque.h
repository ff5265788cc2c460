/// Keyed frame types of which only a name is known.
#ifndef ENGINE_DIALECTS_OPAQUE_H
#define ENGINE_DIALECTS_OPAQUE_H

#include "dialects/catalog.h"

// Both return NULL if out of memory.

/// For a key with no description, or 0.
struct frame_type *opaque_type(struct catalog *catalog, uint64_t key);

/// For a key that two types share.
struct frame_type *opaque_either_type(struct catalog *catalog, struct frame_type *first,
                                      struct frame_type *second);

bool type_is_opaque(const struct frame_type *type);

#endif
