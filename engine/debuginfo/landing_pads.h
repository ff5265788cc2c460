/// Where exceptions enter a function. libdw reads the unwind tables, but not this part of them.
#ifndef ENGINE_DEBUGINFO_LANDING_PADS_H
#define ENGINE_DEBUGINFO_LANDING_PADS_H

#include "debuginfo/program.h"

struct landing_pad {
    struct range calls; ///< the code whose exceptions land here
    uint64_t address;
};

typedef VECTOR(struct landing_pad) landing_pad_list;

/// Appends those of the function, or the cold part, that starts at an address. False if out of
/// memory.
bool module_landing_pads(const struct module *module, uint64_t start, landing_pad_list *pads);

#endif
