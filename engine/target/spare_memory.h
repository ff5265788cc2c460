/// How much memory we may take. Running a machine or a container out of it could get the target
/// killed.
#ifndef ENGINE_TARGET_SPARE_MEMORY_H
#define ENGINE_TARGET_SPARE_MEMORY_H

#include <stdint.h>

/// In bytes: the least of what the machine and each of our control groups have left.
uint64_t spare_memory(void);

#endif
