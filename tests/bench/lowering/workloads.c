// The lowering's benchmarks. workloads.cpp has the same ones as C++20 coroutines.
#include "measure.h"

#include <awaitscope/async.h>

static async long leaf(long value, enum leaf_kind kind)
{
    if (kind != LEAF_READY)
        await(ascope_yield());
    if (kind == LEAF_PARKED)
        await(ascope_yield());
    return opaque(value);
}

#define LEVEL(name, inner)                                                                         \
    static async long name(long value, enum leaf_kind kind)                                        \
    {                                                                                              \
        return await(inner(value + 1, kind)) ^ value;                                              \
    }
EACH_LEVEL(LEVEL)

static async long recurse(long value, int depth)
{
    if (!depth)
        return await(leaf(value, LEAF_YIELDS));
    return await(recurse(value + 1, depth - 1)) ^ value;
}

static async long run_chains(long rounds, enum leaf_kind kind)
{
    long sum = 0;
    for (long i = 0; i < rounds; i++)
        sum += await(top(i, kind));
    return sum;
}

static async long run_recursion(long rounds)
{
    long sum = 0;
    for (long i = 0; i < rounds; i++)
        sum += await(recurse(i, DEPTH));
    return sum;
}

static generator(long) count(long limit)
{
    for (long i = 0; i < limit; i++)
        yield(i * 3);
}

static async long park(long tasks)
{
    long before = resident_bytes();
    for (long i = 0; i < tasks; i++)
        spawn(top(i, LEAF_PARKED));
    await(ascope_yield());
    return resident_bytes() - before;
}

long chain_workload(long rounds, enum leaf_kind kind)
{
    return block_on(run_chains(rounds, kind));
}

long recursion_workload(long rounds)
{
    return block_on(run_recursion(rounds));
}

long generator_workload(long steps)
{
    long sum = 0;
    long value;
    for_each_yield (value, count(steps))
        sum += opaque(value);
    return sum;
}

long parked_bytes(long tasks)
{
    return block_on(park(tasks));
}
