#include "executor_test.h"

static struct ascope_event never;
static uint64_t latest_deadline;
static long sleepers_left;
static struct ascope_event all_awake;

COROUTINE(sleep_in_order)
{
    BEGIN;
    AWAIT(ascope_sleep, ascope_sleep_until(f->argument));
    CHECK(ascope_now_ns() >= (uint64_t)f->argument);
    // One that is late before it starts does not wait, and so has no place in the order.
    if (f->operation.ascope_sleep.position) {
        CHECK((uint64_t)f->argument >= latest_deadline);
        latest_deadline = f->argument;
    }
    if (--sleepers_left == 0)
        ascope_event_set(&all_awake);
    RETURN(0);
}

COROUTINE(sleep_for_a_day)
{
    BEGIN;
    SLEEP(A_DAY_MS + f->argument);
    RETURN(0);
}

COROUTINE(shuffle_timers)
{
    static struct ascope_job *cancelled[2000];
    BEGIN;
    struct dice dice = {{1}};
    for (int i = 0; i < 2000; i++)
        cancelled[i] = SPAWN(sleep_for_a_day, dice_below(&dice, 1000));
    f->value = ascope_now_ns() + 50000000;
    for (sleepers_left = 0; sleepers_left < 2000; sleepers_left++)
        LAUNCH(sleep_in_order, f->value + dice_below(&dice, 10000000));
    YIELD();
    for (int i = 0; i < 2000; i++)
        ascope_cancel_and_detach(&cancelled[i * 7 % 2000]);
    WAIT(&all_awake);
    RETURN(sleepers_left);
}

TEST(timers_end_in_order_and_never_early)
{
    assert_int_equal(run_on(0, CALL(shuffle_timers, 0)), 0);
}

COROUTINE(wait_for_many_sleepers)
{
    BEGIN;
    struct ascope_job **jobs = calloc(f->argument, sizeof *jobs);
    for (long i = 0; i < f->argument; i++)
        jobs[i] = ascope_spawn(NULL, ascope_sleep_call(ascope_sleep_us(200000 + i % 1000)), NULL);
    f->value = (long)jobs;
    AWAIT(ascope_wait_all, ascope_wait_all(jobs, f->argument));
    for (long i = 0; i < f->argument; i++) {
        f->counter += ascope_is_finished(((struct ascope_job **)f->value)[i]);
        ascope_detach(&((struct ascope_job **)f->value)[i]);
    }
    free((void *)f->value);
    RETURN(f->counter);
}

TEST(a_million_tasks_sleep_and_are_waited_for)
{
    long count = IS_SANITIZED ? 20000 : 1000000;
    assert_int_equal(run_on(0, CALL(wait_for_many_sleepers, count)), count);
    assert_int_equal(run_on(MANY_THREADS, CALL(wait_for_many_sleepers, count)), count);
}

static void note_cleanup(struct frame *f)
{
    note(f->argument);
}

COROUTINE(wait_deep)
{
    BEGIN;
    f->cleanup = note_cleanup;
    if (f->argument == 'a')
        WAIT(&never);
    else
        AWAIT_CALL(wait_deep, f->argument - 1);
    RETURN(0);
}

COROUTINE(yield_times)
{
    BEGIN;
    for (f->counter = 0; f->counter < f->argument; f->counter++)
        YIELD();
    RETURN(f->argument);
}

COROUTINE(yield_in_a_call)
{
    BEGIN;
    AWAIT_CALL(yield_times, f->argument);
    RETURN(f->value);
}

COROUTINE(race)
{
    BEGIN;
    BRANCH(0, CALL(wait_deep, 'c'));
    f->branches[1] = ascope_branch(CALL(yield_in_a_call, 3), &f->value);
    BRANCH(2, ascope_sleep_call(ascope_sleep_ms(INT64_MAX)));
    SELECT(3);
    note('0' + RESULT(ascope_select));
    note('0' + f->value);
    SELECT(0);
    CHECK(RESULT(ascope_select) == -1);
    RETURN(0);
}

COROUTINE(race_in_a_call)
{
    BEGIN;
    AWAIT_CALL(race, 0);
    RETURN(0);
}

TEST(a_select_gives_the_winner_and_cancels_the_losers)
{
    assert_trace(CALL(race_in_a_call, 0), "abc13");
}

COROUTINE(gather)
{
    BEGIN;
    f->branches[0] = ascope_branch(CALL(yield_in_a_call, 5), &f->value);
    f->branches[1] = ascope_branch(CALL(yield_in_a_call, 2), &f->counter);
    BRANCH(2, ascope_sleep_call(ascope_sleep_ms(1)));
    ALL(3);
    RETURN(f->value * 10 + f->counter);
}

TEST(an_all_of_gives_every_result)
{
    assert_int_equal(run_on(0, CALL(gather, 0)), 52);
    assert_int_equal(run_on(MANY_THREADS, CALL(gather, 0)), 52);
}

COROUTINE(never_need_to_wait)
{
    static struct ascope_event open = {.is_set = true};
    BEGIN;
    for (;;)
        WAIT(&open);
}

COROUTINE(try_timeouts)
{
    BEGIN;
    TIMEOUT(A_DAY_MS, CALL(yield_in_a_call, 4));
    CHECK(RESULT(ascope_timeout) == 0 && f->value == 4);
    TIMEOUT(1, CALL(wait_deep, 'b'));
    CHECK(RESULT(ascope_timeout) == -ETIMEDOUT);
    TIMEOUT(1, CALL(never_need_to_wait, 0));
    CHECK(RESULT(ascope_timeout) == -ETIMEDOUT);
    for (f->counter = 0; f->counter < 1000; f->counter++) {
        TIMEOUT(-1, CALL(yield_times, 0));
        CHECK(RESULT(ascope_timeout) == 0);
    }
    RETURN(0);
}

TEST(a_timeout_cancels_only_what_is_late)
{
    assert_trace(CALL(try_timeouts, 0), "ab");
}

COROUTINE(wait_in_a_timeout)
{
    BEGIN;
    TIMEOUT(A_DAY_MS, CALL(wait_deep, 'b'));
    RETURN(0);
}

COROUTINE(give_up_a_join)
{
    BEGIN;
    f->jobs[0] = SPAWN(wait_in_a_timeout, 0);
    BRANCH(0, ascope_join_call(ascope_join(&f->jobs[0], NULL)));
    BRANCH(1, ascope_yield_call(ascope_yield()));
    SELECT(2);
    note('.');
    ascope_cancel(f->jobs[0]);
    JOIN(&f->jobs[0]);
    CHECK(RESULT(ascope_join) == -ECANCELED);
    RETURN(0);
}

TEST(a_join_that_loses_keeps_its_handle_and_a_cancel_reaches_into_branches)
{
    assert_trace(CALL(give_up_a_join, 0), ".ab");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(timers_end_in_order_and_never_early),
        cmocka_unit_test(a_million_tasks_sleep_and_are_waited_for),
        cmocka_unit_test(a_select_gives_the_winner_and_cancels_the_losers),
        cmocka_unit_test(an_all_of_gives_every_result),
        cmocka_unit_test(a_timeout_cancels_only_what_is_late),
        cmocka_unit_test(a_join_that_loses_keeps_its_handle_and_a_cancel_reaches_into_branches),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
