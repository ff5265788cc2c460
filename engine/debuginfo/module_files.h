/// Finding the file that a target has mapped, and making sure that it is the same build.
#ifndef ENGINE_DEBUGINFO_MODULE_FILES_H
#define ENGINE_DEBUGINFO_MODULE_FILES_H

#include "debuginfo/program.h"

/// `mapping` is of a file's start. Leaves `file` closed, with no error, for a file that is no
/// program or library.
ASCOPE_MUST_CHECK struct ascope_error *program_find_file(struct program *program,
                                                         const struct mapping *mapping,
                                                         bool is_main, struct elf_file *file);

bool is_system_path(const char *path);

#endif
