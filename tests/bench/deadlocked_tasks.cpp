// `deadlocked_tasks COUNT`: two tasks that wait for each other's lock, and COUNT behind them.
#include "incidents/locks.h"

using Lock = Turnstile<std::deque<std::coroutine_handle<>>>;

NOINLINE Lazy<> reserve(Lock &lock)
{
    auto ticket = co_await lock.enter();
    co_await loop::Yield{};
}

NOINLINE Lazy<> checkout(Lock &lock)
{
    co_await reserve(lock);
}

Lazy<> transfer(Lock &first, Lock &second)
{
    auto ticket = co_await first.enter();
    co_await loop::Yield{};
    co_await reserve(second);
}

int main(int argc, char **argv)
{
    if (argc < 2)
        return 2;
    auto &[stock, ledger] = *new std::pair<Lock, Lock>;
    launch(transfer(stock, ledger));
    launch(transfer(ledger, stock));
    for (int left = std::atoi(argv[1]); left > 0; left--)
        launch(checkout(stock));
    loop::run_until_idle();
    stage::hold_still();
}
