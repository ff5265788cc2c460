// `growing SHAPE` takes a step of BATCH connections for each byte of input. `growing SHAPE running`
// takes steps by itself. The byte `x` runs it anew. Its names and secrets are for the tests of what
// leaves a process.
#include "../hand_lowered/stage.h"

#include <awaitscope/async.h>
#include <stdlib.h>
#include <string.h>

enum {
    DAY_MS = 24 * 3600 * 1000,
    BATCH = 20,
    POOL_SIZE = 3 * BATCH,
    MOST_KEPT = 1 << 16,
    BUFFER_SIZE = 1000
};

static struct ascope_event closed, released;
static struct ascope_mutex stock;
static struct ascope_channel *jobs;
static struct ascope_job *kept[MOST_KEPT];
static int silent_pipe[2], count;
static const char *shape;

#define USE(variable) __asm__ volatile("" : : "r"(&(variable)) : "memory")

static async void left_behind(void)
{
    char buffer[BUFFER_SIZE] = "";
    USE(buffer);
    await(ascope_event_wait(&closed)); // @left-behind
    USE(buffer);
}

static async void heartbeat(void)
{
    for (;;)
        await(ascope_sleep_ms(200)); // @heartbeat
}

static async void reply(void)
{
    await(ascope_yield());
}

static async void take_jobs(void)
{
    int job;
    while (!await(ascope_receive(jobs, &job))) // @takes-jobs
        USE(job);
}

static async void doze(void)
{
    await(ascope_sleep_ms(DAY_MS)); // @dozes
}

static async void read_requests(void)
{
    await(ascope_readable(silent_pipe[0]));
}

static async void reserve(void)
{
    await(ascope_mutex_lock(&stock));
}

static async void in_flight(void)
{
    await(ascope_event_wait(&released)); // @in-flight
}

static async void tick(void)
{
    for (;;)
        await(ascope_event_wait(&released)); // @ticks
}

static async void own_inbox(void)
{
    char name[32];
    snprintf(name, sizeof name, "inbox %d", count++);
    struct ascope_channel *inbox = ascope_channel_create(name, sizeof(int), 1);
    int message;
    await(ascope_select(ascope_case(ascope_receive(inbox, &message), NULL),
                        ascope_case(ascope_event_wait(&released), NULL)));
    ascope_channel_destroy(inbox);
}

static async void keep_secrets(void)
{
    char password[32];
    snprintf(password, sizeof password, "%s-%s", "local", "hunter2");
    ascope_set_context("token", "context-swordfish");
    USE(password);
    int message;
    await(ascope_receive(ascope_channel_create("say \"hi\"\nup 1 \\ \xff", sizeof(int), 1),
                         &message)); // @keeps-secrets
    USE(password);
}

static bool is(const char *name)
{
    return !strcmp(shape, name);
}

static void connect_one(void)
{
    if (is("leak") || is("connections") || is("mixed"))
        spawn(left_behind()); // @spawns-leak
    if (is("heartbeat"))
        spawn(heartbeat());
    if (is("unjoined") && count < MOST_KEPT)
        kept[count++] = spawn(reply()); // @spawns-reply
    if (is("detached"))
        spawn(reply());
    if (is("pool"))
        spawn(take_jobs());
    if (is("dozing_pool") && count++ < POOL_SIZE)
        spawn(doze());
    if (is("connections"))
        spawn(read_requests());
    if (is("backlog"))
        spawn(reserve());
}

static async void accept_connections(int step)
{
    ascope_event_notify_all(&released);
    for (int i = 0; i < BATCH && !(step == 1 && getenv("STARTS_IDLE")); i++)
        connect_one();
    // Each step ends all that the last began, and begins more.
    for (int i = 0; is("load") && i < step * BATCH; i++)
        spawn(in_flight());
    for (int i = 0; is("inboxes") && i < 13; i++)
        spawn(own_inbox());
    for (int i = 0; is("mixed") && i < 7 - 2 * step; i++)
        spawn(in_flight());
    if (is("mixed") && step == 1)
        spawn(tick());
    if (is("mixed") && step == 2)
        spawn(doze());
    for (int turn = 0; turn < 10; turn++)
        await(ascope_yield());
}

static async void hold_stock(void)
{
    await(ascope_mutex_lock(&stock));
    await(ascope_sleep_ms(DAY_MS));
}

static async void run(void)
{
    for (int step = 1;; step++) {
        await(accept_connections(step));
        if (step == 1) {
            puts("READY");
            fflush(stdout);
        }
        await(ascope_sleep_ms(20));
    }
}

int main(int argc, char **argv)
{
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    if (argc < 2 || pipe(silent_pipe))
        return 2;
    shape = argv[1];
    jobs = ascope_channel_create("jobs", sizeof(int), 1);
    spawn(hold_stock());
    spawn(keep_secrets());
    if (argc > 2)
        block_on(run());
    char byte;
    int step = 1;
    do {
        block_on(accept_connections(step++));
        puts("READY");
        fflush(stdout);
    } while (read(STDIN_FILENO, &byte, 1) == 1 && (byte != 'x' || !execv(argv[0], argv)));
    _exit(0);
}
