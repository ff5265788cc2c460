/// Telling tasks that pile up for good from a pool that warms up, a backlog, or more load.
#ifndef ENGINE_DIAGNOSIS_LEAKS_H
#define ENGINE_DIAGNOSIS_LEAKS_H

#include "analysis/census.h"
#include "base/arena.h"

#include <awaitscope/finding.h>

struct sample {
    struct word_map counts; ///< by a shape's key
    int64_t elapsed_ms;     ///< since the first, or ASCOPE_NO_TIME
};

typedef VECTOR(struct sample) sample_list;
typedef VECTOR(struct ascope_finding) finding_list;

struct growth {
    const struct census *census; ///< of the last sample, matched with that of the first
    const sample_list *samples;  ///< two or more
    bool follows_tasks;
};

/// Appends the leaks, the fastest first. What they point at is in `arena`. False if out of memory.
bool find_leaks(const struct growth *growth, struct arena *arena, finding_list *findings);

#endif
