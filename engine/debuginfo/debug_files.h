/// Finding the files that hold a module's debug info apart from its code. libdwfl's own search
/// knows no sysroot, opens whatever a link names, and waits minutes for a server.
#ifndef ENGINE_DEBUGINFO_DEBUG_FILES_H
#define ENGINE_DEBUGINFO_DEBUG_FILES_H

#include "debuginfo/program.h"

/// The module's separate debug file, which is sought once. Its `elf` is NULL where there is none.
struct elf_file *module_debug_file(struct module *module);

/// Finds `shared_file`, in which dwz has put what `user` has in common with other files. True also
/// if `user` needs none. False after a warning if it is missing.
bool module_find_shared_file(struct module *module, Elf *user);

#endif
