// A crowd of tasks that all run the same code on a pool of threads, for gdb to pick one from.
// `debugged SCENARIO` parks them, calls all_parked(), holds still if asked to, and lets them go.
#include "task_types.h"

#include <atomic>
#include <condition_variable>
#include <deque>
#include <mutex>
#include <optional>
#include <string>
#include <thread>

constexpr int CHOSEN = 7;

namespace pool
{

// A queue for each thread, so that a task is sure to resume on another than it left.
constexpr int THREADS = 3;
std::mutex lock;
std::condition_variable changed;
std::deque<std::coroutine_handle<>> queues[THREADS];
int unfinished;
thread_local int own_number = -1;

NOINLINE void post(std::coroutine_handle<> handle, int thread)
{
    std::lock_guard guard(lock);
    queues[thread % THREADS].push_back(handle);
    unfinished++;
    changed.notify_all();
}

NOINLINE void work(int number)
{
    own_number = number;
    for (std::unique_lock guard(lock);;) {
        changed.wait(guard, [&] { return !queues[number].empty() || !unfinished; });
        if (queues[number].empty())
            return;
        std::coroutine_handle<> handle = queues[number].front();
        queues[number].pop_front();
        guard.unlock();
        handle.resume();
        guard.lock();
        if (!--unfinished)
            changed.notify_all();
    }
}

NOINLINE void post_to_next(std::coroutine_handle<> handle)
{
    post(handle, own_number + 1);
}

struct Hop : std::suspend_always {
    void await_suspend(std::coroutine_handle<> handle) { post_to_next(handle); }
};

void run()
{
    std::vector<std::thread> threads;
    for (int number = 0; number < THREADS; number++)
        threads.emplace_back(work, number);
    for (std::thread &thread : threads)
        thread.join();
}

} // namespace pool

struct Basket {
    int apples;
    int pears;
};

/// The order that each thread last reported, which tells a test whose task gdb has stopped in.
thread_local int reported_order = -1;
std::atomic<long> total;
int tax = 5;

NOINLINE void note(int order)
{
    reported_order = order; // @note
    total += order;
}

NOINLINE Lazy<int> price(int order)
{
    Basket basket{order, 2 * order};
    stage::use(basket);
    co_await stage::Park{};                     // @price-parks
    note(basket.apples);                        // @price-woken
    co_await pool::Hop{};                       // @price-hops
    note(basket.pears / 2);                     // @price-hopped
    co_return basket.apples + basket.pears + 1; // @price-returns
}

NOINLINE Lazy<int> pack(int order)
{
    co_await pool::Hop{};
    note(order); // @pack-hopped
    co_return order;
}

struct Till {
    int discount;

    NOINLINE Lazy<int> checkout(int order)
    {
        std::string customer = "customer " + std::to_string(order);
        stage::use(order);
        stage::use(customer);
        int sum = co_await price(order); // @checkout-prices
        note(order);                     // @checkout-priced
        sum += co_await pack(order);     // @checkout-packs
        note(order);                     // @checkout-packed
        co_return sum - discount;
    }
};

Till till{3};

NOINLINE Lazy<> serve(int order)
{
    int sum = co_await till.checkout(order); // @serve-waits
    note(order);
    total += sum;
}

std::vector<std::optional<Lazy<>>> tasks;
Lazy<> *chosen;
std::coroutine_handle<> chosen_leaf;
std::coroutine_handle<> no_handle;

NOINLINE void all_parked()
{
    int order = -1;
    stage::use(order);
}

NOINLINE void all_done()
{
    stage::use(total);
}

int main(int argc, char **argv)
{
    std::string scenario = argc > 1 ? argv[1] : "run";
    tasks.resize(argc > 2 ? std::atoi(argv[2]) : 10);
    for (size_t order = 0; order < tasks.size(); order++)
        tasks[order].emplace(serve(order)).start();
    chosen = &*tasks[CHOSEN];
    chosen_leaf = stage::parked[CHOSEN];
    stage::use(no_handle);
    stage::report("chosen", chosen->address());
    std::fflush(stdout);
    all_parked();
    if (scenario == "hold")
        stage::hold_still();
    if (scenario == "exit")
        _exit(0);

    if (scenario == "cancel") {
        tasks[CHOSEN].reset();
        stage::parked.erase(stage::parked.begin() + CHOSEN);
    }
    // The chosen task goes late, so that others reach every line before it does.
    while (!stage::parked.empty())
        pool::post(stage::take_last_parked(), 0);
    pool::run();
    all_done();
    tasks.clear();
}
