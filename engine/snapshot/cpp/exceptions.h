/// C++ exceptions that have been caught and put aside.
#ifndef ENGINE_SNAPSHOT_CPP_EXCEPTIONS_H
#define ENGINE_SNAPSHOT_CPP_EXCEPTIONS_H

#include "debuginfo/program.h"

/// The type of the first live exception that a word in a range points at, as a std::exception_ptr
/// does; or NULL. It is in the program's arena.
const char *exception_held_in(struct program *program, struct range range);

#endif
