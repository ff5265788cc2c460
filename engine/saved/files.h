/// Reading a saved snapshot from an open file.
#ifndef ENGINE_SAVED_FILES_H
#define ENGINE_SAVED_FILES_H

#include "target/file_kinds.h"

#include <awaitscope/saved.h>

ASCOPE_MUST_CHECK struct ascope_error *saved_read_file(const struct source_file *file,
                                                       const struct ascope_capture_options *options,
                                                       struct ascope_snapshot **snapshot);

#endif
