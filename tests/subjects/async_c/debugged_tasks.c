// A crowd of tasks that all run the same code, for gdb to pick one from.
// `debugged_tasks SCENARIO COUNT THREADS` parks them, calls all_parked(), and lets them go.
#include <awaitscope/async.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

#define NOINLINE __attribute__((noinline))

enum { CHOSEN = 7, MOST_TASKS = 1000 };

typedef struct {
    int apples;
    int pears;
} basket_t;

struct ascope_executor *executor;
struct ascope_event gate;
struct ascope_mutex till;
struct ascope_mutex unused_lock;
struct ascope_semaphore trolleys = {.initial = 3};
struct ascope_channel *receipts;
struct ascope_job *jobs[MOST_TASKS];
struct ascope_job *chosen;
const char *scenario;
int parked;
long total;
int tax = 5;

NOINLINE void note(int order)
{
    __atomic_add_fetch(&total, order, __ATOMIC_RELAXED); // @note
}

NOINLINE void all_parked(void)
{
    __asm__ volatile("");
}

NOINLINE void all_done(void)
{
    __asm__ volatile("nop");
}

static async int price(int order)
{
    basket_t basket = {order, 2 * order};
    __atomic_add_fetch(&parked, 1, __ATOMIC_RELEASE);
    await(ascope_event_wait(&gate));     // @price-parks
    note(basket.apples);                 // @price-woken
    await(ascope_yield());               // @price-yields
    note(basket.pears / 2);              // @price-yielded
    return basket.apples + basket.pears; // @price-returns
}

static async int pack(int order)
{
    await(ascope_yield());
    note(order);
    return order;
}

static async int checkout(int order)
{
    int sum = await(price(order)); // @checkout-prices
    note(order);                   // @checkout-priced
    sum += await(pack(order));     // @checkout-packs
    note(order);                   // @checkout-packed
    return sum;
}

static async void serve(int order)
{
    int sum = await(checkout(order)); // @serve-waits
    note(order);                      // @serve-done
    __atomic_add_fetch(&total, sum, __ATOMIC_RELAXED);
}

static async void pay(void)
{
    ascope_set_name("payer");
    __atomic_add_fetch(&parked, 1, __ATOMIC_RELEASE);
    await(ascope_mutex_lock(&till));
    ascope_mutex_unlock(&till);
}

static async void idle(void) {}

static void hold_still(void)
{
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    do {
        puts("READY");
        fflush(stdout);
    } while (read(STDIN_FILENO, &(char){0}, 1) == 1);
    _exit(0);
}

static async void manage(int count)
{
    await(ascope_mutex_lock(&till));
    await(ascope_send(receipts, &count));
    for (int order = 0; order < count; order++)
        jobs[order] = spawn(serve(order));
    spawn(pay());
    while (__atomic_load_n(&parked, __ATOMIC_ACQUIRE) <= count)
        await(ascope_yield());
    spawn(idle());
    chosen = jobs[CHOSEN];
    all_parked(); // @manage-pauses
    if (!strcmp(scenario, "hold"))
        hold_still();
    if (!strcmp(scenario, "cancel"))
        ascope_cancel(chosen);

    ascope_mutex_unlock(&till);
    ascope_event_set(&gate);
    await(ascope_wait_all(jobs, count));
    all_done();
}

int main(int argc, char **argv)
{
    if (argc != 4 || atoi(argv[2]) > MOST_TASKS || ascope_use_threads(atoi(argv[3])))
        return 2;
    scenario = argv[1];
    executor = ascope_current_executor();
    receipts = ascope_channel_create("receipts", sizeof(int), 4);
    block_on(manage(atoi(argv[2])));
}
