/// Finding C++ coroutines by the names of the functions that compilers split them into.
#ifndef ENGINE_DIALECTS_CPP_SYMBOLS_H
#define ENGINE_DIALECTS_CPP_SYMBOLS_H

#include "dialects/catalog.h"

/// False if out of memory.
bool cpp_find_coroutines(struct catalog *catalog, struct module *module);

#endif
