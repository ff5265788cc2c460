/// Keeping threads apart. A process with one thread pays for no atomic instruction.
#ifndef EXECUTOR_LATCH_H
#define EXECUTOR_LATCH_H

#include <awaitscope/executor/waiters.h>
#include <sys/single_threaded.h>

#define PEEK(place) __atomic_load_n(place, __ATOMIC_RELAXED)
#define POKE(place, value) __atomic_store_n(place, value, __ATOMIC_RELAXED)

/// A compare-and-swap, for an `expected` that was just read from `place`.
#define REPLACE(place, expected, value)                                                            \
    (__libc_single_threaded ? (*(place) = (value), true)                                           \
                            : __atomic_compare_exchange_n(place, expected, value, true,            \
                                                          __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE))

/// Gives the new value.
#define ADD(place, amount)                                                                         \
    (__libc_single_threaded ? (*(place) += (amount))                                               \
                            : __atomic_add_fetch(place, amount, __ATOMIC_ACQ_REL))

enum { LATCH_OPEN, LATCH_HELD, LATCH_WANTED };

#pragma GCC visibility push(hidden)
void ascope_latch_wait(struct ascope_latch *latch);
void ascope_latch_wake(struct ascope_latch *latch);
#pragma GCC visibility pop

static inline void relax(void)
{
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ volatile("yield");
#endif
}

static inline struct ascope_latch *latch_take(struct ascope_latch *latch)
{
    uint32_t open = LATCH_OPEN;
    if (!REPLACE(&latch->word, &open, LATCH_HELD))
        ascope_latch_wait(latch);
    return latch;
}

static inline void latch_drop(struct ascope_latch *latch)
{
    if (__libc_single_threaded)
        latch->word = LATCH_OPEN;
    else if (__atomic_exchange_n(&latch->word, LATCH_OPEN, __ATOMIC_RELEASE) == LATCH_WANTED)
        ascope_latch_wake(latch);
}

static inline void latch_drop_at_exit(struct ascope_latch *const *latch)
{
    latch_drop(*latch);
}

/// Holds a latch until the end of the block.
#define HOLD(latch)                                                                                \
    __attribute__((cleanup(latch_drop_at_exit), unused)) struct ascope_latch *const held_latch =   \
        latch_take(latch)

#endif
