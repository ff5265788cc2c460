// Awaits whose code an optimizer merges, in a function that it may inline twice.
#include <awaitscope/async.h>

volatile int visits;
char *volatile walked;

__attribute__((noinline)) void begin(void)
{
    visits = 1;
}

static async int dawdle(void)
{
    begin();
    await(ascope_yield()); // @first
    visits++;              // @second
    await(ascope_yield()); // @third
    visits++;              // @fourth
    await(ascope_yield()); // @fifth
    return visits;         // @sixth
}

static async int stroll(const int laps)
{
    const int start = laps + 1;
    char route[8] = "park";
    walked = route;
    int sum = start + await(dawdle());
    await(ascope_yield());          // @seventh
    visits++;                       // @eighth
    await(ascope_yield());          // @ninth
    sum += await(dawdle()) + start; // @tenth
    return sum;
}

int main(void)
{
    return !block_on(stroll(visits));
}
