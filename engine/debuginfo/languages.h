/// Source languages.
#ifndef ENGINE_DEBUGINFO_LANGUAGES_H
#define ENGINE_DEBUGINFO_LANGUAGES_H

#include "debuginfo/function.h"

/// gdb's name for the language of an entry's unit, or NULL.
const char *entry_language(struct entry entry);

#endif
