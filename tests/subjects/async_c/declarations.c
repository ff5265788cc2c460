// Every kind of local and parameter, kept across suspensions.
#define _GNU_SOURCE
#include "traced.h"

#include <complex.h>
#include <math.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/socket.h>

struct ring {
    struct ring *next;
    int value;
};

struct large {
    long words[40];
};

typedef int triple[3];
typedef int lanes __attribute__((vector_size(16)));

static async void add_to(int *target, int amount)
{
    await(rest());
    *target += amount;
}

static async void qualifiers(const int fixed, register int fast, volatile int shaky,
                             const struct ring whole)
{
    const int derived = now(fixed + 1);
    const int awaited = await(later(derived));
    register long quick = fast * 2L;
    volatile double noisy = 1.5;
    const char *const words[] = {"one", "two"};
    const int pointed_at = 9;
    const int *pointer = &pointed_at;
    static int calls;
    calls++;
    await(rest());
    SHOW(fixed + derived + awaited + quick + fast + shaky + whole.value + *pointer + calls);
    SHOW(noisy * 2 + (double)strlen(words[1]));

    _Atomic int counter = 1;
    atomic_long other = 5;
    counter += await(later(2));
    atomic_fetch_add(&other, await(later(3)));
    await(rest());
    SHOW(counter + atomic_load(&other));
}

static async int parameters(int count, int sized[static 2], triple named, int grid[][2],
                            int callback(int), struct large large, int varying[count])
{
    __auto_type alias = sized;
    __typeof__(&grid[0]) row = grid + 1;
    await(add_to(&count, 1));
    sized++;
    large.words[39]++;
    await(rest());
    return count + *sized + alias[0] + named[2] + (*row)[1] + callback(5) + (int)large.words[39] +
           varying[0];
}

static async void shadows(int x)
{
    int y = 1;
    {
        int x = await(later(10));
        typedef int y;
        {
            y x = 100;
            await(add_to(&x, 1));
            SHOW(x);
        }
        await(rest());
        SHOW(x);
    }
    for (int y = 5; y < 6; y++)
        await(later(y));
    SHOW(x + y);
    int await_count = 0, result = 1, state = 2, all = 3;
    await(rest());
    SHOW(await_count + result + state + all);
}

static async void *allocate(size_t size)
{
    await(rest());
    return calloc(1, size);
}

static async void local_types(void)
{
    typedef struct {
        short a, b;
    } point;
    enum colour { RED = 3, GREEN } colour = GREEN, *to_colour = &colour;
    struct tagged {
        int v;
    } one = {1}, two = {await(later(one.v + 1))}, *both[2] = {&one, &two};
    union {
        float real;
        uint32_t bits;
    } pun = {.real = 1};
    point points[] = {{1, 2}, [3] = {.b = 4}};
    char text[] = "inferred", padded[32] = "padded";
    triple three = {1, 2, 3};
    int (*function)(int) = now, (*to_array)[3] = &three;
    struct ring self = {&self, 7};
    void *selves[] = {selves, &self};
    struct ring *const made = await(allocate(sizeof *made));
    __int128_t wide = (__int128_t)1 << 100;
    long double precise = 0.25L;
    double complex root = 1 + 2 * I;
    lanes vector = {1, 2, 3, 4};
    __attribute__((unused)) int idle;
    __extension__ long long extended = 1;

    await(rest());
    made->value = *to_colour + both[1]->v + points[3].b + function((*to_array)[1]);
    vector[1] += await(later(made->value));
    SHOW(pun.bits);
    SHOW(sizeof points + sizeof text + sizeof padded + strlen(text) + padded[31] + extended);
    SHOW((self.next == &self) + (selves[0] == selves) + (int)(wide >> 99) + precise * 4);
    SHOW(cimag(root) + vector[1] + isnan(creal(root)));
    free(made);
}

static async void alignments(void)
{
    enum { LINE = 64 };
    char before = 1;
    _Alignas(64) char line[10] = "line";
    int page __attribute__((aligned(4096))) = 2;
    _Alignas(double) char small[8];
    struct {
        _Alignas(256) int inside;
    } whole = {3};
    const void *addresses[] = {line, &page, small, &whole};
    await(rest());
    SHOW((uintptr_t)addresses[0] % LINE + (uintptr_t)addresses[1] % 4096 +
         (uintptr_t)addresses[2] % 8 + (uintptr_t)addresses[3] % 256);
    SHOW((addresses[0] == line) + before + page + whole.inside);
}

static async void shared_space(void)
{
    int across = now(1);
    await(rest());
    for (int round = 0; round < 2; round++) {
        {
            int first[100];
            memset(first, 1, sizeof first);
            if (round)
                await(rest());
            across += first[99];
        }
        int carried = across;
        await(rest());
        {
            double second[100] = {[99] = 2};
            if (round)
                await(rest());
            across += (int)second[99];
        }
        await(rest());
        SHOW(across - carried);
    }
}

static async void transparent_unions(void)
{
    struct sockaddr_storage address = {.ss_family = 77};
    socklen_t size = sizeof address;
    await(rest());
    SHOW(getsockname(await(later(-1)), (struct sockaddr *)&address, &size));
    await(rest());
    SHOW(address.ss_family);
}

static inline async int never_called(void)
{
    return await(later(0));
}

async static struct large(make_large)(void)
{
    struct large large = {{[39] = 5}};
    await(rest());
    return large;
}

enum { WIDTH = 1 };

static void show_and_forget(int *value)
{
    SHOW(*value);
}

static async void hidden_names(void)
{
    enum { WIDTH = 5 } width = await(later(WIDTH));
    struct ring {
        long words[4];
    } *ring = &(struct ring){{0, 1, 2, 3}};
    int cleaned __attribute__((cleanup(show_and_forget))) = 6;
    int (*show_and_forget)(int) = now;
    int chosen = width ? now(7), 8 : 9;
    SHOW(await(later(chosen ? now(10), 11 : 12)));
    SHOW(show_and_forget(width) + ring->words[3]);
}

static async int everything(void)
{
    for (int i = 0; i < 2; i++)
        await(qualifiers(1, 2, 3, (struct ring){NULL, 4}));
    int numbers[3] = {1, 2, 3};
    int grid[2][2] = {{1, 2}, {3, 4}};
    SHOW(await(parameters(1, numbers, numbers, grid, now, await(make_large()), numbers)));
    await(shadows(1000));
    await(local_types());
    await(hidden_names());
    await(alignments());
    await(shared_space());
    await(transparent_unions());
    return 0;
}

int main(void)
{
    return block_on(everything());
}
