/// Sets of a function's variables, by index.
#ifndef LOWERING_PASSES_SETS_H
#define LOWERING_PASSES_SETS_H

#include "base/memory.h"

static inline size_t set_words(size_t members)
{
    return members / 64 + 1;
}

static inline uint64_t *new_set(size_t words)
{
    return allocate(words * sizeof(uint64_t));
}

static inline void set_add(uint64_t *set, size_t member)
{
    set[member / 64] |= UINT64_C(1) << member % 64;
}

static inline void set_remove(uint64_t *set, size_t member)
{
    set[member / 64] &= ~(UINT64_C(1) << member % 64);
}

static inline bool set_has(const uint64_t *set, size_t member)
{
    return set[member / 64] >> member % 64 & 1;
}

/// Adds the members of `more` that are in `mask`, and says whether any was new.
static inline bool set_merge(uint64_t *set, const uint64_t *more, const uint64_t *mask,
                             size_t words)
{
    uint64_t added = 0;
    for (size_t i = 0; i < words; i++) {
        added |= more[i] & mask[i] & ~set[i];
        set[i] |= more[i] & mask[i];
    }
    return added;
}

/// The least member from `member` on, or SIZE_MAX.
static inline size_t set_next(const uint64_t *set, size_t words, size_t member)
{
    for (size_t i = member / 64; i < words; i++) {
        uint64_t bits = i == member / 64 ? set[i] >> member % 64 << member % 64 : set[i];
        if (bits)
            return i * 64 + __builtin_ctzll(bits);
    }
    return SIZE_MAX;
}

#define SET_EACH(member, set, words)                                                               \
    for (size_t member = set_next(set, words, 0); (member) != SIZE_MAX;                            \
         (member) = set_next(set, words, (member) + 1))

#endif
