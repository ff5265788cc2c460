/// Perf events that run a program each time a thread has used some CPU time.
#ifndef PROBES_CLOCK_EVENTS_H
#define PROBES_CLOCK_EVENTS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/// Zeroed, it has none.
struct clock_events {
    int *descriptors;
    size_t count;
};

/// The threads that these start inherit the events. False, with errno set and none open, on
/// failure; a thread that has ended is none.
bool clock_events_open(struct clock_events *events, const int *threads, size_t count,
                       uint64_t period, int program);

void clock_events_close(struct clock_events *events);

#endif
