/// Describes a unit's frames through dwarfgen.
#ifndef LOWERING_BACK_DESCRIBE_H
#define LOWERING_BACK_DESCRIBE_H

#include "front/unit.h"

/// Writes an object that is to be merged with the lowered code's.
void describe_unit(const struct unit *unit, const char *path);

#endif
