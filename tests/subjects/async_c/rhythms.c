// Tasks that keep known rhythms. `rhythms SCENARIO`; spans.h says how it is driven.
#include "../spans.h"

#include <awaitscope/async.h>

static struct ascope_executor *executor;
static struct ascope_event never;
static struct ascope_channel *orders;
static const char *scenario;

static async void short_nap(long milliseconds)
{
    struct span *span = begin_span("short_nap");
    await(ascope_sleep_ms(milliseconds)); // @short-nap
    end_span(span);
}

static async void long_nap(long milliseconds)
{
    struct span *span = begin_span("long_nap");
    await(ascope_sleep_ms(milliseconds));
    end_span(span);
}

static async void serve(int number)
{
    long deadline = now_ms() - number * 7L;
    for (;;) {
        await(short_nap(time_to_next(&deadline, 40))); // @serve
        await(long_nap(time_to_next(&deadline, 120)));
    }
}

static async void idle(void)
{
    begin_span("idle");
    await(ascope_event_wait(&never));
}

static async void late_nap(void)
{
    for (;;) {
        struct span *span = begin_span("late_nap");
        await(ascope_sleep_ms(200));
        end_span(span);
    }
}

static async void take_order(void)
{
    int order;
    await(ascope_receive(orders, &order));
}

static async void consume(void)
{
    for (;;)
        await(ascope_timeout_ms(60000, take_order(), NULL));
}

static async void produce(void)
{
    for (int order = 0;; order++) {
        await(ascope_sleep_ms(50));
        end_span(begin_span("order"));
        await(ascope_send(orders, &order));
        crunch("delay", 5);
    }
}

static async void heavy(void)
{
    await(ascope_sleep_ms(1));
    crunch("heavy", 150);
}

static async void light(void)
{
    await(ascope_sleep_ms(1));
    crunch("light", 50);
}

static async void work(void)
{
    for (;;) {
        await(heavy());
        await(light());
    }
}

static async void stick(void)
{
    end_span(begin_span("stuck"));
    crunch("stuck", 1000000);
    await(ascope_yield());
}

static async void spin(void)
{
    for (;;)
        await(ascope_yield());
}

static bool is(const char *name)
{
    return !strcmp(scenario, name);
}

static void second_act(void)
{
    struct ascope_executor *late = ascope_executor_create("late", 1);
    for (int i = 0; i < 8 && (is("naps") || is("storm")); i++)
        spawn_on(late, late_nap());
    if (is("storm"))
        spawn_on(ascope_executor_create("storm", 1), spin());
    if (is("orders"))
        spawn_on(executor, produce());
    if (is("work"))
        spawn_on(late, work());
}

int main(int argc, char **argv)
{
    scenario = argv[argc - 1];
    executor = ascope_executor_create("early", 1);
    orders = ascope_channel_create("orders", sizeof(int), 4);
    int servers = is("naps") || is("storm") ? 24 : 0;
    for (int i = 0; i < servers; i++)
        spawn_on(executor, serve(i));
    for (int i = 0; i < 6; i++)
        spawn_on(executor, idle());
    if (is("orders"))
        spawn_on(executor, consume());
    if (is("stuck"))
        spawn_on(executor, stick());
    while (__atomic_load_n(&span_count, __ATOMIC_RELAXED) < servers + (is("stuck") ? 8 : 6))
        usleep(1000);
    perform(second_act);
}
