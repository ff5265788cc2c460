#include "driver/installation.h"

#include "base/files.h"
#include "driver/tools.h"

#include <errno.h>
#include <libgen.h>
#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

/// Relative to the driver's folder. CMake gives both.
static const struct layout {
    const char *lowerer;
    const char *headers[4];
    const char *libraries[3];
} LAYOUTS[] = {{BUILD_LAYOUT}, {INSTALLED_LAYOUT}};

static const char *resolve(const char *folder, const char *relative)
{
    const char *path = format("%s/%s", folder, relative);
    return realpath(path, allocate(PATH_MAX)) ?: path;
}

struct installation find_installation(void)
{
    char *self = realpath("/proc/self/exe", allocate(PATH_MAX));
    if (!self)
        fail("cannot find my own path in /proc: %s", strerror(errno));
    const char *folder = dirname(self);

    const struct layout *layout = &LAYOUTS[access(resolve(folder, LAYOUTS[0].lowerer), X_OK) != 0];
    struct installation installation = {resolve(folder, layout->lowerer)};
    if (access(installation.lowerer, X_OK) != 0)
        fail(
            "%s is missing\n  install awaitscope whole, or run awaitscope-cc from its build folder",
            installation.lowerer);
    for (const char *const *headers = layout->headers; *headers; headers++) {
        // Naming a standard folder again would move it ahead of the compiler's own.
        const char *path = resolve(folder, *headers);
        ADD_WORDS(&installation.header_options,
                  is_one_of(path, "/usr/include") ? "-idirafter" : "-isystem", path);
    }
    for (const char *const *library = layout->libraries; *library; library++)
        vector_push(&installation.libraries, resolve(folder, *library));
    return installation;
}
