/// Source files, where they are the ones that were compiled.
#ifndef ENGINE_DEBUGINFO_SOURCE_FILES_H
#define ENGINE_DEBUGINFO_SOURCE_FILES_H

#include "debuginfo/function.h"

/// The text of the file that a function is in, or NULL unless it passes for the one that was
/// compiled: it is no newer than the program, and has the function's name and those of its
/// variables on the lines where DWARF declares them. C++ line tables have no checksums to go by.
const char *function_source(const struct function *function, struct position declared);

/// The text of a file of a unit's, or NULL unless it is there and no newer than the program.
const char *unit_source(struct unit *unit, const char *path);

/// Where a line starts, or the end of the text.
const char *source_line(const char *text, uint32_t line);

#endif
