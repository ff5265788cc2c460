#include "target/archive_library.h"

#include "base/error.h"

#include <dlfcn.h>
#include <stdbool.h>

struct ascope_error *archive_library_load(struct archive_library *library)
{
    void *handle = dlopen("libarchive.so.13", RTLD_LAZY);
    bool is_whole = handle;
#define FIND(name) is_whole = is_whole && (library->name = dlsym(handle, "archive_" #name));
    ARCHIVE_FUNCTIONS(FIND)
#undef FIND
    return is_whole ? NULL
                    : error_format(ASCOPE_UNSUPPORTED, "install libarchive",
                                   "cannot read compressed files: %s", dlerror());
}
