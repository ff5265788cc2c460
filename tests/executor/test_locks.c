#include "executor_test.h"

static struct ascope_mutex mutex;
static struct ascope_rwlock table;
static struct ascope_semaphore slots = {.initial = 3};
static struct ascope_event event;

/// Lets every other task run until it waits.
#define SETTLE()                                                                                   \
    for (f->counter = 0; f->counter < 20; f->counter++)                                            \
    YIELD()

COROUTINE(note_under_mutex)
{
    BEGIN;
    ACQUIRE(ascope_mutex_lock(&mutex));
    note(f->argument);
    ascope_mutex_unlock(&mutex);
    RETURN(0);
}

COROUTINE(queue_for_mutex)
{
    BEGIN;
    CHECK(ascope_try(ascope_mutex_lock(&mutex)));
    f->jobs[0] = SPAWN(note_under_mutex, 'x');
    LAUNCH(note_under_mutex, 'a');
    f->jobs[1] = SPAWN(note_under_mutex, 'y');
    LAUNCH(note_under_mutex, 'b');
    SETTLE();
    // One is cancelled in the queue, and one after the lock was handed to it.
    ascope_cancel_and_detach(&f->jobs[1]);
    ascope_mutex_unlock(&mutex);
    ascope_cancel_and_detach(&f->jobs[0]);
    CHECK(!ascope_try(ascope_mutex_lock(&mutex)));
    AWAIT_CALL(note_under_mutex, 'c');
    RETURN(0);
}

TEST(a_mutex_is_fair_and_survives_cancelled_waiters)
{
    assert_trace(CALL(queue_for_mutex, 0), "abc");
}

COROUTINE(note_under_rwlock)
{
    BEGIN;
    if (f->argument >= 'a')
        ACQUIRE(ascope_read_lock(&table, &f->guard));
    else
        ACQUIRE(ascope_write_lock(&table, &f->guard));
    note(f->argument);
    YIELD();
    note(f->argument);
    RETURN(0);
}

COROUTINE(mix_readers_and_writers)
{
    BEGIN;
    for (const char *letter = "abWcdX"; *letter; letter++)
        LAUNCH(note_under_rwlock, *letter);
    SETTLE();
    ACQUIRE(ascope_read_lock(&table, &f->guard));
    f->jobs[0] = SPAWN(note_under_rwlock, 'Y');
    LAUNCH(note_under_rwlock, 'e');
    SETTLE();
    note('.');
    ascope_cancel_and_detach(&f->jobs[0]);
    SETTLE();
    RETURN(0);
}

TEST(readers_share_and_wait_behind_a_writer)
{
    assert_trace(CALL(mix_readers_and_writers, 0), "ababWWcdcdXX.ee");
}

COROUTINE(use_up_permits)
{
    static struct ascope_semaphore signals;
    BEGIN;
    if (f->argument) {
        ACQUIRE(ascope_semaphore_acquire(&signals, f->argument, NULL));
        note('0' + f->argument);
        RETURN(0);
    }
    LAUNCH(use_up_permits, 3);
    LAUNCH(use_up_permits, 1);
    for (f->value = 0; f->value < 2; f->value++) {
        SETTLE();
        note('.');
        ascope_semaphore_post(&signals, 2);
    }
    SETTLE();
    CHECK(!ascope_try(ascope_semaphore_acquire(&signals, 1, NULL)));
    RETURN(0);
}

TEST(a_small_request_does_not_overtake_a_large_one)
{
    assert_trace(CALL(use_up_permits, 0), "..31");
}

COROUTINE(note_after_event)
{
    BEGIN;
    WAIT(&event);
    note(f->argument);
    RETURN(0);
}

COROUTINE(signal_in_every_way)
{
    BEGIN;
    f->jobs[0] = SPAWN(note_after_event, 'x');
    for (int letter = 'a'; letter <= 'c'; letter++)
        LAUNCH(note_after_event, letter);
    SETTLE();
    ascope_event_notify_one(&event);
    ascope_cancel_and_detach(&f->jobs[0]);
    SETTLE();
    note('.');
    ascope_event_notify_all(&event);
    SETTLE();
    ascope_event_notify_one(&event);
    ascope_event_notify_one(&event);
    LAUNCH(note_after_event, 'd');
    LAUNCH(note_after_event, 'e');
    SETTLE();
    note('.');
    ascope_event_set(&event);
    LAUNCH(note_after_event, 'f');
    SETTLE();
    ascope_event_reset(&event);
    LAUNCH(note_after_event, 'y');
    SETTLE();
    RETURN(0);
}

TEST(an_event_lets_through_one_all_or_everybody)
{
    assert_trace(CALL(signal_in_every_way, 0), "a.bcd.ef");
}

enum { CONTENDERS = 16, ROUNDS = IS_SANITIZED ? 1000 : 10000 };
static long under_mutex, under_rwlock, mutex_entries, writes, permits_out;

/// Each acquire races a yield, so that many are cancelled at every stage.
COROUTINE(contend)
{
    BEGIN;
    for (f->counter = 0; f->counter < ROUNDS; f->counter++) {
        f->value = (f->argument + f->counter) % 4;
        struct ascope_acquire choices[] = {
            ascope_mutex_guard(&mutex, &f->guard), ascope_read_lock(&table, &f->guard),
            ascope_write_lock(&table, &f->guard), ascope_semaphore_acquire(&slots, 2, &f->guard)};
        BRANCH(0, ascope_acquire_call(choices[f->value]));
        BRANCH(1, ascope_yield_call(ascope_yield()));
        SELECT(f->counter % 3 ? 1 : 2);
        ascope_branch_cancel(&f->branches[1]);
        if (RESULT(ascope_select) == 1)
            continue;
        if (f->value == 0) {
            f->result = under_mutex;
            YIELD();
            under_mutex = f->result + 1;
            COUNT(&mutex_entries, 1);
        } else if (f->value == 1) {
            CHECK(under_rwlock % 2 == 0);
        } else if (f->value == 2) {
            under_rwlock++;
            YIELD();
            under_rwlock++;
            COUNT(&writes, 1);
        } else {
            CHECK(COUNT(&permits_out, 2) <= 3);
            YIELD();
            COUNT(&permits_out, -2);
        }
        ascope_release(&f->guard);
    }
    RETURN(0);
}

TEST(locks_exclude_across_threads_and_executors_and_lose_no_permit)
{
    struct ascope_executor *executors[] = {ascope_executor_create("many", MANY_THREADS),
                                           ascope_executor_create("one", 1)};
    struct ascope_job *jobs[CONTENDERS];
    for (int i = 0; i < CONTENDERS; i++)
        jobs[i] = ascope_spawn(executors[i % 4 == 0], CALL(contend, i), NULL);
    run_on(0, ascope_wait_all_call(ascope_wait_all(jobs, CONTENDERS)));
    for (int i = 0; i < CONTENDERS; i++)
        ascope_detach(&jobs[i]);
    ascope_executor_destroy(executors[0]);
    ascope_executor_destroy(executors[1]);

    assert_true(mutex_entries >= CONTENDERS * ROUNDS / 8);
    assert_int_equal(under_mutex, mutex_entries);
    assert_int_equal(under_rwlock, 2 * writes);
    struct ascope_guard guard;
    assert_true(ascope_try(ascope_mutex_lock(&mutex)));
    assert_true(ascope_try(ascope_write_lock(&table, &guard)));
    assert_false(ascope_try(ascope_semaphore_acquire(&slots, 4, NULL)));
    assert_true(ascope_try(ascope_semaphore_acquire(&slots, 3, NULL)));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_mutex_is_fair_and_survives_cancelled_waiters),
        cmocka_unit_test(readers_share_and_wait_behind_a_writer),
        cmocka_unit_test(a_small_request_does_not_overtake_a_large_one),
        cmocka_unit_test(an_event_lets_through_one_all_or_everybody),
        cmocka_unit_test(locks_exclude_across_threads_and_executors_and_lose_no_permit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
