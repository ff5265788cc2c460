/// Streaming all writable memory through a small buffer, on a few threads, in search of some words.
#ifndef ENGINE_RUNTIMES_MEMORY_SCAN_H
#define ENGINE_RUNTIMES_MEMORY_SCAN_H

#include "base/parallel.h"
#include "base/word_map.h"
#include "target/target.h"

/// For a loop over words that the compiler can vectorize: the width is chosen at run time.
#ifdef __x86_64__
#define VECTORIZED __attribute__((target_clones("avx2", "default")))
#else
#define VECTORIZED
#endif

/// A part of memory, and the places in it that may hold a key.
struct sifted_read {
    const struct read_request *read; ///< goes a little past its own part, where memory does
    size_t own;                      ///< in bytes
    const uint32_t *places;          ///< as indices of words, in order
    size_t place_count;
};

struct memory_scan {
    struct ascope_target *target;
    const struct ascope_capture_options *options;
    const struct word_map *keys; ///< not empty
    size_t key_position;         ///< a place has the key in its first word, or with 1 its second
    /// Job 0 gets the lowest addresses, and each job its reads in order. Jobs run at once.
    void (*visit)(void *context, size_t job, const struct sifted_read *sifted);
    void *context;
};

uint64_t memory_scan_size(const struct ascope_target *target);

/// Takes parallel_job_count() of the size as its number of jobs. False if out of memory.
bool memory_scan_run(const struct memory_scan *scan);

#endif
