// A healthy server: two workers, locks that are taken in order, and tasks that come and go.
#include "incidents/locks.h"

#include <condition_variable>
#include <memory>

std::mutex queue_guard;
std::condition_variable has_work;
std::deque<std::coroutine_handle<>> queue;

void post(std::coroutine_handle<> handle)
{
    std::lock_guard guard(queue_guard);
    queue.push_back(handle);
    has_work.notify_one();
}

struct Requeue : std::suspend_always {
    void await_suspend(std::coroutine_handle<> handle) { post(handle); }
};

struct Reply {
    std::atomic<void *> asker;

    bool await_ready() { return false; }
    bool await_suspend(std::coroutine_handle<> handle) { return !asker.exchange(handle.address()); }
    void await_resume() {}
};

Baton stock, ledger;

Lazy<> transfer()
{
    auto first = co_await stock.enter();
    co_await Requeue{};
    auto second = co_await ledger.enter();
    co_await Requeue{};
}

Detached answer(std::shared_ptr<Reply> reply)
{
    co_await Requeue{};
    {
        auto ticket = co_await ledger.enter();
        co_await Requeue{};
    }
    if (void *asker = reply->asker.exchange(reply.get()))
        post(std::coroutine_handle<>::from_address(asker));
}

Detached session()
{
    co_await Requeue{};
    co_await transfer();
    auto reply = std::make_shared<Reply>();
    answer(reply);
    Reply &slot = *reply;
    co_await slot;
    session();
}

void work()
{
    stage::settle();
    for (;;) {
        std::unique_lock guard(queue_guard);
        has_work.wait(guard, [] { return !queue.empty(); });
        std::coroutine_handle<> next = queue.front();
        queue.pop_front();
        guard.unlock();
        next.resume();
    }
}

int main()
{
    for (int i = 0; i < 50; i++)
        session();
    stage::start_thread(work);
    stage::start_thread(work);
    stage::hold_still();
}
