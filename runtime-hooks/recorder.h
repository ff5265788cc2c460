/// Each event of a task's life goes to a USDT probe and to its thread's ring.
#ifndef RUNTIME_HOOKS_RECORDER_H
#define RUNTIME_HOOKS_RECORDER_H

#include "tables.h"

#include <awaitscope/recorder_abi.h>

#define STAP_SDT_ARG_CONSTRAINT r
#include <sys/sdt.h>

#pragma GCC visibility push(hidden)

extern bool ascope_recorder_is_off;

void ascope_recorder_write(uint64_t task, uint64_t detail, unsigned kind, unsigned state);

/// Hands the thread's ring on to the next thread that needs one.
void ascope_recorder_leave(void);

#pragma GCC visibility pop

// In fixed registers, so that a tracer need not interpret the operands of each site.
#ifdef __x86_64__
#define IN_REGISTER(name) __asm__(name)
#else
#define IN_REGISTER(name)
#endif

/// Comes before the hook changes the record, and gives the event. A probe's name is a token.
#define PROBE_EVENT(probe, event_kind, record, event_detail)                                       \
    ({                                                                                             \
        struct ascope_ring_event event_ = {                                                        \
            .task = (record)->id,                                                                  \
            .detail = (event_detail),                                                              \
            .kind = (event_kind),                                                                  \
            .state =                                                                               \
                __atomic_load_n(&(record)->status, __ATOMIC_RELAXED) & ASCOPE_STATUS_STATE_MASK};  \
        register uint64_t first_ IN_REGISTER("rdi") = event_.task;                                 \
        register uint64_t second_ IN_REGISTER("rsi") = event_.detail;                              \
        register uint64_t third_ IN_REGISTER("rdx") = (uintptr_t)(record);                         \
        STAP_PROBE3(awaitscope, probe, first_, second_, third_);                                   \
        event_;                                                                                    \
    })

/// As the last thing that a hook does, this is a jump, for which it need save no registers.
static inline void record_event(struct ascope_ring_event event)
{
    if (!ascope_recorder_is_off)
        ascope_recorder_write(event.task, event.detail, event.kind, event.state);
}

#endif
