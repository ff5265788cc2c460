// Each byte of input brings connections that leave a task behind, and others that have finished.
#include "task_types.h"

#include <optional>

namespace growing
{

std::vector<Eager> replies;

NOINLINE Detached watch_connection()
{
    char buffer[1000] = "";
    stage::use(buffer);
    co_await stage::Park{}; // @growing-watcher
    stage::use(buffer);
}

NOINLINE Detached pool_worker()
{
    for (;;)
        co_await stage::Park{};
}

NOINLINE Eager reply()
{
    co_await stage::Park{};
}

NOINLINE Eager request()
{
    co_await stage::Park{};
}

NOINLINE Eager cached_reply()
{
    co_return;
}

} // namespace growing

int main()
{
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    char byte;
    std::optional<Eager> request;
    do {
        for (int i = 0; i < 20; i++) {
            growing::watch_connection();
            growing::pool_worker();
            growing::replies.push_back(growing::reply());
            stage::take_last_parked().resume();
            growing::replies.push_back(growing::cached_reply());
        }
        request.reset();
        request.emplace(growing::request());
        std::puts("READY");
        std::fflush(stdout);
    } while (read(STDIN_FILENO, &byte, 1) == 1);
    _exit(0);
}
