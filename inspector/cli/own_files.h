/// The files that come with the program. They are found from where it is, so that a build or an
/// installation can be moved.
#ifndef INSPECTOR_CLI_OWN_FILES_H
#define INSPECTOR_CLI_OWN_FILES_H

#include <limits.h>
#include <stdbool.h>

/// `built_folder` is where a build has the file. False, with errno set, if it is missing.
bool find_own_file(const char *built_folder, const char *name, char found[PATH_MAX]);

/// The one symbol that a module exports. NULL if it cannot be loaded, and `cause` then says why,
/// until the next call.
const void *load_own_module(const char *built_folder, const char *name, const char *symbol,
                            const char **cause);

#endif
