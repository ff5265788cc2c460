/// The flight recorder's rings, as a reader in another process finds them.
/// docs/production-tracing.md says how they are read.
#ifndef AWAITSCOPE_RECORDER_ABI_H
#define AWAITSCOPE_RECORDER_ABI_H

#include <awaitscope/abi.h>

/// A second note of each copy of the library. It holds the distance, as the registry's does, to a
/// word that points at the newest `struct ascope_ring`.
#define ASCOPE_NOTE_RINGS 2

/// Each has a USDT probe of its name, and says what its `detail` is.
enum ascope_event_kind {
    ASCOPE_EVENT_SPAWN,  ///< the key of the task's type
    ASCOPE_EVENT_RUN,    ///< likewise
    ASCOPE_EVENT_PARK,   ///< the wait word
    ASCOPE_EVENT_YIELD,  ///< the `queued` word: it was queued again with no park
    ASCOPE_EVENT_WAKE,   ///< the id of the task that woke it, or 0
    ASCOPE_EVENT_FINISH, ///< 0; also for a task that is released unfinished
    ASCOPE_EVENT_KIND_COUNT,
};

struct ascope_ring_event {
    uint64_t ticks;
    uint64_t task; ///< meaningless if `state` is ASCOPE_RECORD_FREE
    uint64_t detail;
    uint32_t thread;
    uint16_t kind;
    uint16_t state; ///< the ascope_record_state that the task was in
};

enum { ASCOPE_RING_EVENTS = 4096, ASCOPE_RING_SCALE_SHIFT = 32 };

/// One thread at a time writes a ring, and a ring is never freed. Event number N goes to
/// `events[N % ASCOPE_RING_EVENTS]`, and then `written` counts it. So the oldest may be torn.
struct ascope_ring {
    uint64_t older; ///< the next ring, or 0
    uint64_t written;
    uint64_t origin_ticks;
    uint64_t origin_ns; ///< CLOCK_MONOTONIC at that moment
    uint64_t scale;     ///< nanoseconds a tick, shifted left; measured again as the ring ages
    uint64_t is_taken;
    uint64_t running; ///< 0, or where its thread keeps the address of the record that it last ran
    uint64_t reserved;
    struct ascope_ring_event events[ASCOPE_RING_EVENTS];
};

#endif
