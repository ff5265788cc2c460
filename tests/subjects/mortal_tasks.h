// The dead and the living are frames of the same functions, stopped at the same awaits.
#pragma once

#include "task_types.h"

namespace mortal
{
template <int Size, class Memory>
Lazy<void, Memory> leaf()
{
    char ballast[Size];
    stage::use(ballast);
    co_await stage::Park{}; // @mortal-leaf
    stage::use(ballast);
}

template <int Size, class Memory>
NOINLINE Lazy<void, Memory> root()
{
    co_await leaf<Size, Memory>(); // @mortal-root
}

template <int Size, class Memory>
Detached self_destroying()
{
    co_await leaf<Size, Memory>();
}

/// Of `count` tasks one in a hundred survives. The rest end in each of the ways that a task can.
template <int Size, class Memory>
void live_and_die(int count)
{
    std::vector<Lazy<void, Memory>> doomed;
    std::vector<std::coroutine_handle<>> finishing;
    // Once cleared, it still points at the dead.
    auto &stale = stage::keep(std::vector<std::coroutine_handle<>>());
    for (int i = 0; i < count; i++) {
        if (i % 100 == 50) {
            stage::report("live", launch(root<Size, Memory>()));
            continue;
        }
        if (i % 3 == 0) {
            self_destroying<Size, Memory>();
        } else {
            doomed.push_back(root<Size, Memory>());
            doomed.back().start();
        }
        std::coroutine_handle<> parked = stage::take_last_parked();
        stale.push_back(parked);
        if (i % 3 != 2)
            finishing.push_back(parked);
    }
    for (std::coroutine_handle<> handle : finishing)
        handle.resume();
    stale.clear();
}
} // namespace mortal
