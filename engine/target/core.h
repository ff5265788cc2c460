/// Core files as targets.
#ifndef ENGINE_TARGET_CORE_H
#define ENGINE_TARGET_CORE_H

#include <awaitscope/target.h>

/// ascope_target_open_core(), with the places to search already known: a core that does not list
/// its files needs them as it is opened.
ASCOPE_MUST_CHECK struct ascope_error *core_open(const char *path, const char *executable,
                                                 const struct ascope_file_search *search,
                                                 struct ascope_target **target);

#endif
