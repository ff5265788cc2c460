/// Each event of a task's life goes to a USDT probe and to its thread's ring.
#ifndef RUNTIME_HOOKS_RECORDER_H
#define RUNTIME_HOOKS_RECORDER_H

#include "tables.h"

#include <awaitscope/recorder_abi.h>
#include <time.h>

#define STAP_SDT_ARG_CONSTRAINT r
#include <sys/sdt.h>

#pragma GCC visibility push(hidden)

struct recorder_thread {
    struct ascope_ring *ring;
    uint64_t next_check; ///< the ticks at which the ring needs seeing to; 0 without one
};

extern _Thread_local struct recorder_thread ascope_recorder_thread;
extern bool ascope_recorder_is_off;

/// Finds the thread a ring, or measures its clock again. False if it has none.
bool ascope_recorder_check(void);

/// Hands the thread's ring on to the next thread that needs one.
void ascope_recorder_leave(void);

#pragma GCC visibility pop

static inline uint64_t monotonic_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * UINT64_C(1000000000) + now.tv_nsec;
}

#ifdef __x86_64__
#define READ_TICKS __builtin_ia32_rdtsc
// In fixed registers, so that a tracer need not interpret the operands of each site.
#define IN_REGISTER(name) __asm__(name)
#else
#define READ_TICKS monotonic_ns
#define IN_REGISTER(name)
#endif

static inline void record_in_ring(enum ascope_event_kind kind, uint64_t id, uint64_t detail,
                                  unsigned state)
{
    if (ascope_recorder_is_off)
        return;
    uint64_t ticks = READ_TICKS();
    if (__builtin_expect(ticks >= ascope_recorder_thread.next_check, 0) && !ascope_recorder_check())
        return;
    struct ascope_ring *ring = ascope_recorder_thread.ring;
    uint64_t number = ring->written;
    ring->events[number % ASCOPE_RING_EVENTS] =
        (struct ascope_ring_event){ticks, id, detail, ascope_tables_thread.id, kind, state};
    publish(&ring->written, number + 1);
}

/// Comes before the hook changes the record. A macro, since a probe's name is a token.
#define RECORD_EVENT(probe, kind, task, detail)                                                    \
    do {                                                                                           \
        uint64_t id_ = (task)->id, detail_ = (detail);                                             \
        record_in_ring(kind, id_, detail_,                                                         \
                       __atomic_load_n(&(task)->status, __ATOMIC_RELAXED) &                        \
                           ASCOPE_STATUS_STATE_MASK);                                              \
        register uint64_t first_ IN_REGISTER("rdi") = id_;                                         \
        register uint64_t second_ IN_REGISTER("rsi") = detail_;                                    \
        register uint64_t third_ IN_REGISTER("rdx") = (uintptr_t)(task);                           \
        STAP_PROBE3(awaitscope, probe, first_, second_, third_);                                   \
    } while (0)

#endif
