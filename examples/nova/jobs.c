/// jobs.nova as Nova would lower it: tag k means await k, whose future is in a temporary.
#include "../announce.h"
#include "nova.h"

#define MILLISECOND INT64_C(1000000)
#define HOUR (3600000 * MILLISECOND)

nova_poll poll_fetch, poll_load, poll_guard, poll_follow;

static enum nova_status finish(int64_t *state, int64_t output)
{
    state[STATE_SLOT_OUTPUT] = output;
    return POLL_READY;
}

enum nova_status poll_fetch(int64_t *state)
{
    if (state[STATE_SLOT_TAG] == 0)
        TEMP(2) = nova_sleep_future(TEMP(1));
    state[STATE_SLOT_TAG] = 1;
    return nova_await(&TEMP(2)) ? finish(state, TEMP(0) * 2) : POLL_PENDING;
}

enum nova_status poll_load(int64_t *state)
{
    if (state[STATE_SLOT_TAG] == 0)
        TEMP(2) = nova_future(poll_fetch, 3, TEMP(0), TEMP(1));
    state[STATE_SLOT_TAG] = 1;
    return nova_await(&TEMP(2)) ? finish(state, TEMP(2) + 1) : POLL_PENDING;
}

enum nova_status poll_guard(int64_t *state)
{
    if (state[STATE_SLOT_TAG] == 0)
        TEMP(2) = nova_timeout_future(TEMP(0), nova_future(poll_load, 3, 7, TEMP(1)));
    state[STATE_SLOT_TAG] = 1;
    return nova_await(&TEMP(2)) ? finish(state, TEMP(2)) : POLL_PENDING;
}

enum nova_status poll_follow(int64_t *state)
{
    if (state[STATE_SLOT_TAG] == 0) {
        TEMP(1) = nova_yield_future();
        state[STATE_SLOT_TAG] = 1;
    }
    if (state[STATE_SLOT_TAG] == 1) {
        if (!nova_await(&TEMP(1)))
            return POLL_PENDING;
        TEMP(1) = nova_join_future(TEMP(0));
        state[STATE_SLOT_TAG] = 2;
    }
    return nova_await(&TEMP(1)) ? finish(state, TEMP(1)) : POLL_PENDING;
}

int main(void)
{
    int64_t loader = nova_spawn(nova_future(poll_load, 3, 20, MILLISECOND));
    printf("loaded %ld\n", nova_block_on(nova_future(poll_follow, 2, loader, 0), NULL));
    printf("elapsed %ld\n", nova_block_on(nova_future(poll_guard, 3, MILLISECOND, HOUR), NULL));

    int64_t guard = nova_spawn(nova_future(poll_guard, 3, HOUR, 2 * HOUR));
    nova_spawn(nova_future(poll_load, 3, 5, HOUR));
    // Ids are handed out in order, so these two wait for each other, and the last behind them.
    int64_t first = nova_spawn(nova_future(poll_follow, 2, guard + 3, 0));
    nova_spawn(nova_future(poll_follow, 2, first, 0));
    return (int)nova_block_on(nova_future(poll_follow, 2, first, 0), announce);
}
