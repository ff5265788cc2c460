#include "executor_test.h"

static struct ascope_channel *channel;

TEST(a_channel_keeps_its_order_while_it_grows_and_shrinks)
{
    const size_t capacities[] = {1, 3, 100, ASCOPE_UNBOUNDED};
    struct dice dice = {{2}};
    for (size_t i = 0; i < sizeof capacities / sizeof *capacities; i++) {
        channel = ascope_channel_create("numbers", sizeof(long), capacities[i]);
        long sent = 0, received = 0, message;
        for (long step = 0; step < 120000; step++) {
            if (dice_below(&dice, 10) < (step / 30000 % 2 ? 2 : 7)) {
                bool is_full = (size_t)(sent - received) == capacities[i];
                assert_int_equal(ascope_try_send(channel, &sent), is_full ? -EAGAIN : 0);
                sent += !is_full;
            } else if (sent == received) {
                assert_int_equal(ascope_try_receive(channel, &message), -EAGAIN);
            } else {
                assert_int_equal(ascope_try_receive(channel, &message), 0);
                assert_int_equal(message, received++);
            }
        }
        ascope_channel_destroy(channel);
    }
}

TEST(a_channel_needs_room)
{
    assert_null(ascope_channel_create(NULL, 1, 0));
    assert_int_equal(errno, EINVAL);
}

COROUTINE(note_message)
{
    BEGIN;
    RECEIVE(channel);
    note(f->argument);
    note(RESULT(ascope_transfer) == -EPIPE ? '!' : f->value);
    RETURN(0);
}

COROUTINE(close_on_waiters)
{
    BEGIN;
    f->jobs[0] = SPAWN(note_message, 'x');
    LAUNCH(note_message, 'a');
    f->jobs[1] = SPAWN(note_message, 'b');
    YIELD();
    f->value = '1';
    SEND(channel);
    CHECK(ascope_try_receive(channel, &f->value) == -EAGAIN);
    ascope_channel_close(channel);
    ascope_cancel_and_detach(&f->jobs[0]);
    JOIN(&f->jobs[1]);
    SEND(channel);
    CHECK(RESULT(ascope_transfer) == -EPIPE);
    RETURN(0);
}

TEST(a_message_outlives_a_close_and_its_cancelled_receiver)
{
    channel = ascope_channel_create(NULL, sizeof(long), 1);
    assert_trace(CALL(close_on_waiters, 0), "a1b!");
    ascope_channel_destroy(channel);
}

COROUTINE(send_until_refused)
{
    BEGIN;
    do {
        SEND(channel);
        note(RESULT(ascope_transfer) == -EPIPE ? '!' : 's');
    } while (RESULT(ascope_transfer) == 0);
    RETURN(0);
}

COROUTINE(abandon_the_sender)
{
    BEGIN;
    ascope_hold_receiver(channel, &f->guard);
    f->jobs[0] = SPAWN(send_until_refused, 0);
    YIELD();
    ascope_release(&f->guard);
    JOIN(&f->jobs[0]);
    RETURN(0);
}

TEST(a_sender_that_waits_learns_that_the_last_receiver_has_gone)
{
    channel = ascope_channel_create(NULL, sizeof(long), 2);
    assert_trace(CALL(abandon_the_sender, 0), "ss!");
    ascope_channel_destroy(channel);
}

enum { PRODUCERS = 4, CONSUMERS = 3, MESSAGES = IS_SANITIZED ? 3000 : 30000 };
static char times_received[PRODUCERS * MESSAGES];

/// Each transfer races a yield, so that many are cancelled at every stage.
#define TRANSFER_OR_YIELD(transfer)                                                                \
    do {                                                                                           \
        f->branches[f->result % 2] = ascope_branch(ascope_transfer_call(transfer), outcome);       \
        BRANCH(!(f->result % 2), ascope_yield_call(ascope_yield()));                               \
        SELECT(2);                                                                                 \
    } while (RESULT(ascope_select) != f->result++ % 2)

COROUTINE(produce)
{
    void *outcome = NULL;
    BEGIN;
    for (f->value = f->argument; f->value < PRODUCERS * MESSAGES; f->value += PRODUCERS) {
        if (f->argument % 2)
            SEND(channel);
        else
            TRANSFER_OR_YIELD(ascope_send_sized(channel, &f->value, 0));
    }
    RETURN(0);
}

COROUTINE(consume)
{
    static int outcomes[CONSUMERS];
    static long latest[CONSUMERS][PRODUCERS];
    int *outcome = &outcomes[f->argument];
    BEGIN;
    memset(latest[f->argument], 0, sizeof *latest);
    for (;;) {
        TRANSFER_OR_YIELD(ascope_receive(channel, &f->value));
        if (*outcome == -EPIPE)
            RETURN(0);
        times_received[f->value]++;
        CHECK(latest[f->argument][f->value % PRODUCERS] <= f->value);
        latest[f->argument][f->value % PRODUCERS] = f->value;
    }
}

COROUTINE(exchange)
{
    BEGIN;
    ascope_hold_sender(channel, &f->guard);
    for (int i = 0; i < PRODUCERS; i++) {
        struct ascope_call call = CALL(produce, i);
        ascope_hold_sender(channel, &((struct frame *)call.frame)->guard);
        ascope_spawn_detached(NULL, call, NULL);
    }
    ascope_release(&f->guard);
    for (int i = 0; i < CONSUMERS; i++)
        f->jobs[i] = SPAWN(consume, i);
    for (f->counter = 0; f->counter < CONSUMERS; f->counter++)
        JOIN(&f->jobs[f->counter]);
    RETURN(0);
}

TEST(every_message_arrives_once_and_in_order_through_selects)
{
    for (unsigned threads = 0; threads <= MANY_THREADS; threads += 2) {
        memset(times_received, 0, sizeof times_received);
        channel = ascope_channel_create(NULL, sizeof(long), 2);
        run_on(threads, CALL(exchange, 0));
        ascope_channel_destroy(channel);
        for (size_t i = 0; i < sizeof times_received; i++)
            assert_int_equal(times_received[i], 1);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_channel_keeps_its_order_while_it_grows_and_shrinks),
        cmocka_unit_test(a_channel_needs_room),
        cmocka_unit_test(a_message_outlives_a_close_and_its_cancelled_receiver),
        cmocka_unit_test(a_sender_that_waits_learns_that_the_last_receiver_has_gone),
        cmocka_unit_test(every_message_arrives_once_and_in_order_through_selects),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
