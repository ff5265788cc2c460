/// Stopping threads so that they go on unharmed, whatever becomes of us.
#ifndef ENGINE_TARGET_INTERRUPT_H
#define ENGINE_TARGET_INTERRUPT_H

#include "base/vector.h"
#include "target/system_calls.h"

struct interrupted_thread {
    int id;
    bool is_stopped;
    bool has_exited;
    int signal; ///< one that it was about to take, and takes when it goes on
    struct call_in_progress call;
    struct registers registers;
};

struct interruption {
    VECTOR(struct interrupted_thread) threads;
};

/// Calls `work`, then lets every thread that it stopped go on. Returns for how many nanoseconds
/// any was stopped.
uint64_t interruption_run(void (*work)(struct interruption *, void *context), void *context);

/// Asks a thread to stop. False with errno set if it cannot be traced.
bool interruption_request(struct interruption *interruption, int thread_id);

/// Waits until each thread that was asked has stopped or exited. False if one does not in time.
bool interruption_wait(struct interruption *interruption);

#endif
