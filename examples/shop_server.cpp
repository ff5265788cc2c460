// A small shop server on Asio that hangs in several ways at once. It knows nothing of awaitscope.
//
//   g++ -std=c++20 -O2 -g -pthread shop_server.cpp -o shop
//   ./shop &
//   awaitscope dump $!
//
// It listens on the loopback interface and plays its own customers and payment provider.

// Some releases of Asio use std::exchange without including this.
#include <utility>

#include <asio.hpp>

#include <chrono>
#include <iostream>
#include <map>
#include <string>
#include <vector>

using asio::awaitable;
using asio::use_awaitable;
using asio::ip::tcp;
using namespace std::chrono_literals;

namespace shop
{

awaitable<std::string> read_line(tcp::socket &socket)
{
    std::string line;
    co_await asio::async_read_until(socket, asio::dynamic_buffer(line), '\n', use_awaitable);
    co_return line.substr(0, line.find('\n'));
}

class Inventory
{
public:
    void add(const std::string &item, int count) { stock[item] += count; }

    awaitable<void> reserve(std::string item)
    {
        while (stock[item] == 0)
            co_await wait_for_delivery();
        stock[item]--;
    }

private:
    static awaitable<void> wait_for_delivery()
    {
        asio::steady_timer next_delivery(co_await asio::this_coro::executor, 24h);
        co_await next_delivery.async_wait(use_awaitable);
    }

    std::map<std::string, int> stock;
};

class PaymentGateway
{
public:
    explicit PaymentGateway(tcp::endpoint provider) : provider(std::move(provider)) {}

    // The bug: nothing limits how long the provider may take to answer.
    awaitable<bool> charge(int cents)
    {
        tcp::socket socket(co_await asio::this_coro::executor);
        co_await socket.async_connect(provider, use_awaitable);
        std::string request = "CHARGE " + std::to_string(cents) + "\n";
        co_await asio::async_write(socket, asio::buffer(request), use_awaitable);
        std::string answer = co_await read_line(socket);
        co_return answer == "OK";
    }

private:
    tcp::endpoint provider;
};

struct Services {
    Inventory inventory;
    PaymentGateway payments;
};

class Session
{
public:
    Session(tcp::socket socket, Services &services) : socket(std::move(socket)), services(services)
    {
    }

    awaitable<void> run()
    {
        for (;;) {
            std::string item = co_await read_line(socket);
            std::string reply = co_await checkout(item);
            co_await asio::async_write(socket, asio::buffer(reply), use_awaitable);
        }
    }

private:
    awaitable<std::string> checkout(std::string item)
    {
        co_await services.inventory.reserve(item);
        bool paid = co_await services.payments.charge(1999);
        co_return paid ? "SOLD\n" : "DECLINED\n";
    }

    tcp::socket socket;
    Services &services;
};

awaitable<void> serve(Session session)
{
    co_await session.run();
}

awaitable<void> accept_customers(tcp::acceptor &acceptor, Services &services)
{
    for (;;) {
        tcp::socket socket = co_await acceptor.async_accept(use_awaitable);
        asio::co_spawn(acceptor.get_executor(), serve(Session(std::move(socket), services)),
                       asio::detached);
    }
}

} // namespace shop

int main()
{
    asio::io_context context;
    const tcp::endpoint any_local_port(asio::ip::address_v4::loopback(), 0);

    // It listens, so connecting succeeds, but it never answers.
    tcp::acceptor provider(context, any_local_port);
    shop::Services services{{}, shop::PaymentGateway(provider.local_endpoint())};
    services.inventory.add("teapot", 100);

    tcp::acceptor acceptor(context, any_local_port);
    asio::co_spawn(context, shop::accept_customers(acceptor, services), asio::detached);

    std::vector<tcp::socket> customers;
    auto arrive = [&](int count, const std::string &order) {
        for (int i = 0; i < count; i++) {
            customers.emplace_back(context).connect(acceptor.local_endpoint());
            asio::write(customers.back(), asio::buffer(order));
            context.poll();
        }
    };
    arrive(40, "teapot\n");
    arrive(12, "");
    arrive(3, "unicorn\n");

    std::cout << "shop is listening on " << acceptor.local_endpoint() << std::endl;
    context.run();
}
