#include "gdb_command.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/// It is found from where the program is, so that a build or an installation can be moved.
static bool find_extension(const struct command_host *host, char script[PATH_MAX])
{
    static const char *const folders[] = {BUILT_EXTENSION, INSTALLED_EXTENSION};
    char home[PATH_MAX], path[2 * PATH_MAX];
    if (!realpath("/proc/self/exe", home))
        return command_refuse(host, "mount /proc", "cannot tell where this program is: %m");
    *strrchr(home, '/') = 0;
    for (size_t i = 0; i < sizeof folders / sizeof *folders; i++) {
        snprintf(path, sizeof path, "%s/%s/awaitscope.py", home, folders[i]);
        if (realpath(path, script))
            return true;
    }
    return command_refuse(host, "build or install all of awaitscope",
                          "cannot find the gdb extension %s: %m", path);
}

int run_gdb(const struct command_host *host, int argc, char **argv)
{
    char script[PATH_MAX];
    if (!find_extension(host, script))
        return EXIT_CANNOT;
    char *arguments[argc + 3];
    arguments[0] = "gdb";
    arguments[1] = "-ix";
    arguments[2] = script;
    memcpy(arguments + 3, argv + 1, argc * sizeof *argv);
    execvp(arguments[0], arguments);
    command_refuse(host, "install gdb 13 or later, and put it on the PATH", "cannot run gdb: %m");
    return EXIT_CANNOT;
}
