/// cmocka with the headers that it needs, and repeatable random numbers.
#ifndef TESTS_UNIT_UNIT_TEST_H
#define TESTS_UNIT_UNIT_TEST_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

#include <cmocka.h>

#define TEST(name) static void name(void **state __attribute__((unused)))

/// POSIX fixes the sequence of jrand48(), so a failure repeats on every machine.
struct dice {
    unsigned short seed[3];
};

static inline uint64_t dice_word(struct dice *dice)
{
    uint64_t high = (uint32_t)jrand48(dice->seed);
    return high << 32 | (uint32_t)jrand48(dice->seed);
}

static inline uint64_t dice_below(struct dice *dice, uint64_t limit)
{
    return dice_word(dice) % limit;
}

#endif
