// A subject's own record of where its tasks spend their time, in C and C++. After READY, the first
// byte of input starts the second act, which is followed by READY or by the end. The second byte
// asks for the record, as lines of "span NAME START END".
#pragma once

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <time.h>
#include <unistd.h>

enum { MOST_SPANS = 1 << 16, SECOND_ACT_MS = 2500, LONG_ACT_MS = 5000 };

static struct span {
    const char *name;
    long start, end;
} spans[MOST_SPANS + 1];
static long span_count;

static inline long read_clock(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * 1000000000 + now.tv_nsec;
}

static inline struct span *begin_span(const char *name)
{
    long index = __atomic_fetch_add(&span_count, 1, __ATOMIC_RELAXED);
    struct span *span = &spans[index < MOST_SPANS ? index : MOST_SPANS];
    span->start = read_clock(CLOCK_MONOTONIC);
    __atomic_store_n(&span->name, name, __ATOMIC_RELEASE);
    return span;
}

static inline void end_span(struct span *span)
{
    span->end = read_clock(CLOCK_MONOTONIC);
}

static inline long now_ms(void)
{
    return read_clock(CLOCK_MONOTONIC) / 1000000;
}

/// Moves a deadline on, and returns the time to it. Tasks that a stall has brought into step catch
/// up with their own beats, or else a few snapshots would find them all in the same nap.
static inline long time_to_next(long *deadline, long milliseconds)
{
    long left = (*deadline += milliseconds) - now_ms();
    return left > 0 ? left : 1;
}

/// Uses that much of a processor.
static __attribute__((noinline)) void crunch(const char *name, long milliseconds)
{
    struct span *span = begin_span(name);
    long end = read_clock(CLOCK_THREAD_CPUTIME_ID) + milliseconds * 1000000;
    while (read_clock(CLOCK_THREAD_CPUTIME_ID) < end)
        for (int i = 0; i < 100000; i++)
            __asm__ volatile("");
    end_span(span);
}

static inline void await_cue(void)
{
    char byte;
    puts("READY");
    fflush(stdout);
    if (read(STDIN_FILENO, &byte, 1) != 1)
        _exit(0);
}

static inline void perform(void (*second_act)(void))
{
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    await_cue();
    second_act();
    usleep((getenv("LONG_ACT") ? LONG_ACT_MS : SECOND_ACT_MS) * 1000);
    if (!getenv("ENDS_EARLY"))
        await_cue();
    long now = read_clock(CLOCK_MONOTONIC);
    for (struct span *span = spans; span < spans + MOST_SPANS; span++)
        if (__atomic_load_n(&span->name, __ATOMIC_ACQUIRE))
            printf("span %s %ld %ld\n", span->name, span->start, span->end ? span->end : now);
    fflush(stdout);
    _exit(0);
}
