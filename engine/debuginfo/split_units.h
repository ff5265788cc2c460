/// Split DWARF: the .dwo and .dwp files that hold what a skeleton unit leaves out.
#ifndef ENGINE_DEBUGINFO_SPLIT_UNITS_H
#define ENGINE_DEBUGINFO_SPLIT_UNITS_H

#include "debuginfo/units.h"

/// As module_begin_dwarf(), for the file with the module's units, and with their package if there
/// is one. The file's descriptor is let go, so that libdw has no place to look for other files in.
Dwarf *module_begin_own_dwarf(struct module *module, struct elf_file *file);

/// Finds the root of the unit that a skeleton stands for. False if it is missing, of which each
/// module warns once.
bool module_find_split_root(struct module *module, Dwarf_Die *skeleton, Dwarf_Die *root);

/// The version of libdw that is loaded, and whether it reads .dwp files.
const char *libdw_version(void);
bool libdw_reads_packages(void);

#endif
