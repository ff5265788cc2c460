/// The coroutines of a JVM, from a heap dump in the HPROF format.
#ifndef ENGINE_JVM_HEAP_DUMP_H
#define ENGINE_JVM_HEAP_DUMP_H

#include "target/file_kinds.h"

/// These two are a `struct file_kind`.
bool hprof_is_one(const void *start, size_t size);
ASCOPE_MUST_CHECK struct ascope_error *
heap_dump_read_file(const struct source_file *file, const struct ascope_capture_options *options,
                    struct ascope_snapshot **snapshot);

/// The same for a dump in memory. The file's descriptor is not used.
ASCOPE_MUST_CHECK struct ascope_error *heap_dump_read(const void *bytes, size_t size,
                                                      const struct source_file *file,
                                                      const struct ascope_capture_options *options,
                                                      struct ascope_snapshot **snapshot);

/// Takes the error of a capture. If that found no coroutines and the target is a JVM, returns in
/// its place one that says how to take a heap dump.
ASCOPE_MUST_CHECK struct ascope_error *heap_dump_advise(const struct ascope_target *target,
                                                        struct ascope_error *err);

#endif
