// `stepped_shapes SCENARIO`: coroutines of each kind that a step must find its way through. Every
// scenario runs three alike tasks in turns, which stop at greet() with their numbers.
#include "generator_types.h"
#include "task_types.h"

#include <deque>
#include <stdexcept>

std::deque<std::coroutine_handle<>> ready;
int sink;

struct Turn : std::suspend_always {
    NOINLINE void await_suspend(std::coroutine_handle<> handle) { ready.push_back(handle); }
};

/// Changes its mind, and goes on at once.
struct Feint : std::suspend_always {
    NOINLINE bool await_suspend(std::coroutine_handle<>) { return stage::released; }
};

NOINLINE void greet(int order)
{
    stage::use(order);
}

NOINLINE void note(int order)
{
    sink += order;
    stage::use(sink);
}

NOINLINE Detached wanderer(int order)
{
    greet(order);
    co_await Turn{};
    note(order); // @wanderer-turned
    co_await Feint{};
    note(order); // @wanderer-feinted
}

NOINLINE Detached looper(int order)
{
    greet(order);
    do {
        note(order);     // @looper-notes
        co_await Turn{}; // @looper-turns
    } while (sink < 1000);
}

NOINLINE Eager hasty(int order)
{
    greet(order);
    co_await Turn{};
    note(order); // @hasty-turned
}

NOINLINE Lazy<> patient(int order)
{
    co_await Turn{};
    Eager started = hasty(order);
    note(order);
    co_await started;
    note(order); // @patient-waited
}

NOINLINE Lazy<int> recursive(int order, int depth)
{
    if (depth == 2)
        greet(order);
    co_await Turn{};
    if (!depth)
        co_return 0;
    int below = co_await recursive(order, depth - 1); // @recursive-descends
    note(order * 100 + depth);                        // @recursive-returned
    co_return below + 1;
}

NOINLINE Lazy<> recursion(int order)
{
    co_await recursive(order, 3);
}

NOINLINE Sequence counter(int order)
{
    greet(order);
    co_yield 1;
    note(order); // @counter-yielded
    co_yield 2;
}

NOINLINE Lazy<> consumer(int order)
{
    Sequence numbers = counter(order);
    for (int round = 0; round < 2; round++) {
        int value = numbers.pull();
        note(value);
        co_await Turn{};
    }
}

NOINLINE Detached catcher(int order)
{
    try {
        greet(order);
        co_await Turn{};
        throw std::runtime_error("thrown"); // @catcher-throws
    } catch (const std::exception &) {
        note(order); // @catcher-caught
    }
}

template <auto coroutine>
void three()
{
    for (int order = 1; order <= 3; order++) {
        if constexpr (std::is_same_v<decltype(coroutine(order)), Detached>)
            coroutine(order);
        else
            launch(coroutine(order));
    }
}

int main(int, char **argv)
{
    stage::set_up(argv[1], {{"wanderer", three<wanderer>},
                            {"looper", three<looper>},
                            {"patient", three<patient>},
                            {"recursion", three<recursion>},
                            {"consumer", three<consumer>},
                            {"catcher", three<catcher>}});
    for (; !ready.empty(); ready.pop_front())
        ready.front().resume();
}
