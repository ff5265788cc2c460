// Awaits that optimized Clang merges into code with no line, so that only the source tells them
// apart.
#include "task_types.h"

std::coroutine_handle<> current;

struct Step : std::suspend_always {
    void await_suspend(std::coroutine_handle<> handle) const noexcept { current = handle; }
};

NOINLINE Lazy<> steps()
{
    co_await Step{}; // @first-step
    co_await Step{}; // @second-step
    // Neither this co_await nor the next counts.
    stage::report("co_await", 0L);
    co_await Step{}; // @third-step
}

int main()
{
    for (int taken = 0; taken < 3; taken++) {
        launch(steps());
        for (int i = 0; i < taken; i++)
            current.resume();
    }
    stage::hold_still();
}
