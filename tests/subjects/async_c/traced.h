// What the subjects that are compared with plain C share.
#include <awaitscope/async.h>
#include <stdio.h>
#include <string.h>

#define SHOW(...) printf("%s:%d: %lld\n", __func__, __LINE__, (long long)(__VA_ARGS__))

// Whatever was wrongly left on the native stack is gone after this.
static __attribute__((noinline)) void spoil_the_stack(void)
{
    volatile char junk[8192];
    for (size_t i = 0; i < sizeof junk; i++)
        junk[i] = (char)0xa5;
}

static async void rest(void)
{
    await(ascope_yield());
    spoil_the_stack();
    await(ascope_yield());
}

static int now(int value)
{
    printf("now %d\n", value);
    return value;
}

static async int later(int value)
{
    await(rest());
    return now(value);
}
