/// Reading many small objects in few system calls.
#ifndef ENGINE_TARGET_GATHER_H
#define ENGINE_TARGET_GATHER_H

#include "target/target.h"

struct gather {
    size_t count;
    /// Where an object is. Neighbours in ascending order share a read.
    struct range (*locate)(void *context, size_t index);
    /// Receives each object in turn: NULL for one that cannot be read.
    void (*visit)(void *context, size_t index, const uint8_t *bytes);
    void *context;
    /// In place of `visit`: receives all that was read together with each object, from its start.
    void (*visit_run)(void *context, size_t index, struct range run, const uint8_t *bytes);
};

ASCOPE_MUST_CHECK struct ascope_error *target_gather(struct ascope_target *target,
                                                     const struct gather *gather);

#endif
