#include "executor_test.h"

#include <pthread.h>
#include <sched.h>

static long cleanups;
static struct ascope_event never;

static void count_cleanup(struct frame *f)
{
    (void)f;
    COUNT(&cleanups, 1);
}

COROUTINE(double_later)
{
    BEGIN;
    YIELD();
    RETURN(f->argument * 2);
}

COROUTINE(wait_for_ever)
{
    BEGIN;
    f->cleanup = count_cleanup;
    WAIT(&never);
    RETURN(0);
}

COROUTINE(take_turns)
{
    BEGIN;
    for (f->counter = 0; f->counter < 2; f->counter++) {
        note(f->argument);
        YIELD();
    }
    RETURN(0);
}

COROUTINE(three_take_turns)
{
    BEGIN;
    for (int i = 0; i < 3; i++)
        f->jobs[i] = SPAWN(take_turns, 'a' + i);
    AWAIT(ascope_wait_all, ascope_wait_all(f->jobs, 3));
    note('.');
    for (int i = 0; i < 3; i++) {
        CHECK(ascope_is_finished(f->jobs[i]));
        ascope_detach(&f->jobs[i]);
    }
    RETURN(0);
}

TEST(tasks_run_in_the_order_of_their_arrival)
{
    assert_trace(CALL(three_take_turns, 0), "abcabc.");
}

COROUTINE(fibonacci)
{
    BEGIN;
    if (f->argument < 2)
        RETURN(f->argument);
    f->jobs[0] = SPAWN(fibonacci, f->argument - 1);
    f->jobs[1] = SPAWN(fibonacci, f->argument - 2);
    JOIN(&f->jobs[0]);
    f->counter = f->value;
    JOIN(&f->jobs[1]);
    CHECK(RESULT(ascope_join) == 0 && !f->jobs[1]);
    RETURN(f->counter + f->value);
}

TEST(joins_give_results_on_any_number_of_threads)
{
    for (unsigned threads = 0; threads <= MANY_THREADS; threads++)
        assert_int_equal(run_on(threads, CALL(fibonacci, 20)), 6765);
}

COROUTINE(cancel_three_ways)
{
    BEGIN;
    f->jobs[0] = SPAWN(wait_for_ever, 0);
    f->jobs[1] = SPAWN(fibonacci, 1);
    YIELD();
    f->jobs[2] = SPAWN(wait_for_ever, 0);
    for (int i = 0; i < 3; i++)
        ascope_cancel(f->jobs[i]);
    JOIN(&f->jobs[0]);
    CHECK(RESULT(ascope_join) == -ECANCELED);
    JOIN(&f->jobs[1]);
    CHECK(RESULT(ascope_join) == 0 && f->value == 1);
    JOIN(&f->jobs[2]);
    CHECK(RESULT(ascope_join) == -ECANCELED);
    JOIN(&f->jobs[2]);
    CHECK(RESULT(ascope_join) == -EINVAL);
    RETURN(cleanups);
}

TEST(a_cancel_ends_parked_and_new_tasks_and_spares_finished_ones)
{
    cleanups = 0;
    assert_int_equal(run_on(0, CALL(cancel_three_ways, 0)), 1);
}

static long next_to_clean;

static void check_cleanup_order(struct frame *f)
{
    CHECK(f->argument == next_to_clean++);
}

COROUTINE(descend)
{
    BEGIN;
    f->cleanup = check_cleanup_order;
    if (f->argument > 0) {
        AWAIT_CALL(descend, f->argument - 1);
        RETURN(f->value + 1);
    }
    // If each resume walked the chain, these would take hours.
    for (f->counter = 0; f->counter < 100000; f->counter++)
        YIELD();
    RETURN(0);
}

COROUTINE(cancel_descent)
{
    BEGIN;
    f->jobs[0] = SPAWN(descend, f->argument);
    YIELD();
    ascope_cancel(f->jobs[0]);
    JOIN(&f->jobs[0]);
    RETURN(RESULT(ascope_join));
}

TEST(a_deep_chain_returns_and_is_cancelled_from_the_inside_out)
{
    long depth = IS_SANITIZED ? 100000 : 1000000;
    next_to_clean = 0;
    assert_int_equal(run_on(0, CALL(descend, depth)), depth);
    next_to_clean = 0;
    assert_int_equal(run_on(0, CALL(cancel_descent, depth)), -ECANCELED);
    assert_int_equal(next_to_clean, depth + 1);
}

COROUTINE(count_slowly)
{
    BEGIN;
    f->cleanup = count_cleanup;
    for (f->result = 1;; f->result++) {
        AWAIT_CALL(double_later, 0);
        f->resume_at = &&pulled;
        return ASCOPE_YIELDED;
    pulled:;
    }
}

COROUTINE(sum_stream)
{
    BEGIN;
    f->call = CALL(count_slowly, 0);
    for (f->counter = 0; f->counter < 10; f->counter++) {
        SUSPEND_WHILE(ascope_call_poll(&f->call, run) != ASCOPE_YIELDED);
        f->value += *(long *)ascope_call_result(&f->call);
    }
    RETURN(f->value);
}

TEST(a_stream_awaits_between_its_values_and_is_cleaned_up)
{
    cleanups = 0;
    assert_int_equal(run_on(0, CALL(sum_stream, 0)), 55);
    assert_int_equal(cleanups, 1);
}

TEST(frames_have_their_alignment)
{
    for (size_t alignment = 1; alignment <= 4096; alignment *= 2) {
        for (size_t size = alignment; size <= 3 * alignment; size += alignment) {
            struct ascope_coroutine type = {.size = size, .alignment = alignment};
            struct ascope_call call = ascope_call_create(&type);
            assert_int_equal((uintptr_t)call.frame % alignment, 0);
            memset(call.frame, 0xff, size);
            ascope_call_destroy(&call);
        }
    }
}

COROUTINE(leave_tasks_behind)
{
    BEGIN;
    for (int i = 0; i < 3000; i++)
        LAUNCH(wait_for_ever, 0);
    *(struct ascope_job **)f->argument = SPAWN(wait_for_ever, 0);
    YIELD();
    RETURN(0);
}

TEST(destroying_an_executor_cancels_its_tasks_and_keeps_handles_valid)
{
    cleanups = 0;
    struct ascope_job *job;
    run_on(0, CALL(leave_tasks_behind, &job));
    assert_int_equal(cleanups, 3001);
    assert_true(ascope_is_finished(job));
    ascope_cancel_and_detach(&job);

    run_on(MANY_THREADS, CALL(leave_tasks_behind, &job));
    ascope_detach(&job);
    assert_null(never.waiters.first);
}

static struct ascope_waker *offered_waker;
static long wakes_given;

static void *wake_each_offer(void *count)
{
    for (long i = 0; i < (long)count; i++) {
        struct ascope_waker *waker;
        while (!(waker = __atomic_exchange_n(&offered_waker, NULL, __ATOMIC_ACQUIRE)))
            sched_yield();
        COUNT(&wakes_given, 1);
        ascope_waker_wake(waker);
        ascope_waker_release(waker);
    }
    return NULL;
}

COROUTINE(offer_wakers)
{
    BEGIN;
    for (f->counter = 0; f->counter < f->argument; f->counter++) {
        __atomic_store_n(&offered_waker, ascope_waker_create(run), __ATOMIC_RELEASE);
        SUSPEND_WHILE(COUNT(&wakes_given, 0) == f->counter);
    }
    RETURN(f->counter);
}

TEST(no_wake_from_another_thread_is_lost)
{
    const long count = 300;
    for (unsigned threads = 0; threads <= 2; threads++) {
        wakes_given = 0;
        pthread_t thread;
        assert_int_equal(pthread_create(&thread, NULL, wake_each_offer, (void *)count), 0);
        assert_int_equal(run_on(threads, CALL(offer_wakers, count)), count);
        pthread_join(thread, NULL);
    }
}

COROUTINE(sleep_and_write)
{
    BEGIN;
    SLEEP(1);
    CHECK(write((int)f->argument, "x", 1) == 1);
    RETURN(0);
}

COROUTINE(block_the_worker)
{
    BEGIN;
    int ends[2];
    char byte;
    CHECK(pipe(ends) == 0);
    LAUNCH(sleep_and_write, ends[1]);
    CHECK(read(ends[0], &byte, 1) == 1);
    f->value = ends[1];
    close(ends[0]);
    RETURN(f->value);
}

TEST(peers_take_over_the_queue_and_timers_of_a_blocked_worker)
{
    for (int round = 0; round < 20; round++)
        assert_int_equal(close((int)run_on(2 + round % 2, CALL(block_the_worker, 0))), 0);
}

static void *block_on_default(void *unused)
{
    for (long i = 0; i < 500; i++)
        CHECK(block_on_call(NULL, CALL(double_later, i)) == 2 * i);
    return unused;
}

TEST(several_threads_block_on_the_default_executor)
{
    pthread_t threads[MANY_THREADS];
    for (int i = 0; i < MANY_THREADS; i++)
        assert_int_equal(pthread_create(&threads[i], NULL, block_on_default, NULL), 0);
    for (int i = 0; i < MANY_THREADS; i++)
        pthread_join(threads[i], NULL);
    assert_int_equal(ascope_use_threads(2), -EBUSY);
    ascope_executor_destroy(ascope_current_executor());
    assert_int_equal(ascope_use_threads(ASCOPE_MAX_THREADS + 1), -EINVAL);
    assert_int_equal(ascope_use_threads(2), 0);
    block_on_default(NULL);
    ascope_executor_destroy(ascope_current_executor());
}

COROUTINE(join_elsewhere)
{
    BEGIN;
    for (f->counter = 0; f->counter < 500; f->counter++) {
        f->jobs[0] = ascope_spawn((void *)f->argument, CALL(double_later, f->counter), NULL);
        JOIN(&f->jobs[0]);
        f->result += f->value;
    }
    RETURN(f->result);
}

TEST(a_task_joins_tasks_of_another_executor)
{
    struct ascope_executor *other = ascope_executor_create("other", 2);
    assert_int_equal(run_on(0, CALL(join_elsewhere, other)), 499 * 500);
    ascope_executor_destroy(other);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(tasks_run_in_the_order_of_their_arrival),
        cmocka_unit_test(joins_give_results_on_any_number_of_threads),
        cmocka_unit_test(a_cancel_ends_parked_and_new_tasks_and_spares_finished_ones),
        cmocka_unit_test(a_deep_chain_returns_and_is_cancelled_from_the_inside_out),
        cmocka_unit_test(a_stream_awaits_between_its_values_and_is_cleaned_up),
        cmocka_unit_test(frames_have_their_alignment),
        cmocka_unit_test(destroying_an_executor_cancels_its_tasks_and_keeps_handles_valid),
        cmocka_unit_test(no_wake_from_another_thread_is_lost),
        cmocka_unit_test(peers_take_over_the_queue_and_timers_of_a_blocked_worker),
        cmocka_unit_test(several_threads_block_on_the_default_executor),
        cmocka_unit_test(a_task_joins_tasks_of_another_executor),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
