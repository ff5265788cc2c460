// Frames that point at each other: some are parent and child, and others only look so.
#include "task_types.h"

#include <atomic>
#include <cstdint>
#include <list>

using stage::Park;

/// Resumes the parent of a when_all when the last child has arrived.
struct Countdown {
    size_t outstanding = 0;
    std::coroutine_handle<> sleeper;

    void arrive()
    {
        if (--outstanding == 0)
            sleeper.resume();
    }
};

namespace counter_in_promise
{
struct Wrapper {
    struct promise_type;

    struct Arrive : std::suspend_always {
        void await_suspend(std::coroutine_handle<promise_type> self) noexcept
        {
            self.promise().tally->arrive();
        }
    };

    struct promise_type : Outcome<void> {
        Countdown *tally = nullptr;

        Wrapper get_return_object() { return {FrameOwner(*this)}; }
        std::suspend_always initial_suspend() noexcept { return {}; }
        Arrive final_suspend() noexcept { return {}; }
    };

    FrameOwner<promise_type> owner;
};

Wrapper wrap(Lazy<> task)
{
    co_await task; // @counter_in_promise::wrap
}

struct WhenAll : std::suspend_always {
    std::vector<Wrapper> wrappers;
    Countdown countdown;

    WhenAll(Lazy<> first, Lazy<> second, Lazy<> third)
    {
        for (Lazy<> *task : {&first, &second, &third})
            wrappers.push_back(wrap(std::move(*task)));
    }

    void await_suspend(std::coroutine_handle<> parent)
    {
        countdown = {wrappers.size(), parent};
        for (Wrapper &wrapper : wrappers) {
            wrapper.owner.ticket.promise().tally = &countdown;
            wrapper.owner.ticket.resume();
        }
    }
};

Lazy<> left()
{
    co_await Park{}; // @counter_in_promise::left
}

Lazy<> right()
{
    co_await Park{}; // @counter_in_promise::right
}

Lazy<> gather()
{
    co_await WhenAll(left(), right(), right()); // @counter_in_promise::gather
}

Lazy<> root()
{
    co_await gather(); // @counter_in_promise::root
}

void set_up()
{
    launch(root());
    launch(root());
}
} // namespace counter_in_promise

namespace counter_as_parameter
{
Lazy<> job()
{
    co_await Park{}; // @counter_as_parameter::job
}

Detached run_and_arrive(Lazy<> task, Countdown &countdown)
{
    co_await task; // @counter_as_parameter::run_and_arrive
    countdown.arrive();
}

struct AllArrived : std::suspend_always {
    Countdown *countdown;

    void await_suspend(std::coroutine_handle<> parent) const { countdown->sleeper = parent; }
};

Lazy<> gather()
{
    Countdown countdown{3, {}};
    for (int i = 0; i < 3; i++)
        run_and_arrive(job(), countdown);
    co_await AllArrived{{}, &countdown}; // @counter_as_parameter::gather
}

void set_up()
{
    launch(gather());
    launch(gather());
}
} // namespace counter_as_parameter

namespace awaiter_list
{
/// A mutex that is never released. Each waiter's awaiter points at the one that came before.
struct Lock : std::suspend_always {
    static inline Lock *newest;
    Lock *older = nullptr;
    std::coroutine_handle<> sleeper;

    void await_suspend(std::coroutine_handle<> handle)
    {
        sleeper = handle;
        older = std::exchange(newest, this);
    }
};

Lazy<> reader()
{
    co_await Lock{}; // @awaiter_list::reader
}

Lazy<> writer()
{
    co_await Lock{}; // @awaiter_list::writer
}

Lazy<> root()
{
    co_await writer(); // @awaiter_list::root
}

void set_up()
{
    for (int i = 0; i < 3; i++) {
        launch(reader());
        launch(root());
    }
}
} // namespace awaiter_list

namespace promise_list
{
/// Neighbours in this list point at each other just as a parent and its child do.
struct Links {
    std::coroutine_handle<> ahead;
    std::coroutine_handle<> behind;
};

using Task = Lazy<void, Links>;
using Handle = std::coroutine_handle<Task::promise_type>;

struct Enqueue : std::suspend_always {
    static inline Handle last;

    void await_suspend(Handle handle) const
    {
        handle.promise().ahead = last;
        if (last)
            last.promise().behind = handle;
        last = handle;
    }
};

Task reader()
{
    co_await Enqueue{}; // @promise_list::reader
}

Task writer()
{
    co_await Enqueue{}; // @promise_list::writer
}

Task root()
{
    co_await writer(); // @promise_list::root
}

void set_up()
{
    for (int i = 0; i < 3; i++) {
        launch(reader());
        launch(root());
    }
}
} // namespace promise_list

namespace one_scheduler
{
/// Every promise points at it and it points at one frame, much like the counter of a when_all.
struct Scheduler {
    std::coroutine_handle<> ran_last;
    std::vector<std::coroutine_handle<>> sleepers;
};

Scheduler *const scheduler = new Scheduler;

struct Scheduled {
    Scheduler *home = scheduler;
};

struct Sleep : std::suspend_always {
    Scheduler *home = scheduler;

    void await_suspend(std::coroutine_handle<> handle) const
    {
        home->ran_last = handle;
        home->sleepers.push_back(handle);
    }
};

Lazy<void, Scheduled> leaf()
{
    co_await Sleep{}; // @one_scheduler::leaf
}

Lazy<void, Scheduled> root()
{
    co_await leaf(); // @one_scheduler::root
}

Lazy<void, Scheduled> ticker()
{
    co_await Sleep{}; // @one_scheduler::ticker
}

void set_up()
{
    for (int i = 0; i < 3; i++)
        launch(root());
    launch(ticker());
}
} // namespace one_scheduler

// The promise keeps its awaiter's handle in something other than a plain member.
namespace kept_indirectly
{
struct InList {
    std::list<std::coroutine_handle<>> guests;

    void remember(std::coroutine_handle<> handle) { guests.push_back(handle); }
};

struct InArray {
    std::coroutine_handle<> seats[2];

    void remember(std::coroutine_handle<> handle) { seats[1] = handle; }
};

struct InAtomic {
    std::atomic<intptr_t> word;

    void remember(std::coroutine_handle<> handle)
    {
        word = reinterpret_cast<intptr_t>(handle.address());
    }
};

template <class Memory>
struct Task : std::suspend_always {
    struct promise_type : Outcome<void>, Memory {
        Task get_return_object() { return {{}, FrameOwner(*this)}; }
        std::suspend_always initial_suspend() noexcept { return {}; }
        std::suspend_always final_suspend() noexcept { return {}; }
    };

    std::coroutine_handle<> await_suspend(std::coroutine_handle<> caller)
    {
        owner.ticket.promise().remember(caller);
        return owner.ticket;
    }

    FrameOwner<promise_type> owner;
};

Task<InAtomic> leaf()
{
    co_await Park{}; // @kept_indirectly::leaf
}

Task<InArray> lower()
{
    co_await leaf(); // @kept_indirectly::lower
}

Task<InList> upper()
{
    co_await lower(); // @kept_indirectly::upper
}

Lazy<> root()
{
    co_await upper(); // @kept_indirectly::root
}

void set_up()
{
    launch(root());
}
} // namespace kept_indirectly

// The event lies next to the waiter's state, whose 1 is no count of children.
namespace own_event
{
struct Event : std::suspend_always {
    std::coroutine_handle<> waiter;

    void await_suspend(std::coroutine_handle<> handle) { waiter = handle; }
};

Detached signaller(Event &event)
{
    co_await Park{}; // @own_event::signaller
    event.waiter.resume();
}

Lazy<> waiter()
{
    Event event;
    signaller(event);
    co_await event; // @own_event::waiter
}

void set_up()
{
    launch(waiter());
}
} // namespace own_event

int main(int argc, char **argv)
{
    stage::play(argc, argv,
                {SCENARIO(counter_in_promise), SCENARIO(counter_as_parameter),
                 SCENARIO(awaiter_list), SCENARIO(promise_list), SCENARIO(one_scheduler),
                 SCENARIO(kept_indirectly), SCENARIO(own_event)});
}
