/// The bytes of a snapshot file.
#ifndef ENGINE_SAVED_WRITER_H
#define ENGINE_SAVED_WRITER_H

#include "base/vector.h"

#include <awaitscope/saved.h>

typedef VECTOR(uint8_t) byte_vector;

/// Fills an empty vector, which the caller frees whatever the result.
ASCOPE_MUST_CHECK struct ascope_error *saved_encode(const struct ascope_snapshot *snapshot,
                                                    struct ascope_save_options options,
                                                    byte_vector *file);

/// Fills in the header of a file whose rest is written.
void saved_seal(uint8_t *file, size_t size);

#endif
