// Awaits in every kind of statement, and every way of leaving a scope.
#include "traced.h"

#include <alloca.h>
#include <setjmp.h>

static async void loops(void)
{
    for (int i = await(later(0)), step = 1; i < await(later(5)); i += await(later(step))) {
        if (i == 1)
            continue;
        if (await(later(i)) == 3)
            break;
        int fresh = i * 2;
        await(rest());
        SHOW(fresh);
    }
    int n = 0;
    do {
        if (++n == 2)
            continue;
        SHOW(n);
    } while (await(later(n)) < 3);
    while (await(later(n--)))
        switch (n) {
        case 1:
            continue;
        case 2:
            break;
        default:
            SHOW(n);
        }
    if (await(later(0)))
        SHOW(1);
    else if (now(0))
        SHOW(2);
    else if (await(later(3)))
        SHOW(3);
    else
        SHOW(4);

    int total = 0;
#pragma GCC unroll 2
    for (int i = 0; i < 4; i++)
        total += await(later(i));
#pragma GCC unroll 2
    for (int i = 0; i < 4; i++)
        total += i;
    await(rest());
    SHOW(total);
}

static async int duffs_device(int count)
{
    int sum = 0;
    int rounds = (count + 2) / 3;
    switch (await(later(count % 3))) {
    case 0:
        do {
            sum += await(later(1));
            __attribute__((fallthrough));
        case 2:
            sum += await(later(10));
            __attribute__((fallthrough));
        case 1:
            sum += await(later(100));
        } while (--rounds > 0);
    }
    return sum;
}

static async int jumps(int n)
{
    int *pointer = NULL;
again:
    await(rest());
    if (pointer)
        SHOW(*pointer);
    int declared_late = n;
    pointer = &declared_late;
    if (--n > 0)
        goto again;

    goto inside;
    for (; n < 3; n++) {
        int skipped;
        SHOW(n);
    inside:
        skipped = n + 7;
        await(rest());
        SHOW(skipped);
    }

    void *next = __extension__ && second;
first:
    await(later(1));
    __extension__({ goto *next; });
second:
    next = __extension__ && third;
    goto first;
third:
    return n;
}

static void say(int *value)
{
    printf("cleanup %d\n", *value);
}
#define SAID __attribute__((cleanup(say)))

static async int cleanups(int way)
{
    SAID int outer = 1, second = await(later(2));
    for (int i SAID = 10; i < 13; i++) {
        int inner SAID = 20 + i;
        await(rest());
        if (i == 10)
            continue;
        {
            int outer SAID = 40;
            if (way == 0)
                break;
            if (way == 1)
                goto out;
            if (way == 2)
                return outer + inner + await(later(second));
        }
        inner++;
    }
    outer += __extension__({
        int brief SAID = 50;
        brief + 1;
    });
out:
    outer++;
    return outer;
}

static async int native_frames(int n)
{
    {
        int lengths[n];
        lengths[n - 1] = 4;
        n = lengths[n - 1] + (int)sizeof lengths;
    }
    int sized[await(later(n))];
    char *room = alloca(n);
    room[0] = 1;
    jmp_buf back;
    if (!setjmp(back))
        longjmp(back, 1);
    return (int)sizeof sized;
}

static async int is_odd(unsigned n);

static async int is_even(unsigned n)
{
    return n == 0 || await(is_odd(n - 1));
}

static async int is_odd(unsigned n)
{
    await(ascope_yield());
    return n != 0 && await(is_even(n - 1));
}

static async long fibonacci(int n)
{
    if (n < 2)
        return await(ascope_yield()), n;
    return await(fibonacci(n - 1)) + await(fibonacci(n - 2));
}

static async int everything(void)
{
    await(loops());
    for (int i = 3; i < 6; i++)
        SHOW(await(duffs_device(i)));
    SHOW(await(jumps(2)));
    for (int way = 0; way < 4; way++)
        SHOW(await(cleanups(way)));
    SHOW(await(native_frames(3)));
    SHOW(await(is_even(1001)));
    SHOW(await(fibonacci(12)));
    return 0;
}

int main(void)
{
    return block_on(everything());
}
