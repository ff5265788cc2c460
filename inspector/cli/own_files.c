#include "own_files.h"

#include <dlfcn.h>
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

const void *load_own_module(const char *built_folder, const char *name, const char *symbol,
                            const char **cause)
{
    static char missing[NAME_MAX];
    char path[PATH_MAX];
    if (!find_own_file(built_folder, name, path)) {
        snprintf(missing, sizeof missing, "the module %s is missing", name);
        *cause = missing;
        return NULL;
    }
    void *module = dlopen(path, RTLD_NOW);
    const void *exported = module ? dlsym(module, symbol) : NULL;
    *cause = exported ? NULL : dlerror();
    return exported;
}
