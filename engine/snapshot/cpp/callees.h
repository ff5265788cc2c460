/// Which functions a rehearsal runs, and what the others are taken to do.
#ifndef ENGINE_SNAPSHOT_CPP_CALLEES_H
#define ENGINE_SNAPSHOT_CPP_CALLEES_H

#include "debuginfo/program.h"

enum callee_kind {
    CALLEE_RUN,
    CALLEE_IGNORED,
    CALLEE_FAILS,
    CALLEE_ALLOCATES,
    CALLEE_COPIES,
    CALLEE_LOCKS,
    CALLEE_UNLOCKS
};

struct callee {
    enum callee_kind kind;
    uint64_t code; ///< of one that is run: past any linker's stub
};

/// `address` is where a call or a jump leads.
struct callee callee_at(struct program *program, uint64_t address);

#endif
