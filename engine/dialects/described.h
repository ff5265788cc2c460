/// Frames that a compiler has described through dwarfgen. docs/reference/dwarf-convention.md is the
/// format.
#ifndef ENGINE_DIALECTS_DESCRIBED_H
#define ENGINE_DIALECTS_DESCRIBED_H

#include "dialects/catalog.h"

/// The version follows.
#define DESCRIBED_PRODUCER "awaitscope-dwarfgen convention "

/// Records a failed allocation in the program's arena.
void described_find_keys(struct catalog *catalog, struct module *module);

#endif
