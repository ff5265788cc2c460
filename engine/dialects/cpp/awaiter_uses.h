/// What the instructions of an await tell of its awaiter.
#ifndef ENGINE_DIALECTS_CPP_AWAITER_USES_H
#define ENGINE_DIALECTS_CPP_AWAITER_USES_H

#include "dialects/cpp/coroutine.h"

/// One instruction on a path through a suspension or a resumption.
struct observation {
    struct coroutine *coroutine;
    const struct body *body;
    struct suspension *suspension;
    uint32_t index;
    const struct machine *before;
    const struct machine *after;
    struct effect effect;
    bool is_suspending;
};

/// The instruction calls one of the awaiter's member functions.
void observe_awaiter_call(const struct observation *seen, const char *symbol, uint64_t address);

/// The instruction is in the inlined scope of one.
void observe_inlined_awaiter(const struct observation *seen, uint32_t scope);

/// The instruction is on the way from storing the state to returning.
void observe_hand_over(const struct observation *seen);

/// Once all states are traced, forgets an awaiter's type if its only sign is an inlined
/// await_resume() that other states run too: awaiters of different types can have that alike.
void suspension_doubt_shared_awaiter(struct suspension *suspension);

#endif
