// `stale_handle [kept]`: a coroutine's handle is left all over the stack that the C library then
// waits on. Unless it is kept, nothing else has it.
#include <coroutine>
#include <cstdio>
#include <sys/prctl.h>

struct Task {
    struct promise_type {
        Task get_return_object() { return {}; }
        std::suspend_never initial_suspend() { return {}; }
        std::suspend_never final_suspend() noexcept { return {}; }
        void return_void() {}
        void unhandled_exception() {}
    };
};

void *volatile waiter;

struct Event : std::suspend_always {
    void await_suspend(std::coroutine_handle<> handle) { waiter = handle.address(); }
};

[[gnu::noinline]] Task consume()
{
    co_await Event{}; // @waits
    std::puts("woken");
}

[[gnu::noinline]] void litter()
{
    [[maybe_unused]] void *volatile copies[512];
    for (auto &copy : copies)
        copy = waiter;
}

int main(int argc, char **)
{
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    consume();
    std::puts("READY");
    std::fflush(stdout);
    litter();
    void *kept = argc > 1 ? waiter : nullptr;
    waiter = nullptr;
    std::getchar();
    if (kept)
        std::coroutine_handle<>::from_address(kept).resume();
}
