/// A deadlock with customers behind it, and tasks with awkward names. Each byte of input lets in
/// more visitors, but `x` runs the program anew.
#include <awaitscope/async.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <unistd.h>

enum { CUSTOMERS = 30, VISITORS = 25, DAY_MS = 86400000 };

static struct ascope_mutex stock, ledger;
static struct ascope_event never;

static async void restock(void)
{
    await(ascope_mutex_lock(&stock)); // @holds-stock
    await(ascope_yield());
    await(ascope_mutex_lock(&ledger)); // @wants-ledger
}

static async void settle(void)
{
    await(ascope_mutex_lock(&ledger)); // @holds-ledger
    await(ascope_yield());
    await(ascope_mutex_lock(&stock)); // @wants-stock
}

static async int reserve(int sku)
{
    await(ascope_mutex_lock(&stock)); // @reserves
    return sku;
}

static async int customer(int sku)
{
    return await(reserve(sku)); // @shops
}

static async void linger(const char *name)
{
    ascope_set_name(name);
    await(ascope_event_wait(&never)); // @lingers
}

static async void visitor(void)
{
    await(ascope_sleep_ms(DAY_MS)); // @visits
}

static async void open_shop(void)
{
    for (int i = 0; i < CUSTOMERS; i++)
        spawn(customer(1207));
    for (int i = 0; i < 2; i++)
        spawn(linger(i ? "\33]2;taken\a\33[2J\x9b" : "注文係"));
    await(ascope_sleep_ms(DAY_MS)); // @stays-open
}

int main(int argc, char **argv)
{
    (void)argc;
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    spawn(restock());
    spawn(settle());
    spawn(open_shop());
    for (char byte;;) {
        block_on(ascope_yield());
        block_on(ascope_yield());
        puts("READY");
        fflush(stdout);
        if (read(STDIN_FILENO, &byte, 1) != 1) // @reads-input
            _exit(0);
        if (byte == 'x')
            execv(argv[0], argv);
        for (int i = 0; i < VISITORS; i++)
            spawn(visitor());
    }
}
