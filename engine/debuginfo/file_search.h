/// Trying one place after another for an ELF file.
#ifndef ENGINE_DEBUGINFO_FILE_SEARCH_H
#define ENGINE_DEBUGINFO_FILE_SEARCH_H

#include "debuginfo/elf_files.h"

#include <awaitscope/error.h>

/// The first member of each search's own struct.
struct file_search {
    /// Whether `found` is the file that is sought. `shown` is its name in messages.
    bool (*fits)(void *search, const char *shown);
    struct elf_file *found;       ///< closed, unless a try has succeeded
    struct ascope_error *refusal; ///< of the first file that was there and would not do
};

/// Takes over a descriptor, which may be -1. If false, errno is ENOEXEC for a file that was there.
bool search_try_file(void *search, int descriptor, const char *shown);

/// Tries a path as a process would see it whose root is `root`, which may be NULL.
__attribute__((format(printf, 3, 4))) bool search_try_path(void *search, const char *root,
                                                           const char *format, ...);

/// Tries a name in the folder of another file, which may be NULL.
bool search_try_beside(void *search, const char *root, const char *neighbour, const char *name);

/// Takes over the reason why a file does not fit, or NULL. Returns whether it was NULL.
bool search_passes(void *search, struct ascope_error *refusal);

#endif
