/// `awaitscope gdb`.
#include "own_commands.h"
#include "own_files.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/// Becomes gdb, and so returns only if it cannot.
static int run(const struct command_host *host, int argc, char **argv)
{
    char script[PATH_MAX];
    if (!find_own_file("gdb", "awaitscope.py", script)) {
        command_refuse(host, "build or install all of awaitscope",
                       "cannot find the gdb extension awaitscope.py: %m");
        return EXIT_CANNOT;
    }
    char *arguments[argc + 3];
    arguments[0] = "gdb";
    arguments[1] = "-ix";
    arguments[2] = script;
    memcpy(arguments + 3, argv + 1, argc * sizeof *argv);
    execvp(arguments[0], arguments);
    command_refuse(host, "install gdb 13 or later, and put it on the PATH", "cannot run gdb: %m");
    return EXIT_CANNOT;
}

const struct own_command gdb_command = {"gdb", "Start gdb, with the async commands loaded", run};
