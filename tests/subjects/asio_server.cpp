// An Asio server on the loopback interface whose clients have gone quiet. Many sessions have ended
// before, so Asio's recycling allocator holds dead frames.
#include "asio_flavour.h"
#include "stage.h"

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

int requests_begun;
int sessions_ended;
int naps_begun;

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

asio::io_context context;

void run_until(const int &counter, int goal)
{
    while (counter < goal)
        context.run_one();
    context.poll();
}

int main()
{
    tcp::acceptor acceptor(context, {asio::ip::address_v4::loopback(), 0});
    asio::co_spawn(context, server::listen(acceptor), asio::detached);

    constexpr int silent = 5, napping = 3, quitting = 100;
    std::vector<tcp::socket> clients;
    for (int i = 0; i < silent + napping + quitting; i++) {
        clients.emplace_back(context).connect(acceptor.local_endpoint());
        run_until(server::requests_begun, i + 1);
    }
    for (int i = 0; i < napping; i++)
        clients[i].send(asio::buffer("n", 1));
    run_until(server::naps_begun, napping);
    for (int i = 0; i < quitting; i++)
        clients[napping + i].send(asio::buffer("q", 1));
    run_until(server::sessions_ended, quitting);

    // From here on the only thread that ever allocated a frame sits in epoll_wait, as in a hung
    // server, and its cache of recycled frames is full.
    stage::start_thread([] {
        stage::settle();
        stage::hold_still();
    });
    context.run();
}
