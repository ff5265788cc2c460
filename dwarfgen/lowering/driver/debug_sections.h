/// The debug info of an object, for changing it in place.
#ifndef LOWERING_DRIVER_DEBUG_SECTIONS_H
#define LOWERING_DRIVER_DEBUG_SECTIONS_H

#include <libelf.h>

/// NULL if there is no such section, or if the debug info is compressed.
const Elf64_Shdr *find_debug_section(Elf *elf, const char *wanted);

#endif
