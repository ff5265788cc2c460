/// Files and bytes that zstd, lz4, xz, gzip or bzip2 has compressed.
#ifndef ENGINE_TARGET_UNPACKING_H
#define ENGINE_TARGET_UNPACKING_H

#include <awaitscope/error.h>
#include <stddef.h>
#include <stdint.h>

/// Reads the first `*size` bytes of a file's content, compressed or not, and leaves in `*size` how
/// many there were. `label` names the file in messages.
ASCOPE_MUST_CHECK struct ascope_error *file_peek(int file, const char *label, void *buffer,
                                                 size_t *size);

/// If `*file` is compressed, closes it and puts in its place a nameless, sparse temporary file with
/// the first `most` bytes of its content. A stream that breaks off gives a short file, as a plain
/// file that was cut would be. Check with file_peek() first that the content is of the right kind.
ASCOPE_MUST_CHECK struct ascope_error *file_unpack(int *file, const char *label, uint64_t most);

/// Like file_peek(), for compressed bytes in memory.
ASCOPE_MUST_CHECK struct ascope_error *bytes_unpack(const void *packed, size_t packed_size,
                                                    const char *label, void *buffer, size_t *size);

#endif
