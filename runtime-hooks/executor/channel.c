/// A waiter is not handed a message or a slot, but a turn: one is set aside until it runs. So a
/// cancelled waiter has nothing to put back, and nobody can overtake one.
#include "channel_ends.h"
#include "failure.h"
#include "turn.h"
#include "wait_list.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

enum { FIRST_SLOTS = 8, KEPT_RING_BYTES = 64 << 10 };

struct channel_end {
    struct ascope_waiters waiters;
    size_t turns;
    size_t guards;
};

struct ascope_channel {
    struct ascope_latch latch;
    bool is_closed;
    size_t message_size;
    size_t capacity;
    char *ring; ///< grows on demand, and has a power of two of slots
    size_t slots;
    size_t oldest;
    size_t count;
    struct channel_end senders;
    struct channel_end receivers;
    struct ascope_resource_record *record;
};

struct ascope_channel *ascope_channel_create(const char *name, size_t message_size, size_t capacity)
{
    if (capacity == 0) {
        errno = EINVAL;
        return NULL;
    }
    struct ascope_channel *channel = malloc(sizeof *channel);
    if (!channel)
        return NULL;
    *channel = (struct ascope_channel){.message_size = message_size, .capacity = capacity};
    channel->record =
        ascope_hook_resource_create(channel, name, capacity == ASCOPE_UNBOUNDED ? 0 : capacity);
    return channel;
}

static bool is_in_use(struct ascope_channel *channel)
{
    HOLD(&channel->latch);
    const struct channel_end *in = &channel->senders, *out = &channel->receivers;
    return in->waiters.first || in->turns || in->guards || out->waiters.first || out->turns ||
           out->guards;
}

void ascope_channel_destroy(struct ascope_channel *channel)
{
    if (!channel)
        return;
    if (is_in_use(channel))
        ascope_executor_fail("a channel was destroyed while it was awaited or held; "
                             "close it, and join its tasks first");
    ascope_hook_resource_destroy(channel->record);
    free(channel->ring);
    free(channel);
}

static struct channel_end *end_of(struct ascope_channel *channel, bool is_send)
{
    return is_send ? &channel->senders : &channel->receivers;
}

/// Whether an operation on that end would end at once, if only in failure.
static bool may_go(const struct ascope_channel *channel, bool is_send)
{
    if (is_send)
        return channel->is_closed || channel->count + channel->senders.turns < channel->capacity;
    return channel->count > channel->receivers.turns || (channel->is_closed && !channel->count);
}

static inline void give_turns(struct ascope_channel *channel)
{
    for (int is_send = 0; is_send <= 1; is_send++) {
        struct channel_end *end = end_of(channel, is_send);
        while (end->waiters.first && may_go(channel, is_send)) {
            struct ascope_transfer *transfer = waiters_wake_first(&end->waiters);
            transfer->has_turn = true;
            end->turns++;
        }
    }
}

static __attribute__((noinline)) bool grow_ring(struct ascope_channel *channel)
{
    size_t size = channel->message_size;
    size_t slots = channel->slots ? channel->slots * 2 : channel->capacity == 1 ? 1 : FIRST_SLOTS;
    char *ring = reallocarray(channel->ring, slots, size ? size : 1);
    if (!ring)
        return false;
    // The ring was full, so the newest messages are those before the oldest.
    memcpy(ring + channel->slots * size, ring, channel->oldest * size);
    channel->ring = ring;
    channel->slots = slots;
    return true;
}

static char *slot_at(const struct ascope_channel *channel, size_t index)
{
    return channel->ring +
           ((channel->oldest + index) & (channel->slots - 1)) * channel->message_size;
}

static int put_message(struct ascope_channel *channel, const void *message)
{
    if (channel->is_closed)
        return -EPIPE;
    if (channel->count == channel->slots && !grow_ring(channel))
        return -ENOMEM;
    if (channel->message_size)
        memcpy(slot_at(channel, channel->count), message, channel->message_size);
    channel->count++;
    return 0;
}

static int take_message(struct ascope_channel *channel, void *message)
{
    if (!channel->count)
        return -EPIPE;
    if (message)
        memcpy(message, slot_at(channel, 0), channel->message_size);
    channel->oldest = (channel->oldest + 1) & (channel->slots - 1);
    if (--channel->count == 0 && channel->slots > FIRST_SLOTS &&
        channel->slots * channel->message_size > KEPT_RING_BYTES) {
        free(channel->ring);
        channel->ring = NULL;
        channel->slots = channel->oldest = 0;
    }
    return 0;
}

static inline int complete_transfer(const struct ascope_transfer *transfer)
{
    struct ascope_channel *channel = transfer->channel;
    int result = transfer->is_send ? put_message(channel, transfer->message)
                                   : take_message(channel, transfer->message);
    give_turns(channel);
    return result;
}

static void check_message_size(const struct ascope_transfer *transfer)
{
    if (transfer->size && transfer->size != transfer->channel->message_size)
        ascope_executor_fail("a message of %zu bytes does not suit a channel of messages of %zu",
                             transfer->size, transfer->channel->message_size);
}

static void stop_waiting(struct ascope_transfer *transfer)
{
    struct channel_end *end = end_of(transfer->channel, transfer->is_send);
    waiters_remove(&end->waiters, &transfer->waiter);
    end->turns -= transfer->has_turn;
    transfer->has_turn = false;
    transfer->waiter.job = NULL;
}

bool ascope_transfer_poll(struct ascope_transfer *transfer, struct ascope_run *run)
{
    if (!turn_spend(run))
        return false;
    check_message_size(transfer);
    struct ascope_channel *channel = transfer->channel;
    HOLD(&channel->latch);
    if (transfer->waiter.job ? transfer->has_turn : may_go(channel, transfer->is_send)) {
        stop_waiting(transfer);
        transfer->result = complete_transfer(transfer);
        return true;
    }
    if (!transfer->waiter.job) {
        transfer->waiter.job = run->job;
        waiters_append(&end_of(channel, transfer->is_send)->waiters, &transfer->waiter);
    }
    ascope_run_wait_for(run, transfer->is_send ? ASCOPE_WAIT_SEND : ASCOPE_WAIT_RECEIVE,
                        (uintptr_t)channel);
    return false;
}

void ascope_transfer_cancel(struct ascope_transfer *transfer)
{
    if (!transfer->waiter.job)
        return;
    HOLD(&transfer->channel->latch);
    stop_waiting(transfer);
    give_turns(transfer->channel);
}

int ascope_try_transfer(struct ascope_transfer transfer)
{
    check_message_size(&transfer);
    HOLD(&transfer.channel->latch);
    return may_go(transfer.channel, transfer.is_send) ? complete_transfer(&transfer) : -EAGAIN;
}

void ascope_channel_close(struct ascope_channel *channel)
{
    HOLD(&channel->latch);
    channel->is_closed = true;
    give_turns(channel);
}

void ascope_channel_hold_at(struct ascope_channel *channel, enum ascope_wait_kind end,
                            struct ascope_guard *guard, const struct ascope_place *site)
{
    *guard = (struct ascope_guard){.object = channel, .amount = 1, .kind = end};
    ascope_adopt_at(guard, site);
    HOLD(&channel->latch);
    end_of(channel, end == ASCOPE_WAIT_SEND)->guards++;
}

void ascope_channel_let_go(struct ascope_channel *channel, enum ascope_wait_kind end)
{
    HOLD(&channel->latch);
    if (--end_of(channel, end == ASCOPE_WAIT_SEND)->guards == 0) {
        channel->is_closed = true;
        give_turns(channel);
    }
}
