/// What a ptrace stop does to the system call that a thread on this machine is in.
#ifndef ENGINE_TARGET_SYSTEM_CALLS_H
#define ENGINE_TARGET_SYSTEM_CALLS_H

#include "target/architecture.h"

/// Whether a stop goes unnoticed. Any other call could lose its timeout, or return early with half
/// its work done.
bool system_call_survives_stop(long number);

/// What must be known from before a stop to restart a call, on an architecture where the call's
/// result overwrites its first argument.
struct call_in_progress {
    long number; ///< -1 for none
    uint64_t arguments[SYSTEM_CALL_ARGUMENTS];
    uint64_t stack_pointer, program_counter;
};

struct call_in_progress system_call_before_stop(int thread_id);

/// Reads a stopped thread's registers, and has the call that the stop broke made again. `signal` is
/// the one that the thread is about to take, or 0. False if the thread is gone.
bool system_call_after_stop(int thread_id, int signal, const struct call_in_progress *before,
                            struct registers *registers);

#endif
