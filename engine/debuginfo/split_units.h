/// Split DWARF: the .dwo and .dwp files that hold what a skeleton unit leaves out.
#ifndef ENGINE_DEBUGINFO_SPLIT_UNITS_H
#define ENGINE_DEBUGINFO_SPLIT_UNITS_H

#include "debuginfo/units.h"

/// Finds the root of the unit that a skeleton stands for. False if it is missing, of which each
/// module warns once.
bool module_find_split_root(struct module *module, Dwarf_Die *skeleton, Dwarf_Die *root);

/// The version of libdw that is loaded, and whether it reads .dwp files.
const char *libdw_version(void);
bool libdw_reads_packages(void);

#endif
