/// Making a file's sections ready for libdw.
#ifndef ENGINE_DEBUGINFO_DWARF_SECTIONS_H
#define ENGINE_DEBUGINFO_DWARF_SECTIONS_H

#include "debuginfo/program.h"

#include <elfutils/libdw.h>

/// Unpacks compressed sections into the program's arena, within a limit, and keeps libdw from
/// following the file's link to a shared one. NULL if there is no DWARF, or after a warning.
Dwarf *module_begin_dwarf(struct module *module, Elf *elf);

/// Whether a file's compressed sections are past that limit.
bool elf_unpacks_too_far(Elf *elf);

#endif
