/// Queues of messages of one size, between any number of tasks and threads.
#ifndef AWAITSCOPE_EXECUTOR_CHANNEL_H
#define AWAITSCOPE_EXECUTOR_CHANNEL_H

#include <awaitscope/executor/locks.h>

struct ascope_channel;

#define ASCOPE_UNBOUNDED SIZE_MAX

/// `capacity` is at least 1, and `name` may be NULL. On failure it gives NULL and sets errno.
struct ascope_channel *ascope_channel_create(const char *name, size_t message_size,
                                             size_t capacity);

/// No operation or guard may still refer to it. NULL is ignored.
void ascope_channel_destroy(struct ascope_channel *channel);

/// Sending fails from now on, and receiving once the messages that are left have been taken.
void ascope_channel_close(struct ascope_channel *channel);

/// Optionally, a guard says who has an end of the channel, which a debugger then shows. Releasing
/// the last guard of either end closes the channel.
void ascope_channel_hold_at(struct ascope_channel *channel, enum ascope_wait_kind end,
                            struct ascope_guard *guard, const struct ascope_place *site);
#define ascope_hold_sender(channel, guard)                                                         \
    ascope_channel_hold_at(channel, ASCOPE_WAIT_SEND, guard, ASCOPE_HERE)
#define ascope_hold_receiver(channel, guard)                                                       \
    ascope_channel_hold_at(channel, ASCOPE_WAIT_RECEIVE, guard, ASCOPE_HERE)

/// Sends or receives, and gives 0, -EPIPE if the channel is closed, or -ENOMEM. The message is
/// copied only as it completes, so one that is cancelled has had no effect. A `size` that is
/// neither 0 nor the channel's ends the program with a message.
struct ascope_transfer {
    struct ascope_waiter waiter;
    struct ascope_channel *channel;
    void *message;
    size_t size;
    int result;
    bool is_send;
    bool has_turn;
};
bool ascope_transfer_poll(struct ascope_transfer *transfer, struct ascope_run *run);
void ascope_transfer_cancel(struct ascope_transfer *transfer);
ASCOPE_OPERATION(ascope_transfer)

static inline struct ascope_transfer ascope_send_sized(struct ascope_channel *channel,
                                                       const void *message, size_t size)
{
    return (struct ascope_transfer){
        {NULL, NULL, NULL}, channel, (void *)(uintptr_t)message, size, 0, true, false};
}

static inline struct ascope_transfer ascope_receive_sized(struct ascope_channel *channel,
                                                          void *message, size_t size)
{
    return (struct ascope_transfer){{NULL, NULL, NULL}, channel, message, size, 0, false, false};
}
#define ascope_send(channel, message) ascope_send_sized(channel, message, ASCOPE_SIZE_AT(message))
#define ascope_receive(channel, message)                                                           \
    ascope_receive_sized(channel, message, ASCOPE_SIZE_AT(message))

/// The same from any thread, with -EAGAIN in place of a wait.
int ascope_try_transfer(struct ascope_transfer transfer);
#define ascope_try_send(channel, message) ascope_try_transfer(ascope_send(channel, message))
#define ascope_try_receive(channel, message) ascope_try_transfer(ascope_receive(channel, message))

#endif
