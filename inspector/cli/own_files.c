#include "own_files.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

bool find_own_file(const char *built_folder, const char *name, char found[PATH_MAX])
{
    const char *const folders[] = {built_folder, INSTALLED_EXTENSION};
    char home[PATH_MAX], path[2 * PATH_MAX];
    if (!realpath("/proc/self/exe", home))
        return false;
    *strrchr(home, '/') = 0;
    for (size_t i = 0; i < sizeof folders / sizeof *folders; i++) {
        snprintf(path, sizeof path, "%s/%s/%s", home, folders[i], name);
        if (realpath(path, found))
            return true;
    }
    return false;
}
