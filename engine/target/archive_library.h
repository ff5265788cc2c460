/// libarchive, loaded on demand: with the libraries that it needs, it takes longer to load than a
/// small dump takes.
#ifndef ENGINE_TARGET_ARCHIVE_LIBRARY_H
#define ENGINE_TARGET_ARCHIVE_LIBRARY_H

#include <archive.h>
#include <awaitscope/error.h>

#define ARCHIVE_FUNCTIONS(F)                                                                       \
    F(error_string)                                                                                \
    F(read_append_filter)                                                                          \
    F(read_data)                                                                                   \
    F(read_free)                                                                                   \
    F(read_new)                                                                                    \
    F(read_next_header)                                                                            \
    F(read_open_fd)                                                                                \
    F(read_open_memory)                                                                            \
    F(read_support_format_raw)

/// `library.read_new` is archive_read_new(), and so on.
struct archive_library {
#define DECLARE(name) typeof(archive_##name) *(name);
    ARCHIVE_FUNCTIONS(DECLARE)
#undef DECLARE
};

/// Cheap after the first time. The library stays loaded, so there is nothing to release.
ASCOPE_MUST_CHECK struct ascope_error *archive_library_load(struct archive_library *library);

#endif
