/// Mappings as /proc/PID/maps lists them.
#ifndef ENGINE_TARGET_PROC_MAPS_H
#define ENGINE_TARGET_PROC_MAPS_H

#include "target/target.h"

/// Adds the mapping that a line describes, if it does. False if out of memory.
bool target_add_mapping(struct ascope_target *target, char *line);

/// Reading a device's memory can have effects.
bool mapping_is_device(const struct mapping *mapping);

#endif
