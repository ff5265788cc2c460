// `asio_tasks COUNT`: COUNT Asio tasks, each with three frames of its own, that wait for a timer.
#include "asio_flavour.h"
#include "stage.h"

asio::awaitable<void> leaf(asio::steady_timer &timer)
{
    co_await timer.async_wait(asio::use_awaitable);
}

asio::awaitable<void> middle(asio::steady_timer &timer)
{
    co_await leaf(timer);
}

asio::awaitable<void> root(asio::steady_timer &timer)
{
    co_await middle(timer);
}

int main(int argc, char **argv)
{
    if (argc < 2)
        return 2;
    asio::io_context context;
    asio::steady_timer timer(context, std::chrono::hours(24));
    for (int left = std::atoi(argv[1]); left > 0; left--)
        asio::co_spawn(context, root(timer), asio::detached);
    context.poll();
    stage::hold_still();
}
