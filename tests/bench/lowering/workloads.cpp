// workloads.c as C++20 coroutines: a lazy task with symmetric transfer, on the least executor that
// could run it, and a generator. Neither handles exceptions.
#include "measure.h"

#include <coroutine>
#include <cstdlib>
#include <deque>
#include <utility>

namespace
{
std::deque<std::coroutine_handle<>> ready;

struct Yield : std::suspend_always {
    void await_suspend(std::coroutine_handle<> task) { ready.push_back(task); }
};

template <class Promise>
struct Owner {
    std::coroutine_handle<Promise> handle;

    explicit Owner(Promise &promise) : handle(decltype(handle)::from_promise(promise)) {}
    Owner(Owner &&other) : handle(std::exchange(other.handle, {})) {}
    ~Owner()
    {
        if (handle)
            handle.destroy();
    }
};

struct Lazy {
    long value;

    std::suspend_always initial_suspend() noexcept { return {}; }
    void unhandled_exception() { std::abort(); }
};

struct Task;

struct TaskPromise : Lazy {
    std::coroutine_handle<> caller = std::noop_coroutine();

    struct Return : std::suspend_always {
        std::coroutine_handle<> await_suspend(std::coroutine_handle<TaskPromise> self) noexcept
        {
            return self.promise().caller;
        }
    };

    Task get_return_object();
    Return final_suspend() noexcept { return {}; }
    void return_value(long result) { value = result; }
};

struct Task : Owner<TaskPromise> {
    using promise_type = TaskPromise;
    using Owner::Owner;

    bool await_ready() { return false; }
    std::coroutine_handle<> await_suspend(std::coroutine_handle<> caller)
    {
        handle.promise().caller = caller;
        return handle;
    }
    long await_resume() { return handle.promise().value; }
};

inline Task TaskPromise::get_return_object()
{
    return Task(*this);
}

struct Generator;

struct GeneratorPromise : Lazy {
    Generator get_return_object();
    std::suspend_always final_suspend() noexcept { return {}; }
    std::suspend_always yield_value(long next)
    {
        value = next;
        return {};
    }
    void return_void() {}
};

struct Generator : Owner<GeneratorPromise> {
    using promise_type = GeneratorPromise;
    using Owner::Owner;
};

inline Generator GeneratorPromise::get_return_object()
{
    return Generator(*this);
}

long block_on(Task task)
{
    task.handle.resume();
    while (!ready.empty()) {
        auto next = ready.front();
        ready.pop_front();
        next.resume();
    }
    return task.await_resume();
}

Task leaf(long value, leaf_kind kind)
{
    if (kind != LEAF_READY)
        co_await Yield{};
    if (kind == LEAF_PARKED)
        co_await Yield{};
    co_return opaque(value);
}

#define LEVEL(name, inner)                                                                         \
    Task name(long value, leaf_kind kind)                                                          \
    {                                                                                              \
        co_return (co_await inner(value + 1, kind)) ^ value;                                       \
    }
EACH_LEVEL(LEVEL)

Task recurse(long value, int depth)
{
    if (!depth)
        co_return co_await leaf(value, LEAF_YIELDS);
    co_return (co_await recurse(value + 1, depth - 1)) ^ value;
}

Task run_chains(long rounds, leaf_kind kind)
{
    long sum = 0;
    for (long i = 0; i < rounds; i++)
        sum += co_await top(i, kind);
    co_return sum;
}

Task run_recursion(long rounds)
{
    long sum = 0;
    for (long i = 0; i < rounds; i++)
        sum += co_await recurse(i, DEPTH);
    co_return sum;
}

Generator count(long limit)
{
    for (long i = 0; i < limit; i++)
        co_yield i * 3;
}
} // namespace

long chain_workload(long rounds, leaf_kind kind)
{
    return block_on(run_chains(rounds, kind));
}

long recursion_workload(long rounds)
{
    return block_on(run_recursion(rounds));
}

long generator_workload(long steps)
{
    long sum = 0;
    Generator numbers = count(steps);
    while (numbers.handle.resume(), !numbers.handle.done())
        sum += opaque(numbers.handle.promise().value);
    return sum;
}

long parked_bytes(long tasks)
{
    long before = resident_bytes();
    for (long i = 0; i < tasks; i++) {
        Task task = top(i, LEAF_PARKED);
        std::exchange(task.handle, {}).resume();
    }
    return resident_bytes() - before;
}
