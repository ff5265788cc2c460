// Coroutines that wait for each other's locks, each scenario beside a twin that is healthy.
#include "incidents/locks.h"

#include <chrono>
#include <optional>

using loop::Outside, loop::spawn, loop::Yield;
using DequeLock = Turnstile<std::deque<std::coroutine_handle<>>>;
using VectorLock = Turnstile<std::vector<std::coroutine_handle<>>>;

constexpr int crowd = 200;

template <class Lock>
Lazy<> post_entry(Lock &lock)
{
    auto ticket = co_await lock.enter(); // @wants-second
    co_await Outside{};
}

template <class Lock>
Lazy<> transfer(Lock &first, Lock &second)
{
    auto ticket = co_await first.enter(); // @holds-first
    co_await Yield{};
    co_await post_entry(second);
}

template <class Lock>
Detached customer(Lock &lock)
{
    auto ticket = co_await lock.enter();
    co_await Yield{};
}

/// Two locks side by side on the heap, with a crowd in the queue ahead of the cycle's members.
template <class Lock, bool InOrder>
void two_locks()
{
    auto &[stock, ledger] = *new std::pair<Lock, Lock>;
    launch(transfer(stock, ledger));
    launch(InOrder ? transfer(stock, ledger) : transfer(ledger, stock));
    for (int i = 0; i < crowd; i++)
        customer(stock);
}

DequeLock stock, ledger;

Detached restock()
{
    auto held = co_await stock.enter(); // @holds-stock
    co_await Yield{};
    auto wanted = co_await ledger.enter(); // @wants-ledger
}

enum class Release { never, by_scope, by_move };

template <Release How>
Detached settle()
{
    if constexpr (How == Release::by_scope) {
        {
            auto held = co_await ledger.enter();
            co_await Yield{};
            stage::keep(std::move(held));
        }
        auto wanted = co_await stock.enter();
    } else {
        auto held = co_await ledger.enter(); // @holds-ledger
        co_await Yield{};
        if constexpr (How == Release::by_move)
            stage::keep(std::move(held));
        auto wanted = co_await stock.enter(); // @wants-stock
    }
}

template <Release How>
void global_locks()
{
    restock();
    settle<How>();
}

/// Has let go of a lock that another now keeps, and wants one whose holder waits for the first.
Lazy<> former_holder(Baton &first, Baton &second)
{
    auto ticket = co_await first.enter();
    co_await Yield{};
    ticket.let_go();
    co_await Yield{};
    auto wanted = co_await second.enter();
}

void released_guard()
{
    auto &[first, second] = *new std::pair<Baton, Baton>;
    launch(former_holder(first, second));
    spawn(post_entry(first));
    spawn(transfer(second, first));
}

/// The awaiter is in the lock's queue, and a timer will take it out again.
struct Impatient : DequeLock::Entry {
    std::chrono::seconds patience;

    void await_suspend(std::coroutine_handle<> handle)
    {
        turnstile.line.push_back(handle);
        stage::parked.push_back(handle);
    }
};

Detached settle_impatiently()
{
    auto held = co_await ledger.enter();
    co_await Yield{};
    auto wanted = co_await Impatient{{stock}, std::chrono::hours(24)};
}

void timed_wait()
{
    restock();
    settle_impatiently();
}

/// Awaits a task, and has a timer that will give up on it.
struct Limit : Lazy<>::Awaiter {
    std::chrono::seconds patience;

    std::coroutine_handle<> await_suspend(std::coroutine_handle<> caller)
    {
        stage::parked.push_back(caller);
        return Awaiter::await_suspend(caller);
    }
};

Detached settle_within_limit()
{
    auto held = co_await ledger.enter();
    co_await Yield{};
    Lazy<> task = post_entry(stock);
    co_await Limit{task.operator co_await(), std::chrono::hours(24)};
}

void timed_caller()
{
    restock();
    settle_within_limit();
}

Library catalogue;

Lazy<> look_up()
{
    auto again = co_await catalogue.read(); // @reads-again
}

Lazy<> browse(bool reads_again)
{
    auto reading = co_await catalogue.read(); // @holds-read
    co_await Yield{};
    if (reads_again)
        co_await look_up();
    co_await Outside{};
}

Lazy<> revise()
{
    auto writing = co_await catalogue.write(); // @wants-write
}

template <bool ReadsAgain, int Others>
void read_twice()
{
    spawn(browse(ReadsAgain));
    for (int i = 0; i < Others; i++)
        spawn(browse(false));
    spawn(revise());
}

Lazy<> borrow(Pool &first, Pool *second)
{
    co_await first;
    Pool::Loan loan(first); // @holds-permit
    co_await Yield{};
    if (second) {
        co_await *second; // @wants-permit
        Pool::Loan other(*second);
    }
    co_await Outside{};
}

template <bool AllWait>
void two_pools()
{
    Pool &memory = *new Pool{2}, &sockets = *new Pool{2};
    spawn(borrow(memory, &sockets));
    spawn(borrow(memory, &sockets));
    spawn(borrow(sockets, &memory));
    spawn(borrow(sockets, AllWait ? &memory : nullptr));
}

struct Service {
    Hall requests;
    VectorLock state;

    Lazy<> handle()
    {
        auto visit = requests.enter(); // @holds-gate
        co_await Yield{};
        auto ticket = co_await state.enter(); // @wants-state
        co_await Outside{};
    }

    Lazy<> stop(bool locks_first)
    {
        std::optional<VectorLock::Ticket> ticket; // @holds-state
        if (locks_first)
            ticket.emplace(co_await state.enter());
        co_await requests.close(); // @wants-gate
    }
};

template <bool LocksFirst>
void shut_down()
{
    Service &service = *new Service;
    for (int i = 0; i < 3; i++)
        spawn(service.handle());
    spawn(service.stop(LocksFirst));
}

std::mutex cache;

Lazy<> refresh(bool unlocks)
{
    std::unique_lock guard(cache); // @holds-thread-mutex
    if (unlocks)
        guard.unlock();
    co_await Yield{}; // @keeps-thread-mutex
}

Lazy<> query()
{
    stage::settle_before_blocking();
    std::lock_guard guard(cache); // @wants-thread-mutex
    co_await Outside{};
}

template <bool Unlocks>
void thread_mutex()
{
    stage::start_thread([] {
        spawn(refresh(Unlocks));
        spawn(query());
        loop::run_until_idle();
        pause();
    });
    stage::hold_still();
}

/// Closes a queue when it goes. That wakes the reader, but so could anyone who sends.
struct Mailbox {
    std::list<std::coroutine_handle<>> readers;
    bool is_closed = false;

    void close()
    {
        is_closed = true;
        for (; !readers.empty(); readers.pop_front())
            loop::post(readers.front());
    }

    bool await_ready() { return is_closed; }
    void await_suspend(std::coroutine_handle<> handle) { readers.push_back(handle); }
    void await_resume() {}
} mailbox;

Lazy<> read_mail()
{
    co_await mailbox;
}

Lazy<> serve_mail()
{
    Pass<Mailbox, &Mailbox::close> closer(mailbox);
    co_await read_mail();
}

/// Its guard comes right after an await, as that of a lock would.
Lazy<> forward_mail(Mailbox &from, Mailbox &to)
{
    co_await from;
    Pass<Mailbox, &Mailbox::close> closer(to);
    co_await from;
}

void mail_ring()
{
    auto &[first, second] = *new std::pair<Mailbox, Mailbox>;
    spawn(forward_mail(first, second));
    spawn(forward_mail(second, first));
    loop::run_until_idle();
    for (Mailbox *box : {&first, &second}) {
        loop::post(box->readers.front());
        box->readers.pop_front();
    }
}

/// Has no guard, and notes its holder.
struct Counter {
    std::coroutine_handle<> served;
    std::deque<std::coroutine_handle<>> line;

    struct Entry : std::suspend_always {
        Counter &counter;

        bool await_suspend(std::coroutine_handle<> handle)
        {
            if (!counter.served) {
                counter.served = handle;
                return false;
            }
            counter.line.push_back(handle);
            return true;
        }
    };
};

Lazy<> visit(Counter &first, Counter &second)
{
    co_await Counter::Entry{{}, first};
    co_await Yield{};
    co_await Counter::Entry{{}, second}; // @wants-counter
}

void owned_locks()
{
    auto &[first, second] = *new std::pair<Counter, Counter>;
    spawn(visit(first, second));
    spawn(visit(second, first));
}

int main(int, char **argv)
{
    stage::set_up(argv[1], {
                               {"deque", two_locks<DequeLock, false>},
                               {"deque_twin", two_locks<DequeLock, true>},
                               {"vector", two_locks<VectorLock, false>},
                               {"vector_twin", two_locks<VectorLock, true>},
                               {"intrusive", two_locks<Baton, false>},
                               {"intrusive_twin", two_locks<Baton, true>},
                               {"globals", global_locks<Release::never>},
                               {"moved_guard", global_locks<Release::by_move>},
                               {"guard_out_of_scope", global_locks<Release::by_scope>},
                               {"released_guard", released_guard},
                               {"timed_wait", timed_wait},
                               {"timed_caller", timed_caller},
                               {"read_twice", read_twice<true, 0>},
                               {"read_twice_among_others", read_twice<true, 2>},
                               {"read_twice_twin", read_twice<false, 2>},
                               {"pools", two_pools<true>},
                               {"pools_twin", two_pools<false>},
                               {"gate", shut_down<true>},
                               {"gate_twin", shut_down<false>},
                               {"thread_mutex", thread_mutex<false>},
                               {"thread_mutex_twin", thread_mutex<true>},
                               {"owned", owned_locks},
                               {"signals", mail_ring},
                               {"closer", [] { spawn(serve_mail()); }},
                           });
    loop::run_until_idle();
    stage::hold_still();
}
