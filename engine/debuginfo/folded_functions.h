/// Functions that a linker has folded into one, since their code is the same.
#ifndef ENGINE_DEBUGINFO_FOLDED_FUNCTIONS_H
#define ENGINE_DEBUGINFO_FOLDED_FUNCTIONS_H

#include "debuginfo/program.h"

/// A list of names is cut short long before there are so many.
enum { MOST_FOLDED = 256 };

enum { MOST_SEQUELS = 2 };

struct folded_function {
    const char *symbol; ///< or its qualified name, where DWARF gives no symbol
    uint64_t line;
    struct range cold_part; ///< empty where it has none
    /// The code of the functions that come next in its unit and have the same symbol there.
    struct range sequels[MOST_SEQUELS];
};

typedef VECTOR(struct folded_function) folded_functions;

/// gold keeps no local symbol of a function that it has folded away. Only DWARF tells of it.
bool module_may_hide_folded_functions(const struct module *module);

/// Replaces the list with the functions that DWARF has at an address. False if out of memory.
bool module_list_folded_functions(struct module *module, uint64_t start, folded_functions *list);

#endif
