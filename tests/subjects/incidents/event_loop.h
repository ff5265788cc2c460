// A run queue, timers that are never due, and tasks that start on the queue.
#pragma once

#include "task_types.h"

#include <deque>

namespace loop
{
inline std::deque<std::coroutine_handle<>> ready;

inline void post(std::coroutine_handle<> handle)
{
    ready.push_back(handle);
}

inline void run_until_idle()
{
    while (!ready.empty()) {
        std::coroutine_handle<> next = ready.front();
        ready.pop_front();
        next.resume();
    }
}

struct Yield : std::suspend_always {
    void await_suspend(std::coroutine_handle<> handle) { post(handle); }
};

/// Stands for a wait on a socket or a timer: something outside the program will end it.
using Outside = stage::Park;

inline void spawn(Lazy<> task)
{
    post(stage::keep(std::move(task)).owner.ticket);
}
} // namespace loop
