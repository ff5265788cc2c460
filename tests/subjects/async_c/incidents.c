// `incidents SHAPE faulty|healthy` comes to rest in one shape of incident, or in its healthy twin.
#include "../hand_lowered/stage.h"

#include <awaitscope/async.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>

#define GUARD(name) struct ascope_guard name __attribute__((cleanup(ascope_release))) = {0}

enum { DAY_MS = 24 * 3600 * 1000, CROWD = 1000, TURNS_TO_REST = 50 };

static bool is_faulty;
static struct ascope_mutex stock, ledger;
static struct ascope_rwlock table, gate;
static struct ascope_semaphore disks = {.initial = 2}, buffers = {.initial = 1};
static struct ascope_event go, nobody_sets;
static pthread_mutex_t cache = PTHREAD_MUTEX_INITIALIZER;

static async void come_to_rest(void)
{
    for (int turn = 0; turn < TURNS_TO_REST; turn++)
        await(ascope_yield());
}

static async void restock(void)
{
    GUARD(first);
    GUARD(second);
    await(ascope_mutex_guard(&stock, &first)); // @holds-stock
    await(ascope_yield());
    await(ascope_mutex_guard(&ledger, &second)); // @wants-ledger
    await(ascope_sleep_ms(DAY_MS));
}

static async void reserve(void)
{
    await(ascope_mutex_lock(&stock)); // @wants-stock
    ascope_mutex_unlock(&stock);
}

static async void settle(void)
{
    await(ascope_mutex_lock(&ledger)); // @holds-ledger
    await(ascope_yield());
    if (!is_faulty)
        ascope_mutex_unlock(&ledger);
    await(reserve()); // @settle
}

static async void lock_cycle(void)
{
    spawn(restock());
    spawn(settle());
    await(come_to_rest());
    for (int i = 0; i < CROWD; i++)
        spawn(reserve());
}

static async void read_twice(void)
{
    GUARD(outer);
    GUARD(inner);
    await(ascope_read_lock(&table, &outer)); // @first-read
    await(come_to_rest());
    if (!is_faulty)
        ascope_release(&outer);
    await(ascope_read_lock(&table, &inner)); // @second-read
}

static async void write_once(void)
{
    GUARD(guard);
    await(ascope_write_lock(&table, &guard)); // @writer
    await(ascope_sleep_ms(DAY_MS));
}

static async void repeated_read(void)
{
    spawn(read_twice());
    spawn(write_once());
    await(come_to_rest());
}

static async void flush(void)
{
    GUARD(disk);
    GUARD(buffer);
    await(ascope_semaphore_acquire(&disks, 1, &disk));
    await(ascope_event_wait(&go));
    await(ascope_semaphore_acquire(&buffers, 1, &buffer)); // @wants-buffer
}

static async void compact(void)
{
    GUARD(buffer);
    GUARD(disk);
    await(ascope_semaphore_acquire(&buffers, 1, &buffer));
    await(ascope_event_wait(&go));
    await(ascope_semaphore_acquire(&disks, 1, &disk)); // @wants-disk
}

static async void keep_a_disk(void)
{
    GUARD(disk);
    await(ascope_semaphore_acquire(&disks, 1, &disk));
    await(ascope_sleep_ms(DAY_MS));
}

static async void semaphores(void)
{
    struct ascope_executor *other = ascope_executor_create("other", 0);
    spawn(flush());
    if (is_faulty)
        spawn(flush());
    else
        spawn(keep_a_disk());
    spawn_on(other, compact());
    await(come_to_rest());
    // The other executor runs until it too is at rest, on a thread of its own.
    extern void rest_elsewhere(struct ascope_executor * executor);
    rest_elsewhere(other);
    ascope_event_set(&go);
    await(come_to_rest());
    rest_elsewhere(other);
}

static void *rest_here(void *executor)
{
    ascope_block_on(executor, ascope_call_of(come_to_rest()), NULL, NULL);
    return NULL;
}

void rest_elsewhere(struct ascope_executor *executor)
{
    pthread_t thread;
    pthread_create(&thread, NULL, rest_here, executor);
    pthread_join(thread, NULL);
}

static async void inside_gate(void)
{
    GUARD(pass);
    await(ascope_read_lock(&gate, &pass));
    await(come_to_rest());
    await(reserve()); // @inside-gate
    await(ascope_sleep_ms(DAY_MS));
}

static async void shut_down(void)
{
    GUARD(guard);
    GUARD(closed);
    if (is_faulty)
        await(ascope_mutex_guard(&stock, &guard));
    await(ascope_write_lock(&gate, &closed)); // @closes-gate
}

static async void gate_and_lock(void)
{
    spawn(inside_gate());
    spawn(shut_down());
    await(come_to_rest());
}

static void announce_blocked(void)
{
    report("blocked", syscall(SYS_gettid));
    ascope_event_set(&go);
}

static async void refresh_cache(void)
{
    pthread_mutex_lock(&cache);
    if (!is_faulty)
        pthread_mutex_unlock(&cache);
    await(ascope_sleep_ms(DAY_MS)); // @across-await
    if (is_faulty)
        pthread_mutex_unlock(&cache);
}

static async void doze(void)
{
    pthread_mutex_lock(&cache);
    pthread_mutex_unlock(&cache);
    await(ascope_sleep_ms(DAY_MS));
}

static async void read_cache(void)
{
    announce_blocked();
    pthread_mutex_lock(&cache); // @blocks-on-mutex
    pthread_mutex_unlock(&cache);
    await(ascope_sleep_ms(DAY_MS));
}

static async void thread_mutex(void)
{
    struct ascope_executor *pool = ascope_executor_create("pool", 1);
    spawn_on(pool, doze());
    spawn_on(pool, refresh_cache());
    spawn_on(pool, read_cache());
    await(ascope_event_wait(&go));
}

static async generator(int) locked_rows(void)
{
    GUARD(guard);
    await(ascope_mutex_guard(&stock, &guard));
    if (!is_faulty)
        ascope_release(&guard);
    yield(1); // @not-polled
    yield(2);
}

static async void consume_rows(void)
{
    int row;
    for_each_yield (row, locked_rows()) {
        await(reserve()); // @consumer
        await(ascope_sleep_ms(DAY_MS + row));
    }
}

static async void futurelock(void)
{
    spawn(consume_rows());
    await(come_to_rest());
}

struct doorbell {
    struct ascope_waker *waker;
};

static bool doorbell_poll(struct doorbell *bell, struct ascope_run *run)
{
    if (!is_faulty && !bell->waker)
        bell->waker = ascope_waker_create(run);
    return false;
}

static void doorbell_cancel(struct doorbell *bell)
{
    ascope_waker_release(bell->waker);
}
ASCOPE_VOID_OPERATION(doorbell)

static async void answer_door(void)
{
    await(ASCOPE_AWAITABLE(void, (struct doorbell){0})); // @keeps-no-waker
}

static async void no_waker(void)
{
    struct ascope_job *porter = spawn(answer_door());
    await(ascope_join(&porter, NULL));
}

static async void reply(struct ascope_channel *replies)
{
    static struct ascope_guard leaked;
    ascope_hold_sender(replies, &leaked);
    if (!is_faulty)
        await(ascope_sleep_ms(DAY_MS));
}

static async void request(void)
{
    struct ascope_channel *replies = ascope_channel_create("replies", sizeof(int), 1);
    spawn(reply(replies));
    int answer;
    await(ascope_receive(replies, &answer)); // @awaits-reply
}

#ifdef __aarch64__
#define JUMP "b"
#else
#define JUMP "jmp"
#endif

static __attribute__((noinline)) void look_up_name(bool spins)
{
    if (!spins)
        announce_blocked();
    ascope_event_set(&go);
    if (spins)
        __asm__ volatile("1: " JUMP " 1b"); // @spins
    pause();
}

static async void resolve(bool spins)
{
    if (is_faulty)
        spawn(reserve());
    look_up_name(spins); // @holds-worker
}

static async void connect_to_peer(bool spins)
{
    await(ascope_yield());
    await(resolve(spins)); // @resolves
}

static async void hold_worker(bool spins)
{
    spawn_on(ascope_executor_create("pool", 1), connect_to_peer(spins));
    await(ascope_event_wait(&go));
}

static async void lock_within_a_day(void)
{
    GUARD(guard);
    await(ascope_mutex_guard(&ledger, &guard));
    await(ascope_yield());
    await(ascope_timeout_ms(DAY_MS, reserve(), NULL));
}

static async void work(struct ascope_channel *jobs)
{
    int job;
    await(ascope_receive(jobs, &job));
}

static async generator(int) count_up(void)
{
    yield(1);
}

/// A cycle inside a timeout, workers on an empty queue, an idle socket and a generator at rest.
static async void quiet(void)
{
    spawn(restock());
    spawn(lock_within_a_day());
    struct ascope_channel *jobs = ascope_channel_create("jobs", sizeof(int), 1);
    for (int i = 0; i < CROWD; i++)
        spawn(work(jobs));
    int number;
    for_each_yield (number, count_up())
        await(ascope_event_wait(&nobody_sets));
}

static async void wait_for_ever(void)
{
    await(ascope_event_wait(&nobody_sets)); // @waits-for-ever
}

static async void standstill(void)
{
    if (!is_faulty)
        spawn(doze());
    puts("READY");
    fflush(stdout);
    await(wait_for_ever()); // @stands-still
}

static async void contend(void)
{
    for (;;) {
        GUARD(first);
        GUARD(second);
        await(ascope_mutex_guard(&stock, &first));
        await(ascope_yield());
        await(ascope_mutex_guard(&ledger, &second));
    }
}

static async void rally(struct ascope_channel *in, struct ascope_channel *out, int ball)
{
    GUARD(sender);
    GUARD(receiver);
    ascope_hold_sender(out, &sender);
    ascope_hold_receiver(in, &receiver);
    for (bool has_ball = ball;; has_ball = true) {
        if (has_ball)
            await(ascope_send(out, &ball));
        await(ascope_receive(in, &ball));
    }
}

static async void busy(void)
{
    struct ascope_executor *pool = ascope_executor_create("pool", 2);
    for (int i = 0; i < 8; i++) {
        struct ascope_channel *there = ascope_channel_create("there", sizeof(int), 1);
        struct ascope_channel *back = ascope_channel_create("back", sizeof(int), 1);
        spawn_on(pool, contend());
        spawn_on(pool, rally(there, back, 1));
        spawn_on(pool, rally(back, there, 0));
    }
}

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    is_faulty = !strcmp(argv[2], "faulty");
#define SHAPE(name, ...)                                                                           \
    if (!strcmp(argv[1], #name))                                                                   \
    __VA_ARGS__
    SHAPE(lock_cycle, block_on(lock_cycle()));
    SHAPE(repeated_read, block_on(repeated_read()));
    SHAPE(semaphores, block_on(semaphores()));
    SHAPE(gate_and_lock, block_on(gate_and_lock()));
    SHAPE(thread_mutex, block_on(thread_mutex()));
    SHAPE(futurelock, block_on(futurelock()));
    SHAPE(no_waker, spawn(no_waker()));
    SHAPE(no_reply, spawn(request()));
    SHAPE(blocks, block_on(hold_worker(false)));
    SHAPE(spins, block_on(hold_worker(true)));
    SHAPE(quiet, spawn(quiet()));
    SHAPE(standstill, block_on(standstill()));
    SHAPE(busy, block_on(busy()));
    block_on(come_to_rest());
    block_on(come_to_rest());
    hold_still();
}
