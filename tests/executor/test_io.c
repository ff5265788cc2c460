#include "executor_test.h"

#include <limits.h>
#include <netinet/in.h>

enum { CLIENTS = 3, STREAM_SIZE = 1 << 20 };
static unsigned char stream[STREAM_SIZE];
static struct sockaddr_in server_address;
static int ends[2];

static int bind_to_loopback(void)
{
    int descriptor = socket(AF_INET, SOCK_STREAM, 0);
    server_address = (struct sockaddr_in){AF_INET, 0, {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof server_address;
    assert_int_equal(bind(descriptor, (struct sockaddr *)&server_address, size), 0);
    assert_int_equal(getsockname(descriptor, (struct sockaddr *)&server_address, &size), 0);
    return descriptor;
}

static struct ascope_io connect_to_server(long descriptor)
{
    return ascope_connect(descriptor, (struct sockaddr *)&server_address, sizeof server_address);
}

static void free_buffer(struct frame *f)
{
    free((void *)f->value);
}

COROUTINE(write_stream)
{
    BEGIN;
    IO(ascope_write_all(f->argument, stream, STREAM_SIZE));
    RETURN(RESULT(ascope_io));
}

COROUTINE(read_stream)
{
    BEGIN;
    f->value = (long)malloc(STREAM_SIZE);
    f->cleanup = free_buffer;
    for (f->counter = 0; f->counter < STREAM_SIZE; f->counter += RESULT(ascope_io)) {
        IO(ascope_read(f->argument, (char *)f->value + f->counter, STREAM_SIZE - f->counter));
        CHECK(RESULT(ascope_io) > 0);
    }
    RETURN(memcmp((void *)f->value, stream, STREAM_SIZE) == 0);
}

static void end_connection(struct frame *f)
{
    free_buffer(f);
    CHECK(ascope_close(f->argument) == 0);
}

COROUTINE(echo)
{
    BEGIN;
    f->value = (long)malloc(4096);
    f->cleanup = end_connection;
    for (;;) {
        IO(ascope_read(f->argument, (void *)f->value, 4096));
        if (RESULT(ascope_io) <= 0)
            RETURN(0);
        IO(ascope_write_all(f->argument, (void *)f->value, RESULT(ascope_io)));
    }
}

COROUTINE(accept_clients)
{
    BEGIN;
    for (;;) {
        IO(ascope_accept(f->argument));
        CHECK(RESULT(ascope_io) >= 0);
        LAUNCH(echo, RESULT(ascope_io));
    }
}

/// The small buffer makes the writer wait, on the descriptor on which the reader waits too.
COROUTINE(talk_to_server)
{
    BEGIN;
    f->counter = socket(AF_INET, SOCK_STREAM, 0);
    setsockopt(f->counter, SOL_SOCKET, SO_SNDBUF, &(int){65536}, sizeof(int));
    IO(connect_to_server(f->counter));
    CHECK(RESULT(ascope_io) == 0);
    f->jobs[0] = SPAWN(write_stream, f->counter);
    AWAIT_CALL(read_stream, f->counter);
    f->result = f->value;
    JOIN(&f->jobs[0]);
    CHECK(f->value == STREAM_SIZE);
    close(f->counter);
    RETURN(f->result);
}

COROUTINE(serve_clients)
{
    BEGIN;
    LAUNCH(accept_clients, f->argument);
    LAUNCH(accept_clients, f->argument);
    for (int i = 0; i < CLIENTS; i++)
        f->jobs[i] = SPAWN(talk_to_server, 0);
    for (f->counter = 0; f->counter < CLIENTS; f->counter++) {
        JOIN(&f->jobs[f->counter]);
        f->result += f->value;
    }
    RETURN(f->result);
}

TEST(clients_read_and_write_at_once_through_an_echo_server)
{
    int listener = bind_to_loopback();
    assert_int_equal(listen(listener, 16), 0);
    assert_int_equal(run_on(0, CALL(serve_clients, listener)), CLIENTS);
    assert_int_equal(run_on(MANY_THREADS, CALL(serve_clients, listener)), CLIENTS);
    close(listener);
}

static long outcome_of(struct ascope_io io)
{
    return run_on(0, ascope_io_call(io));
}

TEST(failures_are_negative_error_numbers)
{
    int not_listening = bind_to_loopback();
    int client = socket(AF_INET, SOCK_STREAM, 0);
    assert_int_equal(outcome_of(connect_to_server(client)), -ECONNREFUSED);
    assert_int_equal(outcome_of(ascope_accept(not_listening)), -EINVAL);
    close(not_listening);
    close(client);
    assert_int_equal(outcome_of(ascope_readable(INT_MAX)), -EBADF);
    assert_int_equal(outcome_of(ascope_writable(-1)), -EBADF);
    assert_int_equal(outcome_of(ascope_read(-1, stream, 1)), -EBADF);
    assert_int_equal(ascope_close(-1), -EBADF);
}

TEST(a_broken_pipe_or_socket_raises_no_signal)
{
    signal(SIGPIPE, SIG_DFL);
    for (int is_pipe = 0; is_pipe < 2; is_pipe++) {
        assert_int_equal(is_pipe ? pipe(ends) : socketpair(AF_UNIX, SOCK_STREAM, 0, ends), 0);
        close(ends[0]);
        assert_int_equal(outcome_of(ascope_write(ends[1], "x", 1)), -EPIPE);
        close(ends[1]);
    }
}

COROUTINE(pass_stream)
{
    BEGIN;
    BRANCH(0, CALL(write_stream, ends[1]));
    f->branches[1] = ascope_branch(CALL(read_stream, ends[0]), &f->value);
    ALL(2);
    RETURN(f->value);
}

TEST(blocking_pipes_do_not_block_and_their_numbers_may_be_used_again)
{
    struct ascope_executor *executor = ascope_executor_create(NULL, 0);
    for (int round = 0; round < 2; round++) {
        assert_int_equal(pipe(ends), 0);
        assert_int_equal(block_on_call(executor, CALL(pass_stream, 0)), 1);
        close(ends[0]);
        close(ends[1]);
    }
    ascope_executor_destroy(executor);
}

TEST(regular_files_are_always_ready)
{
    FILE *file = tmpfile();
    assert_int_equal(outcome_of(ascope_write(fileno(file), stream, STREAM_SIZE)), STREAM_SIZE);
    lseek(fileno(file), 0, SEEK_SET);
    assert_int_equal(run_on(0, CALL(read_stream, fileno(file))), 1);
    fclose(file);
}

COROUTINE(close_under_waiters)
{
    BEGIN;
    f->jobs[0] = ascope_spawn(NULL, ascope_io_call(ascope_readable(ends[0])), NULL);
    f->jobs[1] = SPAWN(write_stream, ends[0]);
    YIELD();
    CHECK(ascope_close(ends[0]) == 0);
    CHECK(dup(ends[1]) == ends[0]);
    for (f->counter = 0; f->counter < 2; f->counter++) {
        JOIN(&f->jobs[f->counter]);
        CHECK(f->value == -EBADF);
    }
    RETURN(0);
}

TEST(a_close_ends_the_waits_even_if_the_number_is_used_again)
{
    assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM, 0, ends), 0);
    assert_int_equal(run_on(0, CALL(close_under_waiters, 0)), 0);
    close(ends[0]);
    close(ends[1]);
}

COROUTINE(read_beside_a_busy_task)
{
    BEGIN;
    TIMEOUT(1, ascope_io_call(ascope_read(ends[0], &f->result, 1)));
    CHECK(RESULT(ascope_timeout) == -ETIMEDOUT);
    f->jobs[0] = ascope_spawn(NULL, ascope_io_call(ascope_read(ends[0], &f->result, 1)), NULL);
    YIELD();
    CHECK(write(ends[1], "x", 1) == 1);
    while (!ascope_is_finished(f->jobs[0]))
        YIELD();
    ascope_detach(&f->jobs[0]);
    RETURN(f->result);
}

TEST(a_read_ends_after_a_cancelled_one_while_the_worker_never_rests)
{
    assert_int_equal(pipe(ends), 0);
    assert_int_equal(run_on(0, CALL(read_beside_a_busy_task, 0)), 'x');
    close(ends[0]);
    close(ends[1]);
}

int main(void)
{
    struct dice dice = {{3}};
    for (size_t i = 0; i < STREAM_SIZE; i++)
        stream[i] = dice_word(&dice);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(clients_read_and_write_at_once_through_an_echo_server),
        cmocka_unit_test(failures_are_negative_error_numbers),
        cmocka_unit_test(a_broken_pipe_or_socket_raises_no_signal),
        cmocka_unit_test(blocking_pipes_do_not_block_and_their_numbers_may_be_used_again),
        cmocka_unit_test(regular_files_are_always_ready),
        cmocka_unit_test(a_close_ends_the_waits_even_if_the_number_is_used_again),
        cmocka_unit_test(a_read_ends_after_a_cancelled_one_while_the_worker_never_rests),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
