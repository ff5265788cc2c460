/// The ELF images that a JIT lists through gdb's interface.
#ifndef ENGINE_DEBUGINFO_JIT_IMAGES_H
#define ENGINE_DEBUGINFO_JIT_IMAGES_H

#include "debuginfo/program.h"

/// Appends a module, with no addresses of its own, for each image that has `text` in it. Records a
/// failed allocation in the program's arena.
void program_load_jit_images(struct program *program, const char *text);

#endif
