/// `parked_tasks COUNT`: COUNT tasks three frames deep.
#include "../hand_lowered/stage.h"

#include <awaitscope/async.h>
#include <stdlib.h>

static struct ascope_event never;

static async int leaf(int key)
{
    await(ascope_event_wait(&never));
    return key;
}

static async int middle(int key)
{
    return await(leaf(key)) + key;
}

static async int root(int key)
{
    return await(middle(key)) + key;
}

int main(int argc, char **argv)
{
    for (int key = (int)strtol(argv[argc - 1], NULL, 10); key > 0; key--)
        spawn(root(key));
    block_on(ascope_yield());
    hold_still();
}
