// Starts and ends tasks at full speed. The red and the blue chain have frames of the same sizes, so
// the allocator keeps handing one's memory to the other: a torn read would mix the colours.
#include "task_types.h"

#include <deque>

namespace churn
{
std::deque<std::coroutine_handle<>> runnable;

struct Yield : std::suspend_always {
    void await_suspend(std::coroutine_handle<> handle) const { runnable.push_back(handle); }
};

bool coin()
{
    static unsigned state = 1;
    state = state * 1664525 + 1013904223;
    return state >> 31;
}

NOINLINE Lazy<> red_leaf()
{
    co_await Yield{}; // @churn::red_leaf
}

NOINLINE Lazy<> blue_leaf()
{
    co_await Yield{}; // @churn::blue_leaf
}

NOINLINE Lazy<> red()
{
    co_await red_leaf(); // @churn::red
}

NOINLINE Lazy<> blue()
{
    co_await blue_leaf(); // @churn::blue
}

Detached short_lived()
{
    if (coin())
        co_await red(); // @short-lived-red
    else
        co_await blue(); // @short-lived-blue
}

Lazy<> long_lived()
{
    while (!stage::released) {
        short_lived();
        if (coin())
            co_await red(); // @long-lived-red
        else
            co_await blue(); // @long-lived-blue
    }
}

Lazy<> sleeper_leaf()
{
    co_await stage::Park{}; // @churn::sleeper_leaf
}

Lazy<> sleeper()
{
    co_await sleeper_leaf(); // @churn::sleeper
}

void run()
{
    for (int i = 0; i < 20; i++) {
        stage::report("long_lived", launch(long_lived()));
        stage::report("sleeper", launch(sleeper()));
    }
    stage::settle();
    while (!stage::released) {
        std::coroutine_handle<> next = runnable.front();
        runnable.pop_front();
        next.resume();
    }
}
} // namespace churn

int main()
{
    stage::start_thread(churn::run);
    stage::hold_still();
}
