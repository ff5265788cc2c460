/// The variables at the top of those compilation units that one producer wrote.
#ifndef ENGINE_DEBUGINFO_GLOBALS_H
#define ENGINE_DEBUGINFO_GLOBALS_H

#include "debuginfo/types.h"

struct global {
    const char *producer; ///< what follows the prefix in the name of its unit's producer
    const char *name;     ///< may be NULL
    uint64_t address;
    uint64_t size; ///< 0 unless the variable itself has one
    struct entry entry;
};

typedef VECTOR(struct global) global_list;

/// Appends those with a fixed address, which is 0 if the linker has discarded their symbol. Records
/// a failed allocation in the program's arena.
void module_list_globals(struct module *module, const char *producer_prefix, global_list *globals);

#endif
