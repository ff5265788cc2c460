#include "debuginfo/file_search.h"

#include "target/named_files.h"

#include <errno.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

bool search_try_file(void *search, int descriptor, const char *shown)
{
    const struct file_search *base = search;
    if (!elf_file_init(base->found, descriptor))
        return false;
    if (base->fits(search, shown))
        return true;
    elf_file_deinit(base->found);
    errno = ENOEXEC;
    return false;
}

bool search_try_path(void *search, const char *root, const char *format, ...)
{
    char path[2 * PATH_MAX];
    int root_length = snprintf(path, PATH_MAX, "%.*s", PATH_MAX - 1, root ? root : "");
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(path + root_length, PATH_MAX, format, arguments);
    va_end(arguments);
    return search_try_file(search, open_under_root(root, path + root_length), path);
}

bool search_try_beside(void *search, const char *root, const char *neighbour, const char *name)
{
    return neighbour && search_try_path(search, root, "%.*s%s",
                                        (int)(basename(neighbour) - neighbour), neighbour, name);
}

bool search_passes(void *search, struct ascope_error *refusal)
{
    struct file_search *base = search;
    bool passes = !refusal;
    if (base->refusal)
        ascope_error_destroy(refusal);
    else
        base->refusal = refusal;
    return passes;
}
