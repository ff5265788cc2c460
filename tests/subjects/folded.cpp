// Coroutines and functions that differ only in name, which a linker may fold into one.
#include "task_types.h"

namespace fold
{
Lazy<> red(int hue)
{
    co_await stage::Park{}; // @fold::red
    stage::report("colour", hue);
}

Lazy<> green(int tint)
{
    co_await stage::Park{}; // @fold::green
    stage::report("colour", tint);
}

Lazy<> blue(int shade)
{
    co_await stage::Park{}; // @fold::blue
    stage::report("colour", shade);
}

Lazy<> overloaded(long first)
{
    co_await stage::Park{}; // @first-overload
    stage::report("overload", first);
}

Lazy<> overloaded(unsigned long second)
{
    co_await stage::Park{}; // @second-overload
    stage::report("overload", second);
}

Lazy<> paint(int coats)
{
    co_await green(coats); // @fold::paint
    stage::report("coats", coats);
}

static NOINLINE void nap()
{
    while (!stage::released)
        pause();
}

static NOINLINE void doze()
{
    while (!stage::released)
        pause();
}

Detached dozes()
{
    co_await std::suspend_never{};
    stage::settle_before_blocking();
    doze();
    nap();
}
} // namespace fold

int main()
{
    launch(fold::paint(2));
    launch(fold::overloaded(1UL));
    for (auto *unused : {fold::red, fold::blue})
        stage::use(unused);
    Lazy<> (*unused)(long) = fold::overloaded;
    stage::use(unused);
    stage::start_thread([] { fold::dozes(); });
    stage::hold_still();
}
