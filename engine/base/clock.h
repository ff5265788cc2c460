/// Clocks in nanoseconds.
#ifndef ENGINE_BASE_CLOCK_H
#define ENGINE_BASE_CLOCK_H

#include <stdint.h>
#include <time.h>

#define MICROSECOND UINT64_C(1000)
#define MILLISECOND (1000 * MICROSECOND)
#define SECOND (1000 * MILLISECOND)

static inline uint64_t milliseconds_of(uint64_t seconds, uint64_t nanoseconds)
{
    return seconds * (SECOND / MILLISECOND) + nanoseconds / MILLISECOND;
}

/// 0 if the clock cannot be read.
static inline uint64_t clock_read(clockid_t clock)
{
    struct timespec time = {0};
    clock_gettime(clock, &time);
    return time.tv_sec * SECOND + time.tv_nsec;
}

static inline uint64_t clock_now(void)
{
    return clock_read(CLOCK_MONOTONIC);
}

/// `duration` is under a second.
static inline void clock_sleep(uint64_t duration)
{
    nanosleep(&(struct timespec){.tv_nsec = (long)duration}, NULL);
}

#endif
