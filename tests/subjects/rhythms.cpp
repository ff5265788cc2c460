// Coroutines that keep known rhythms. `rhythms SCENARIO`; spans.h says how it is driven.
#include "spans.h"
#include "task_types.h"

#include <map>
#include <vector>

namespace
{

thread_local std::multimap<long, std::coroutine_handle<>> timers;

struct Sleep : std::suspend_always {
    long milliseconds;

    void await_suspend(std::coroutine_handle<> handle) const
    {
        timers.emplace(read_clock(CLOCK_MONOTONIC) + milliseconds * 1000000, handle);
    }
};

Lazy<> short_nap(long milliseconds)
{
    span *nap = begin_span("short_nap");
    co_await Sleep{{}, milliseconds};
    end_span(nap);
}

Lazy<> long_nap(long milliseconds)
{
    span *nap = begin_span("long_nap");
    co_await Sleep{{}, milliseconds};
    end_span(nap);
}

Lazy<> serve(int number)
{
    long deadline = now_ms() - number * 7;
    for (;;) {
        co_await short_nap(time_to_next(&deadline, 40));
        co_await long_nap(time_to_next(&deadline, 120));
    }
}

Lazy<> idle()
{
    begin_span("idle");
    co_await stage::Park{};
}

Lazy<> late_nap()
{
    for (;;) {
        span *nap = begin_span("late_nap");
        co_await Sleep{{}, 200};
        end_span(nap);
    }
}

Lazy<> heavy()
{
    co_await Sleep{{}, 1};
    crunch("heavy", 150);
}

Lazy<> light()
{
    co_await Sleep{{}, 1};
    crunch("light", 50);
}

Lazy<> work()
{
    for (;;) {
        co_await heavy();
        co_await light();
    }
}

Lazy<> spin()
{
    for (;;)
        co_await Sleep{{}, -1};
}

#ifdef UNUSED_TYPES
template <int>
Detached unused()
{
    co_await stage::Park{};
}

template <int... Numbers>
auto all_unused(std::integer_sequence<int, Numbers...>)
{
    return stage::keep(std::vector<Detached (*)()>{unused<Numbers>...}).size();
}

const size_t unused_count = all_unused(std::make_integer_sequence<int, UNUSED_TYPES>{});
#endif

bool takes_naps, is_stormy;
std::vector<char> ballast;

void run_timers()
{
    stage::settle();
    while (!timers.empty()) {
        auto [deadline, handle] = *timers.begin();
        timers.erase(timers.begin());
        timespec until = {deadline / 1000000000, deadline % 1000000000};
        clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &until, nullptr);
        handle.resume();
    }
}

void first_act()
{
    for (int i = 0; i < 24 && takes_naps; i++)
        launch(serve(i));
    for (int i = 0; i < 6; i++)
        launch(idle());
    if (is_stormy)
        launch(spin());
    run_timers();
}

void second_act()
{
    for (int i = 0; i < 8 && takes_naps; i++)
        launch(late_nap());
    if (!takes_naps)
        launch(work());
    run_timers();
}

} // namespace

int main(int argc, char **argv)
{
    takes_naps = !std::strcmp(argv[argc - 1], "naps");
    is_stormy = !std::strcmp(argv[argc - 1], "storm");
    // Makes a snapshot take long.
    if (is_stormy)
        ballast.assign(256 << 20, 1);
    stage::start_thread(first_act);
    perform([] { stage::start_thread(second_act); });
}
