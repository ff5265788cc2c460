// Wake-ups that are lost, exceptions that are held back and coroutines that are gone but still
// queued, each scenario beside a twin that is healthy.
#include "generator_types.h"
#include "incidents/event_loop.h"

#include <algorithm>
#include <exception>
#include <memory>
#include <stdexcept>

#ifdef WITH_EPOLL
#include <sys/epoll.h>
#include <sys/eventfd.h>
#endif

using loop::Outside, loop::spawn, loop::Yield;

struct Window {
    std::coroutine_handle<> sender;
    int credit = 0;
} window;

template <bool Registers>
struct Capacity : std::suspend_always {
    void await_suspend(std::coroutine_handle<> handle)
    {
        if (Registers)
            window.sender = handle;
    }
};

template <bool Registers>
Lazy<> send_body()
{
    co_await Yield{};
    co_await Capacity<Registers>{}; // @forgets-handle
}

template <bool Registers>
Lazy<> respond()
{
    co_await send_body<Registers>();
}

/// The window has room for one sender, so a second takes the place of the first.
Detached send_detached()
{
    co_await Yield{};
    co_await Capacity<true>{}; // @is-overwritten
}

struct Reply {
    std::coroutine_handle<> asker;

    bool await_ready() { return false; }
    void await_suspend(std::coroutine_handle<> handle) { asker = handle; }
    void await_resume() {}
};

std::deque<std::shared_ptr<Reply>> requests;

Detached ask()
{
    auto reply = std::make_shared<Reply>();
    requests.push_back(reply);
    Reply &slot = *reply;
    co_await slot; // @awaits-reply
}

Detached answer(bool stops)
{
    co_await Yield{};
    std::shared_ptr<Reply> reply = std::move(requests.front());
    requests.pop_front();
    if (stops)
        co_return;
    co_await Outside{};
    loop::post(reply->asker);
}

template <bool Stops>
void request()
{
    ask();
    answer(Stops);
}

/// An event in the caller's frame, of which only another task knows.
Lazy<> await_reply(Reply &reply)
{
    co_await reply;
}

Detached reply_later(Reply &reply)
{
    co_await Outside{};
    loop::post(reply.asker);
}

Lazy<> lend_event()
{
    Reply reply;
    reply_later(reply);
    co_await await_reply(reply);
}

Lazy<> stepped_by_owner()
{
    co_await Capacity<false>{};
}

Lazy<> never_started()
{
    co_await Yield{};
}

Sequence count_up()
{
    for (int i = 0;; i++)
        co_yield i;
}

void at_rest()
{
    spawn(lend_event());
    launch(stepped_by_owner());
    stage::keep(never_started());
    stage::keep(count_up()).pull();
}

struct Tally {
    int unfinished;
    std::coroutine_handle<> parent;
};

/// One of several that a parent waits for. It keeps its exception until all have ended.
struct Branch {
    struct promise_type {
        Tally *tally;
        std::exception_ptr thrown;

        struct Leave : std::suspend_always {
            void await_suspend(std::coroutine_handle<promise_type> self) noexcept
            {
                if (!--self.promise().tally->unfinished)
                    loop::post(self.promise().tally->parent);
            }
        };

        Branch get_return_object() { return {FrameOwner(*this)}; }
        std::suspend_always initial_suspend() noexcept { return {}; }
        Leave final_suspend() noexcept { return {}; }
        void return_void() {}
        void unhandled_exception() { thrown = std::current_exception(); }
    };

    FrameOwner<promise_type> owner;
};

struct Both : std::suspend_always {
    Branch &left, &right;
    Tally tally{2};

    void await_suspend(std::coroutine_handle<> parent)
    {
        tally.parent = parent;
        for (Branch *branch : {&left, &right}) {
            branch->owner.ticket.promise().tally = &tally;
            loop::post(branch->owner.ticket);
        }
    }
};

namespace shop
{
struct OutOfStock : std::runtime_error {
    using runtime_error::runtime_error;
};
} // namespace shop

Branch reserve(bool fails)
{
    co_await Yield{};
    if (fails)
        throw shop::OutOfStock("sku 7");
}

Branch watch()
{
    co_await Outside{}; // @outlives-sibling
}

Lazy<> order(bool fails)
{
    Branch left = reserve(fails), right = watch();
    co_await Both{{}, left, right};
}

struct Bell {
    std::vector<std::coroutine_handle<>> listeners;

    bool await_ready() { return false; }
    void await_suspend(std::coroutine_handle<> handle) { listeners.push_back(handle); }
    void await_resume() {}
} bell;

Lazy<> listen(Bell &object)
{
    co_await object; // @is-destroyed
}

template <bool Unlists, int Others>
void cancel_listener()
{
    for (int i = 0; i < Others; i++)
        launch(listen(bell));
    void *frame = launch(listen(bell));
    if (Unlists)
        bell.listeners.pop_back();
    std::coroutine_handle<>::from_address(frame).destroy();
}

struct Chain {
    struct Link : std::suspend_always {
        Chain &chain;
        Link *next;
        std::coroutine_handle<> sleeper;

        void await_suspend(std::coroutine_handle<> handle)
        {
            sleeper = handle;
            next = std::exchange(chain.first, this);
        }
    };

    Link *first = nullptr;
};

Lazy<> hang_on(Chain &chain)
{
    co_await Chain::Link{{}, chain}; // @is-destroyed-in-chain
}

template <bool Unlists>
void cancel_link()
{
    Chain &chain = stage::keep(Chain{});
    void *frame = launch(hang_on(chain));
    if (Unlists)
        chain.first = chain.first->next;
    std::coroutine_handle<>::from_address(frame).destroy();
}

/// Something else resumes a listener, which ends without leaving the list.
void finish_listener()
{
    launch([]() -> Lazy<> { co_await listen(bell); }());
    launch(listen(bell));
    bell.listeners.back().resume();
}

/// A list of all that were ever started is no wait list.
std::vector<std::coroutine_handle<>> history;

void keep_history()
{
    for (int i = 0; i < 4; i++)
        history.push_back(std::coroutine_handle<>::from_address(launch(listen(bell))));
    bell.listeners.back().resume();
    bell.listeners.pop_back();
}

Lazy<> compress(bool blocks)
{
    co_await Yield{};
    stage::settle_before_blocking();
    if (blocks)
        pause(); // @blocks-worker
    co_await Outside{};
}

/// Its name does not say that it only gives way.
struct Breathe : std::suspend_always {
    void await_suspend(std::coroutine_handle<> handle) { loop::post(handle); }
};

Lazy<> tick()
{
    co_await Breathe{};
    co_await Outside{};
}

template <bool Blocks>
void busy_worker()
{
    stage::start_thread([] {
        spawn(compress(Blocks));
        for (int i = 0; i < 5; i++)
            spawn(tick());
        loop::run_until_idle();
        pause();
    });
    stage::hold_still();
}

Detached doze()
{
    co_await Outside{};
}

/// Takes the next timer's coroutine from its list, and then sleeps until that is due.
void sleeping_loop()
{
    stage::start_thread([] {
        doze();
        std::coroutine_handle<> next = stage::take_last_parked();
        stage::settle_before_blocking();
        sleep(24 * 60 * 60);
        next.resume();
    });
}

#ifdef WITH_EPOLL
/// Only the kernel has the handle.
struct Readable : std::suspend_always {
    void await_suspend(std::coroutine_handle<> handle)
    {
        static int poller = epoll_create1(0);
        epoll_event event = {EPOLLIN, {handle.address()}};
        epoll_ctl(poller, EPOLL_CTL_ADD, eventfd(0, 0), &event);
    }
};

Detached connection()
{
    co_await Readable{};
}
#endif

/// Calls leave copies of their pointers in the stack that the next calls use.
NOINLINE void wipe_stack()
{
    char area[16384] = {};
    stage::use(area);
}

int main(int, char **argv)
{
    stage::set_up(argv[1], {
                               {"forgotten", [] { spawn(respond<false>()); }},
                               {"forgotten_twin", [] { spawn(respond<true>()); }},
                               {"overwritten", [] { send_detached(), send_detached(); }},
                               {"overwritten_twin", [] { send_detached(); }},
                               {"reply", request<true>},
                               {"reply_twin", request<false>},
                               {"at_rest", at_rest},
                               {"thrown", [] { spawn(order(true)); }},
                               {"thrown_twin", [] { spawn(order(false)); }},
                               {"destroyed", cancel_listener<false, 0>},
                               {"destroyed_among_others", cancel_listener<false, 2>},
                               {"destroyed_twin", cancel_listener<true, 2>},
                               {"destroyed_link", cancel_link<false>},
                               {"destroyed_link_twin", cancel_link<true>},
                               {"finished", finish_listener},
                               {"blocks", busy_worker<true>},
                               {"blocks_twin", busy_worker<false>},
                               {"sleeping_loop", sleeping_loop},
                               {"history", keep_history},
#ifdef WITH_EPOLL
                               {"connections",
                                [] {
                                    for (int i = 0; i < 100; i++)
                                        connection();
                                }},
#endif
                           });
    loop::run_until_idle();
    wipe_stack();
    stage::hold_still();
}
