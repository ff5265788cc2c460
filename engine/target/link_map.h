/// File mappings for a core that does not list them, as one from qemu-user does not.
#ifndef ENGINE_TARGET_LINK_MAP_H
#define ENGINE_TARGET_LINK_MAP_H

#include "target/target.h"

/// Names the mappings of the program and of the libraries in the dynamic linker's list. The
/// target's mappings and extents are sorted, and stay so. `executable` is the path that the user
/// gave for the program, or NULL.
struct ascope_error *target_recover_file_mappings(struct ascope_target *target,
                                                  const char *executable);

#endif
