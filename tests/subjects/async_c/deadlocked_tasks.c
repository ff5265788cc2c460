/// `deadlocked_tasks COUNT`: two tasks in a deadlock, and the rest queued behind them.
#include "../hand_lowered/stage.h"

#include <awaitscope/async.h>
#include <stdlib.h>

static struct ascope_mutex locks[2];

static async void take(struct ascope_mutex *lock)
{
    await(ascope_mutex_lock(lock));
}

static async void take_both(int first)
{
    await(take(&locks[first]));
    await(ascope_yield());
    await(take(&locks[!first]));
}

static async void serve(int first)
{
    await(take_both(first));
}

int main(int argc, char **argv)
{
    for (long i = strtol(argv[argc - 1], NULL, 10); i > 0; i--)
        spawn(serve(i % 2));
    block_on(ascope_yield());
    block_on(ascope_yield());
    hold_still();
}
