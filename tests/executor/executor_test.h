/// What the executor's tests share.
#ifndef TESTS_EXECUTOR_EXECUTOR_TEST_H
#define TESTS_EXECUTOR_EXECUTOR_TEST_H

#include "by_hand.h"
#include "unit_test.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#if defined(__SANITIZE_THREAD__) || defined(__SANITIZE_ADDRESS__)
enum { IS_SANITIZED = 1 };
#else
enum { IS_SANITIZED = 0 };
#endif

enum { A_DAY_MS = 24 * 3600 * 1000, MANY_THREADS = 4 };

/// cmocka's assertions jump to the main thread's stack, so tasks use this.
#define CHECK(condition) check_at(condition, #condition, __FILE__, __LINE__)

static inline void check_at(bool holds, const char *condition, const char *file, int line)
{
    if (holds)
        return;
    fprintf(stderr, "%s:%d: not true: %s\n", file, line, condition);
    abort();
}

#define COUNT(counter, amount) __atomic_add_fetch(counter, amount, __ATOMIC_RELAXED)

/// Runs a call on an executor of its own, and gives its result.
static inline long run_on(unsigned threads, struct ascope_call call)
{
    struct ascope_executor *executor = ascope_executor_create("test", threads);
    assert_non_null(executor);
    long result = block_on_call(executor, call);
    ascope_executor_destroy(executor);
    return result;
}

/// The order in which things happened, on one thread.
static char trace[64];

static inline void note(long letter)
{
    trace[strlen(trace)] = (char)letter;
}

static inline void assert_trace(struct ascope_call call, const char *expected)
{
    memset(trace, 0, sizeof trace);
    run_on(0, call);
    assert_string_equal(trace, expected);
}

/// `misuse` aborts a child process, with a message that contains `text`.
static inline void assert_fails_with(void (*misuse)(void), const char *text)
{
    int ends[2];
    assert_int_equal(pipe(ends), 0);
    fflush(NULL);
    pid_t child = fork();
    if (child == 0) {
        setrlimit(RLIMIT_CORE, &(struct rlimit){0});
        dup2(ends[1], STDERR_FILENO);
        misuse();
        _exit(0);
    }
    close(ends[1]);
    char message[512] = "";
    assert_true(read(ends[0], message, sizeof message - 1) > 0);
    int status;
    assert_int_equal(waitpid(child, &status, 0), child);
    close(ends[0]);
    assert_true(WIFSIGNALED(status) && WTERMSIG(status) == SIGABRT);
    assert_non_null(strstr(message, text));
}

#endif
