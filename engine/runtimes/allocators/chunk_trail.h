/// The headers of malloc's chunks, noted while the scan has the memory at hand, so that the walk of
/// the heap need not copy it all again. A trail starts from a guess, such as the header before a
/// frame, and proves nothing: it only records what is at some addresses.
#ifndef ENGINE_RUNTIMES_ALLOCATORS_CHUNK_TRAIL_H
#define ENGINE_RUNTIMES_ALLOCATORS_CHUNK_TRAIL_H

#include "base/parallel.h"
#include "target/target.h"

/// A chunk is a header of two words, and then the block. The first word is the size of the chunk
/// before, if that is free. The second, the head, is its own size with flags in the low bits.
enum {
    CHUNK_HEADER_SIZE = 16,
    SMALLEST_CHUNK = 32,
    PREVIOUS_IN_USE = 1,
    IS_MAPPED = 2,
    IN_OTHER_ARENA = 4,
    CHUNK_FLAGS = 15,
};

static inline uint64_t chunk_size(uint64_t head)
{
    return head & ~(uint64_t)CHUNK_FLAGS;
}

/// Chunks that follow one another. Each but the first agrees with the size of the one before.
/// Between its first and its last, a stretch of chunks with no frames is noted as one.
struct chunk_run {
    uint64_t start;
    size_t first; ///< among the heads
};

struct PER_JOB chunk_trail {
    VECTOR(struct chunk_run) runs; ///< by address
    VECTOR(uint32_t) heads;
    uint64_t next; ///< the chunk that the last run goes on with, or 0
    bool is_guess; ///< that run has begun in the last read
    size_t passed_frames;
    size_t bare_heads; ///< how many before the last had no frames
};

void chunk_trail_deinit(struct chunk_trail *trail);

struct found_frame;

/// Follows the trail through the first `own` bytes of a read. `frames` are all that have been
/// found, `earlier` of them before this read. Running out of memory just ends the trail.
void chunk_trail_follow(struct chunk_trail *trail, const struct read_request *read, size_t own,
                        const struct found_frame *frames, size_t earlier, size_t frame_count);

#endif
