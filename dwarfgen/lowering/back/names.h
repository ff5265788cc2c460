/// The names that the lowered code and its description share.
#ifndef LOWERING_BACK_NAMES_H
#define LOWERING_BACK_NAMES_H

#include "front/unit.h"

/// DWARF in another object cannot refer to what is static, so these two symbols are hidden ones.
/// Where there is no DWARF, awaitscope takes the function's name from the end of the first.
static inline const char *descriptor_symbol(const struct unit *unit,
                                            const struct function *function)
{
    return format("ascope_type_%zu_%s_of_%s", function->index, unit->symbol_suffix, function->name);
}

/// An array with a word for each function, whose address is the key of one with no descriptor.
static inline const char *spare_keys_symbol(const struct unit *unit)
{
    return format("ascope_keys_%s", unit->symbol_suffix);
}

#endif
