/// Where files go that we need only for a while.
#ifndef ENGINE_TARGET_TEMPORARY_FILES_H
#define ENGINE_TARGET_TEMPORARY_FILES_H

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

static inline const char *temporary_directory(void)
{
    // /tmp is often kept in memory.
    const char *directory = secure_getenv("TMPDIR");
    return directory && *directory ? directory : "/var/tmp";
}

/// A pattern for mkostemp() or mkdtemp().
static inline char *temporary_name(char path[PATH_MAX])
{
    snprintf(path, PATH_MAX, "%s/awaitscope-XXXXXX", temporary_directory());
    return path;
}

#endif
