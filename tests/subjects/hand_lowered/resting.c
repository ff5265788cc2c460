/// Brings tasks to rest in every state and every kind of wait. Each has a name, by which the test
/// knows it.
#include "by_hand.h"
#include "stage.h"

#include <sched.h>
#include <stdlib.h>
#include <sys/syscall.h>

enum { A_DAY_MS = 24 * 3600 * 1000, RECURSION = 3000 };

static struct ascope_mutex stock, handed;
static struct ascope_rwlock catalog;
static struct ascope_semaphore slots = {.initial = 3};
static struct ascope_event never, hand_over;
static struct ascope_channel *empty, *full;
static int sockets[2];
static bool worker_is_blocked;

#define NAMED(name)                                                                                \
    BEGIN;                                                                                         \
    ascope_set_name(name)

COROUTINE(idle)
{
    BEGIN;
    WAIT(&never); // @idle
    RETURN(0);
}

COROUTINE(sleeper)
{
    NAMED((const char *)f->argument);
    report((const char *)f->argument, ascope_hook_task_id(ascope_hook_current_task()));
    SLEEP(A_DAY_MS); // @sleeper
    RETURN(0);
}

COROUTINE(holder)
{
    static struct ascope_guard permits, reading, sender;
    NAMED("holder");
    ACQUIRE(ascope_mutex_lock(&stock));                     // @takes-stock
    ACQUIRE(ascope_read_lock(&catalog, &reading));          // @takes-catalog
    ACQUIRE(ascope_semaphore_acquire(&slots, 2, &permits)); // @takes-slots
    ascope_hold_sender(empty, &sender);                     // @takes-sender
    ACQUIRE(ascope_mutex_lock(&handed));
    WAIT(&hand_over);
    ascope_mutex_unlock(&handed);
    WAIT(&never); // @holder
    RETURN(0);
}

COROUTINE(heir)
{
    NAMED("heir");
    ACQUIRE(ascope_mutex_lock(&handed)); // @heir
    RETURN(0);
}

COROUTINE(waiter)
{
    static char block[1 << 20];
    static const char *const names[] = {"mutex",   "write lock", "read lock", "semaphore",
                                        "receive", "send",       "read",      "write"};
    NAMED(names[f->argument]);
    if (f->argument == 0)
        ACQUIRE(ascope_mutex_lock(&stock)); // @wants-mutex
    if (f->argument == 1)
        ACQUIRE(ascope_write_lock(&catalog, &f->guard)); // @wants-write-lock
    if (f->argument == 2)
        ACQUIRE(ascope_read_lock(&catalog, &f->guard)); // @wants-read-lock
    if (f->argument == 3)
        ACQUIRE(ascope_semaphore_acquire(&slots, 2, &f->guard)); // @wants-semaphore
    if (f->argument == 4)
        RECEIVE(empty); // @wants-receive
    while (f->argument == 5)
        SEND(full); // @wants-send
    if (f->argument == 6)
        IO(ascope_read(sockets[0], &f->value, 1)); // @wants-read
    while (f->argument == 7)
        IO(ascope_write(sockets[0], block, sizeof block)); // @wants-write
    RETURN(0);
}

COROUTINE(recurse)
{
    BEGIN;
    if (f->argument == 0)
        AWAIT_CALL(idle, 0); // @recurse-bottom
    else
        AWAIT_CALL(recurse, f->argument - 1); // @recurse
    RETURN(0);
}

COROUTINE(inner)
{
    BEGIN;
    AWAIT_CALL(recurse, f->argument); // @inner
    RETURN(0);
}

NESTING_COROUTINE(outer, 2)
{
    NAMED("chain");
    f->counter = -1207;
    AWAIT_EMBEDDED(inner, f->argument); // @outer
    RETURN(0);
}

COROUTINE(quick)
{
    NAMED((const char *)f->argument);
    RETURN(0);
}

COROUTINE(joiner)
{
    NAMED("joiner");
    ascope_set_context("request", "41");
    f->jobs[0] = SPAWN(sleeper, "joined"); // @spawns-joined
    ascope_set_context("request", "42");
    ascope_set_context("user", "ada");
    JOIN(&f->jobs[0]); // @joiner
    RETURN(0);
}

COROUTINE(gatherer)
{
    NAMED("gatherer");
    f->jobs[0] = SPAWN(sleeper, "first");
    f->jobs[1] = SPAWN(sleeper, "second");
    AWAIT(ascope_wait_all, ascope_wait_all(f->jobs, 2)); // @gatherer
    RETURN(0);
}

COROUTINE(limited)
{
    BEGIN;
    TIMEOUT(A_DAY_MS, CALL(inner, 0)); // @limited
    RETURN(0);
}

COROUTINE(selector)
{
    NAMED("selector");
    BRANCH(0, CALL(idle, 0));
    BRANCH(1, ascope_io_call(ascope_readable(sockets[0])));
    BRANCH(2, CALL(limited, 0));
    SELECT(3); // @selector
    RETURN(0);
}

COROUTINE(all_operations)
{
    NAMED("all operations");
    BRANCH(0, ascope_event_wait_call(ascope_event_wait(&never)));
    BRANCH(1, ascope_sleep_call(ascope_sleep_ms(A_DAY_MS)));
    BRANCH(2, ascope_yield_call(ascope_yield()));
    ALL(3); // @all_operations
    RETURN(0);
}

COROUTINE(all_calls)
{
    NAMED("all calls");
    BRANCH(0, CALL(quick, "all calls"));
    BRANCH(1, CALL(idle, 0));
    BRANCH(2, CALL(recurse, 0));
    ALL(3); // @all_calls
    RETURN(0);
}

COROUTINE(forgetful)
{
    NAMED("forgetful");
    SUSPEND_WHILE(true); // @forgetful
    RETURN(0);
}

COROUTINE(yielder)
{
    NAMED("yielder");
    for (;;)
        YIELD(); // @yielder
}

COROUTINE(set_up)
{
    BEGIN;
    LAUNCH(holder, 0);
    LAUNCH(heir, 0);
    for (int kind = 0; kind < 8; kind++)
        LAUNCH(waiter, kind);
    LAUNCH(outer, RECURSION);
    LAUNCH(joiner, 0);
    LAUNCH(gatherer, 0);
    LAUNCH(selector, 0);
    LAUNCH(all_operations, 0);
    LAUNCH(all_calls, 0);
    LAUNCH(forgetful, 0);
    LAUNCH(quick, "gone");
    f->jobs[0] = SPAWN(quick, "finished");
    for (f->counter = 0; f->counter < 4; f->counter++)
        YIELD();

    // In the last round the lock is handed to a task that then never runs.
    LAUNCH(yielder, 0);
    ascope_event_set(&hand_over);
    YIELD();
    LAUNCH(idle, 0); // @spawns-new
    RETURN(0);
}

static __attribute__((noinline)) void block_thread(void)
{
    report("blocked", syscall(SYS_gettid));
    __atomic_store_n(&worker_is_blocked, true, __ATOMIC_RELEASE);
    while (__atomic_load_n(&worker_is_blocked, __ATOMIC_RELAXED))
        pause();
}

COROUTINE(blocker)
{
    BEGIN;
    YIELD();
    LAUNCH(quick, "never run"); // @spawns-behind
    block_thread();             // @blocker
    RETURN(0);
}

COROUTINE(blocker_caller)
{
    BEGIN;
    AWAIT_CALL(blocker, 0); // @blocker_caller
    RETURN(0);
}

COROUTINE(blocked_root)
{
    NAMED("blocker");
    if (f->argument)
        TIMEOUT(A_DAY_MS, CALL(blocker_caller, 0)); // @blocked-in-timeout
    AWAIT_CALL(blocker_caller, 0);                  // @blocked_root
    RETURN(0);
}

int main(int argc, char **argv)
{
    (void)argv;
    empty = ascope_channel_create("orders", sizeof(long), ASCOPE_UNBOUNDED);
    full = ascope_channel_create("invoices", sizeof(long), 4);
    ascope_hook_resource_create(&slots, "database slots", slots.initial);
    struct ascope_executor *worker = ascope_executor_create("worker", 1);
    if (!empty || !full || !worker || socketpair(AF_UNIX, SOCK_STREAM, 0, sockets) != 0)
        return EXIT_FAILURE;
    report("socket", sockets[0]);
    report("recursion", RECURSION);
    printf("stock %p\n", (void *)&stock);

    block_on_call(NULL, CALL(set_up, 0));
    ascope_spawn_detached(worker, CALL(blocked_root, argc > 1), NULL);
    while (!__atomic_load_n(&worker_is_blocked, __ATOMIC_ACQUIRE))
        sched_yield();
    hold_still();
}
