/// A pthread mutex would make every task and lock 36 bytes larger.
#include "latch.h"

#include <errno.h>
#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { LATCH_SPINS = 64 };

static void futex(struct ascope_latch *latch, int operation, uint32_t value)
{
    int saved = errno;
    syscall(SYS_futex, &latch->word, operation, value, NULL);
    errno = saved;
}

void ascope_latch_wait(struct ascope_latch *latch)
{
    for (int spin = 0; spin < LATCH_SPINS; spin++) {
        uint32_t word = PEEK(&latch->word);
        if (word == LATCH_OPEN && REPLACE(&latch->word, &word, LATCH_HELD))
            return;
        relax();
    }
    while (__atomic_exchange_n(&latch->word, LATCH_WANTED, __ATOMIC_ACQUIRE) != LATCH_OPEN)
        futex(latch, FUTEX_WAIT_PRIVATE, LATCH_WANTED);
}

void ascope_latch_wake(struct ascope_latch *latch)
{
    futex(latch, FUTEX_WAKE_PRIVATE, 1);
}
