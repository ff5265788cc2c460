/// Reading the flight recorder's rings. docs/production-tracing.md is the format.
#ifndef ENGINE_RUNTIMES_RECORDER_H
#define ENGINE_RUNTIMES_RECORDER_H

#include "runtimes/tables.h"

#include <awaitscope/recorder_abi.h>

struct recorded_event {
    uint64_t time; ///< CLOCK_MONOTONIC in nanoseconds
    uint64_t task; ///< as a snapshot has it; 0 if its record had been freed
    uint64_t detail;
    int thread;
    uint8_t kind;     ///< an enum ascope_event_kind
    uint8_t state;    ///< the enum ascope_record_state that the task was in
    bool follows_gap; ///< the thread's events before it were overwritten unread
};

typedef VECTOR(struct recorded_event) event_list;

struct recorder_copy {
    uint64_t list;   ///< the address of the pointer to the newest ring
    uint64_t newest; ///< as it was last seen
    uint32_t number;
};

struct ring_reader {
    uint64_t address;
    uint32_t copy;
    uint64_t read; ///< how many events have been, or were lost
};

struct recorder {
    struct ascope_target *target;
    VECTOR(struct recorder_copy) copies;
    VECTOR(struct ring_reader) rings;
    struct ascope_ring_event *buffer;
    uint64_t written; ///< by all threads, as of the last drain
    uint64_t lost;
};

/// Both are false if out of memory.
bool recorder_init(struct recorder *recorder, const struct tables *tables);

/// Appends the events that are new since the last call, thread by thread.
bool recorder_drain(struct recorder *recorder, event_list *events);

void recorder_deinit(struct recorder *recorder);

#endif
