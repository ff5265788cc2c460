// What the programs of lowering_generator.py share.
//
// With STAGED, the lowered program stops at each rest() until it is told to go on, and the plain
// one prints there what a dump should show, from a stack of call sites that it keeps.
#include <awaitscope/async.h>
#include <stdio.h>

struct pair {
    unsigned a;
    unsigned b : 9;
};

struct site {
    const char *function;
    int line;
    struct watched {
        const char *name;
        const volatile unsigned *value;
    } * locals;
};

#if defined STAGED && !defined AWAITSCOPE_ASYNC_H
static const struct site *sites[64];
static int site_count;

static void leave(int *count)
{
    site_count = *count;
}

#define AT(...) (&(struct site){__func__, __LINE__, (struct watched[]){__VA_ARGS__{0}}})
#define ENTER                                                                                      \
    int outer_count __attribute__((cleanup(leave))) = site_count;                                  \
    sites[site_count++] = site

static void rest(const struct site *site)
{
    ENTER;
    for (int i = site_count - 1; i > 0; i--) {
        printf("frame %s %d", sites[i]->function, sites[i]->line);
        for (const struct watched *local = sites[i]->locals; local->name; local++)
            printf(" %s=%u", local->name, *local->value);
        puts("");
    }
    puts("READY");
}
#else
#define AT(...) NULL
#define ENTER (void)site

static async void rest(const struct site *site)
{
    ENTER;
#ifdef STAGED
    char byte;
    puts("READY");
    fflush(stdout);
    await(ascope_read(0, &byte, 1));
#else
    await(ascope_yield());
#endif
}
#endif

// The order of unsequenced calls does not show in `sum`. That of one call's statements
// shows in `trace`, which is added to `sum` as the call ends.
static unsigned sum, trace;

static unsigned effect(unsigned value)
{
    sum += value * 2654435761U + 1;
    return value ^ 0x55;
}

static void note(unsigned value)
{
    trace = (trace ^ value) * 16777619U + 1;
}

static unsigned begin_trace(void)
{
    unsigned outer = trace;
    trace = 0;
    return outer;
}

static void end_trace(const unsigned *outer)
{
    effect(trace);
    trace = *outer;
}
#define TRACED const unsigned outer_trace __attribute__((cleanup(end_trace))) = begin_trace()

static void note_at(unsigned *value)
{
    note(*value);
}

static async unsigned later(const struct site *site, unsigned value)
{
    ENTER;
    await(rest(AT({"value", &value}, )));
    return effect(value);
}

static async void bump(const struct site *site, unsigned *target, unsigned amount)
{
    ENTER;
    await(rest(AT({"amount", &amount}, )));
    *target += amount;
}

static async struct pair pair_of(const struct site *site, unsigned a, unsigned b)
{
    ENTER;
    if (a & 1)
        await(rest(AT({"a", &a}, {"b", &b}, )));
    return (struct pair){a, b & 511};
}

static async unsigned total(const struct site *site, const unsigned *values, unsigned count)
{
    ENTER;
    await(rest(AT({"count", &count}, )));
    return values[0] + values[count - 1] * 3;
}
