// An Asio server on the loopback interface whose clients have gone quiet. Many sessions have ended
// before, so Asio's recycling allocator holds dead frames.
#include "asio_flavour.h"
#include "stage.h"

#include <atomic>

using asio::awaitable;
using asio::use_awaitable;
using asio::ip::tcp;

namespace server
{
// Where Asio can await an operation directly, no frame of its own lies below the user's.
#if ASIO_VERSION >= 102400
constexpr auto leanest_token = asio::deferred;
#else
constexpr auto leanest_token = use_awaitable;
#endif

std::atomic<int> requests_begun;
std::atomic<int> sessions_ended;
std::atomic<int> naps_begun;

awaitable<char> read_request(tcp::socket &socket)
{
    char request = 0;
    requests_begun++;
    co_await socket.async_read_some(asio::buffer(&request, 1), use_awaitable); // @reads
    co_return request;
}

awaitable<void> nap()
{
    asio::steady_timer timer(co_await asio::this_coro::executor, std::chrono::hours(24));
    naps_begun++;
    co_await timer.async_wait(leanest_token); // @server::nap
}

awaitable<void> session(tcp::socket socket)
{
    char request = co_await read_request(socket); // @awaits-request
    if (request == 'n')
        co_await nap(); // @awaits-nap
    sessions_ended++;
}

awaitable<void> listen(tcp::acceptor &acceptor)
{
    for (;;) {
        tcp::socket socket = co_await acceptor.async_accept(use_awaitable); // @server::listen
        asio::co_spawn(acceptor.get_executor(), session(std::move(socket)), asio::detached);
    }
}
} // namespace server

tcp::endpoint address;

void wait_for(const std::atomic<int> &counter, int goal)
{
    while (counter < goal)
        sched_yield();
}

void play_clients()
{
    stage::settle();
    constexpr int silent = 5, napping = 3, quitting = 100;
    asio::io_context context;
    std::vector<tcp::socket> clients;
    for (int i = 0; i < silent + napping + quitting; i++) {
        clients.emplace_back(context).connect(address);
        wait_for(server::requests_begun, i + 1);
    }
    for (int i = 0; i < napping; i++)
        clients[i].send(asio::buffer("n", 1));
    wait_for(server::naps_begun, napping);
    for (int i = 0; i < quitting; i++)
        clients[napping + i].send(asio::buffer("q", 1));
    wait_for(server::sessions_ended, quitting);
    stage::hold_still();
}

int main()
{
    asio::io_context context;
    tcp::acceptor acceptor(context, {asio::ip::address_v4::loopback(), 0});
    address = acceptor.local_endpoint();
    stage::report("port", address.port());
    asio::co_spawn(context, server::listen(acceptor), asio::detached);
    stage::start_thread(play_clients);
    // Everything happens in this one call, because the cache of recycled frames ends with it.
    context.run();
}
