/// The series of one metric whose labels come from a target, and so must be kept few.
#ifndef ENGINE_EXPORT_SERIES_H
#define ENGINE_EXPORT_SERIES_H

#include "base/arena.h"
#include "base/word_map.h"

struct series {
    const char *labels;   ///< as they stand between the braces
    const char *fallback; ///< where it is counted if there are too many; one of a fixed few
    uint64_t count;
};

/// A zeroed one with an arena is empty.
struct series_set {
    struct arena *arena; ///< records a failed allocation for all
    VECTOR(struct series) all;
    struct word_map by_labels; ///< to an index, plus one
};

struct label_budget {
    size_t most_at_once;
    size_t most_ever;
    struct word_map admitted;
};

/// Makes `name="value"`, with the value cut short and escaped.
const char *series_label(struct arena *arena, const char *name, const char *value);

void series_add(struct series_set *set, struct series series);

/// Keeps the largest that the budget allows, and counts the rest under their fallbacks.
void series_bound(struct series_set *set, struct label_budget *budget);

void series_set_deinit(struct series_set *set);

#endif
