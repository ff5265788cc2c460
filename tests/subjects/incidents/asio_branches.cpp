// Asio's operators and awaited spawns, with and without a branch that has thrown.
#include "asio_flavour.h"
#include "stage.h"

#ifdef USE_BOOST_ASIO
#include <boost/asio/experimental/awaitable_operators.hpp>
#else
#include <asio/experimental/awaitable_operators.hpp>
#endif

using asio::awaitable;
using asio::use_awaitable;
using namespace asio::experimental::awaitable_operators;

struct BadRequest : std::exception {
};

bool fails;

awaitable<void> doze()
{
    asio::steady_timer timer(co_await asio::this_coro::executor, std::chrono::hours(24));
    co_await timer.async_wait(use_awaitable); // @dozes
}

awaitable<void> parse()
{
    if (fails)
        throw BadRequest();
    co_await doze(); // @parses
}

awaitable<void> either()
{
    co_await (parse() || doze()); // @awaits-either
}

awaitable<void> both()
{
    co_await (doze() && doze()); // @awaits-both
}

awaitable<void> delegate()
{
    auto executor = co_await asio::this_coro::executor;
    co_await asio::co_spawn(executor, both(), use_awaitable); // @awaits-spawn
}

int main(int argc, char **)
{
    fails = argc > 1;
    asio::io_context context;
    for (int i = 0; i < 3; i++)
        asio::co_spawn(context, either(), asio::detached);
    asio::co_spawn(context, delegate(), asio::detached);
    context.poll();
    stage::hold_still();
}
