// A coroutine lambda, whose debug info GCC puts inside that of the function around it.
#include <coroutine>

struct Eager {
    struct promise_type {
        Eager get_return_object() { return {}; }
        std::suspend_never initial_suspend() { return {}; }
        std::suspend_never final_suspend() noexcept { return {}; }
        void return_void() {}
        void unhandled_exception() {}
    };
};

std::coroutine_handle<> chosen;

struct Park : std::suspend_always {
    void await_suspend(std::coroutine_handle<> handle) { chosen = handle; }
};

void note() {}
void all_parked() {}

int main()
{
    auto work = []() -> Eager {
        co_await Park{};
        note(); // @woken
        note(); // @noted
    };
    work();
    all_parked();
    chosen.resume();
}
