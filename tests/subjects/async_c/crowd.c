/// `crowd COUNT STRIDE`: tasks of several shapes, which their numbers decide. They allocate their
/// inner frames in steps of STRIDE, so any but 1 scatters those. It has no factor of COUNT.
#include "../hand_lowered/stage.h"

#include <awaitscope/async.h>
#include <stdlib.h>

static struct ascope_event evens, odds;

static async long descend(long number, long depth)
{
    if (depth)
        return await(descend(number, depth - 1)) + number; // @deeper
    await(ascope_event_wait(number % 2 ? &odds : &evens)); // @bottom
    return number;
}

static async long member(long number, struct ascope_event *gate)
{
    await(ascope_event_wait(gate));
    return await(descend(number, number % 3)); // @member
}

int main(int argc, char **argv)
{
    long count = strtol(argv[argc - 2], NULL, 10), stride = strtol(argv[argc - 1], NULL, 10);
    struct ascope_event *gates = calloc(count, sizeof *gates);
    for (long number = 0; number < count; number++)
        spawn(member(number, &gates[number]));
    block_on(ascope_yield());
    for (long i = 0; i < count; i++)
        ascope_event_set(&gates[i * stride % count]);
    block_on(ascope_yield());
    hold_still();
}
