/// Searching much memory for a few bytes, which memmem() does at a tenth of the speed.
#ifndef ENGINE_BASE_BYTE_SEARCH_H
#define ENGINE_BASE_BYTE_SEARCH_H

#include <stddef.h>
#include <stdint.h>

/// The first place from `at` up to `end` that has the pattern, or NULL. That has at least three
/// bytes, and the search is quick if those are seldom seen together.
const uint8_t *find_bytes(const uint8_t *at, const uint8_t *end, const void *pattern, size_t size);

#endif
