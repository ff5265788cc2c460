/// What ends a program, and forks. This process starts no thread, so it may fork under sanitizers.
#include "executor_test.h"

COROUTINE(nest_timeouts)
{
    BEGIN;
    if (f->argument == 0) {
        YIELD();
        RETURN(0);
    }
    TIMEOUT(A_DAY_MS, CALL(nest_timeouts, f->argument - 1));
    RETURN(f->value + 1);
}

static void nest_too_deep(void)
{
    run_on(0, CALL(nest_timeouts, ASCOPE_MAX_BRANCH_DEPTH + 1));
}

TEST(branches_nest_up_to_the_limit)
{
    assert_int_equal(run_on(0, CALL(nest_timeouts, ASCOPE_MAX_BRANCH_DEPTH)),
                     ASCOPE_MAX_BRANCH_DEPTH);
    assert_fails_with(nest_too_deep, "2000 deep");
}

COROUTINE(block_inside)
{
    BEGIN;
    RETURN(block_on_call(NULL, CALL(nest_timeouts, 0)));
}

static void block_in_a_task(void)
{
    run_on(0, CALL(block_inside, 0));
}

static void unlock_an_open_mutex(void)
{
    ascope_mutex_unlock(&(struct ascope_mutex){0});
}

static void send_the_wrong_size(void)
{
    ascope_try_send(ascope_channel_create(NULL, sizeof(long), 1), &(char){0});
}

static void take_a_result_of_the_wrong_size(void)
{
    ascope_branch(CALL(nest_timeouts, 0), &(char){0});
}

static void destroy_a_held_channel(void)
{
    struct ascope_channel *channel = ascope_channel_create(NULL, 1, 1);
    ascope_hold_sender(channel, &(struct ascope_guard){0});
    ascope_channel_destroy(channel);
}

TEST(mistakes_that_would_hang_or_corrupt_end_with_their_cause)
{
    assert_fails_with(block_in_a_task, "use await");
    assert_fails_with(unlock_an_open_mutex, "not locked");
    assert_fails_with(send_the_wrong_size, "message of 1 bytes");
    assert_fails_with(take_a_result_of_the_wrong_size, "result of 8 bytes");
    assert_fails_with(destroy_a_held_channel, "awaited or held");
}

TEST(an_executor_that_cannot_be_made_says_why)
{
    struct rlimit former;
    getrlimit(RLIMIT_NOFILE, &former);
    int lowest_free = dup(STDERR_FILENO);
    close(lowest_free);
    for (int spare = 0; spare < 3; spare++) {
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){lowest_free + spare, former.rlim_max});
        struct ascope_executor *executor = ascope_executor_create(NULL, 0);
        int error = errno;
        setrlimit(RLIMIT_NOFILE, &former);
        assert_null(executor);
        assert_int_equal(error, EMFILE);
    }
    assert_int_equal(dup(STDERR_FILENO), lowest_free);
}

COROUTINE(sleep_and_note)
{
    BEGIN;
    note(f->argument);
    SLEEP(1);
    RETURN(0);
}

TEST(a_forked_child_has_a_default_executor_of_its_own)
{
    LAUNCH(sleep_and_note, 'p');
    fflush(NULL);
    pid_t child = fork();
    block_on_call(NULL, CALL(sleep_and_note, 'x'));
    if (child == 0)
        _exit(strcmp(trace, "x") != 0);
    int status;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
    assert_string_equal(trace, "px");
}

#if !defined(__SANITIZE_THREAD__) && !defined(__SANITIZE_ADDRESS__)
// The sanitizers cannot work under a limit on the address space.
#define CAN_LIMIT_MEMORY

static void limit_memory(void)
{
    setrlimit(RLIMIT_AS, &(struct rlimit){64 << 20, 64 << 20});
}

static void spawn_without_end(void)
{
    limit_memory();
    for (;;)
        LAUNCH(nest_timeouts, 0);
}

static void fill_a_channel_and_empty_it(void)
{
    limit_memory();
    struct ascope_channel *channel = ascope_channel_create(NULL, sizeof(long), ASCOPE_UNBOUNDED);
    long sent = 0, message;
    while (ascope_try_send(channel, &sent) == 0)
        sent++;
    CHECK(ascope_try_send(channel, &sent) == -ENOMEM);
    for (long i = 0; i < sent; i++)
        CHECK(ascope_try_receive(channel, &message) == 0 && message == i);
    fputs("all came back", stderr);
    abort();
}

TEST(want_of_memory_is_reported)
{
    assert_fails_with(spawn_without_end, "out of memory for a");
    assert_fails_with(fill_a_channel_and_empty_it, "all came back");
}
#endif

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(branches_nest_up_to_the_limit),
        cmocka_unit_test(mistakes_that_would_hang_or_corrupt_end_with_their_cause),
        cmocka_unit_test(an_executor_that_cannot_be_made_says_why),
        cmocka_unit_test(a_forked_child_has_a_default_executor_of_its_own),
#ifdef CAN_LIMIT_MEMORY
        cmocka_unit_test(want_of_memory_is_reported),
#endif
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
