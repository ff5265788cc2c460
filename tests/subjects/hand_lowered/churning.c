/// Tasks come and go at full speed on several threads, beside some that last.
///
/// A red frame only ever awaits red ones, and a blue one blue ones. All have one size, so a frame
/// of one colour soon lies where one of the other did.
#include "by_hand.h"
#include "stage.h"

#include <stdlib.h>

enum { THREADS = 3, SLEEPERS = 20, LONG_LIVED = 8, A_DAY_MS = 24 * 3600 * 1000 };

static struct ascope_mutex turnstile;
static struct ascope_event go;

COROUTINE(red_leaf)
{
    BEGIN;
    YIELD(); // @red_leaf
    RETURN(0);
}

COROUTINE(red)
{
    BEGIN;
    AWAIT_CALL(red_leaf, 0); // @red
    RETURN(0);
}

COROUTINE(blue_leaf)
{
    BEGIN;
    ACQUIRE(ascope_mutex_guard(&turnstile, &f->guard)); // @blue-locks
    YIELD();                                            // @blue-yields
    RETURN(0);
}

COROUTINE(blue)
{
    BEGIN;
    TIMEOUT(A_DAY_MS, CALL(blue_leaf, 0)); // @blue
    RETURN(0);
}

COROUTINE(short_lived)
{
    BEGIN;
    if (f->argument % 2)
        AWAIT_CALL(red, 0); // @short-red
    else
        AWAIT_CALL(blue, 0); // @short-blue
    RETURN(0);
}

static void report_id(const char *name)
{
    report(name, ascope_hook_task_id(ascope_hook_current_task()));
    ascope_set_name(name);
}

static struct ascope_semaphore started;

COROUTINE(long_lived)
{
    BEGIN;
    report_id("long_lived");
    ascope_semaphore_post(&started, 1);
    WAIT(&go); // @long-starts
    for (f->counter = 0;; f->counter++) {
        f->jobs[0] = SPAWN(short_lived, f->counter);
        AWAIT_CALL(red, 0); // @long-red
        if (f->counter % 3 == 0)
            ascope_cancel(f->jobs[0]);
        AWAIT_CALL(blue, 0); // @long-blue
        JOIN(&f->jobs[0]);   // @long-joins
    }
}

COROUTINE(dormant)
{
    BEGIN;
    report_id("dormant");
    ascope_semaphore_post(&started, 1);
    SLEEP(A_DAY_MS); // @dormant
    RETURN(0);
}

int main(void)
{
    if (ascope_use_threads(THREADS) != 0)
        return EXIT_FAILURE;
    for (int i = 0; i < SLEEPERS; i++)
        LAUNCH(dormant, 0);
    for (int i = 0; i < LONG_LIVED; i++)
        LAUNCH(long_lived, 0);
    struct ascope_acquire all_started =
        ascope_semaphore_acquire(&started, SLEEPERS + LONG_LIVED, NULL);
    ascope_block_on(NULL, ascope_acquire_call(all_started), NULL, NULL);
    ascope_event_set(&go);
    hold_still();
}
