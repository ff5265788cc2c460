/// The kinds of file, other than cores, that a snapshot can be read from.
#ifndef ENGINE_TARGET_FILE_KINDS_H
#define ENGINE_TARGET_FILE_KINDS_H

#include <awaitscope/source.h>

/// An open regular file. The descriptor stays the source's; read it by offset.
struct source_file {
    int descriptor;
    const char *path; ///< for messages
    const struct ascope_source_options *options;
};

struct file_kind {
    /// `start` is the file's first bytes, of which there may be fewer than FILE_START_SIZE.
    bool (*is_one)(const void *start, size_t size);
    /// The snapshot is the first member of a `struct stored_snapshot` from calloc().
    struct ascope_error *(*read)(const struct source_file *file,
                                 const struct ascope_capture_options *options,
                                 struct ascope_snapshot **snapshot);
};

enum { FILE_START_SIZE = 64 };

#endif
