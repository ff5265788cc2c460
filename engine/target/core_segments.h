/// A core's program headers, as mappings and extents.
#ifndef ENGINE_TARGET_CORE_SEGMENTS_H
#define ENGINE_TARGET_CORE_SEGMENTS_H

#include "target/target.h"

#include <gelf.h>

/// Fills in a target that can already read its extents from the file.
ASCOPE_MUST_CHECK struct ascope_error *core_read_segments(struct ascope_target *target, int file,
                                                          Elf *elf);

#endif
