/// A task takes a lock, and hands its guard to another.
#include "../hand_lowered/stage.h"

#include <awaitscope/async.h>

static struct ascope_mutex till;
static struct ascope_event never;

static async void heir(struct ascope_guard guard)
{
    ascope_adopt(&guard); // @adopts
    await(ascope_event_wait(&never));
    ascope_release(&guard);
}

static async void giver(void)
{
    struct ascope_guard guard = {0};
    await(ascope_mutex_guard(&till, &guard));
    spawn(heir(guard));
    await(ascope_event_wait(&never));
}

int main(void)
{
    spawn(giver());
    block_on(ascope_yield());
    block_on(ascope_yield());
    hold_still();
}
