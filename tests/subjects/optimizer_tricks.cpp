// Small coroutines, of which the optimizer leaves little that looks like a state machine.
#include "generator_types.h"

#include <cstdint>

using stage::Park;

namespace branchless
{
// The state is read, but decides no branch.
NOINLINE Sequence counter()
{
    for (int i = 0;; i++)
        co_yield i; // @branchless::counter
}

NOINLINE Sequence alternating()
{
    for (;;) {
        co_yield 1; // @yields-one
        co_yield 2; // @yields-two
    }
}

void set_up()
{
    stage::keep(counter()).pull();
    for (int pulls = 1; pulls <= 3; pulls++) {
        Sequence &sequence = stage::keep(alternating());
        for (int i = 0; i < pulls; i++)
            sequence.pull();
    }
}
} // namespace branchless

namespace guest_state
{
Sequence three()
{
    co_yield 1;
    co_yield 2; // @guest_state::three
    co_yield 3;
}

// With one await this has no use for its own state, and dispatches on that of the frame inside it.
NOINLINE Detached host()
{
    Sequence sequence = three();
    stage::report("pulled", sequence.pull());
    stage::report("pulled", sequence.pull());
    co_await Park{}; // @guest_state::host
    stage::report("pulled", sequence.pull());
}

void set_up()
{
    host();
}
} // namespace guest_state

namespace either
{
NOINLINE Lazy<> child()
{
    co_await Park{}; // @either::child
}

// The state can be computed from the condition's flags.
NOINLINE Detached choose(int which)
{
    if (which < 0)
        co_await child(); // @chose-negative
    else
        co_await child(); // @chose-positive
    stage::report("chose", which);
}

void set_up()
{
    for (volatile int which = -1; which < 2; which = which + 1)
        choose(which);
}
} // namespace either

namespace one_line
{
// clang-format off
NOINLINE Lazy<> leaf() { co_await Park{}; } // @one_line::leaf
NOINLINE Lazy<> root() { co_await leaf(); } // @one_line::root
// clang-format on

void set_up()
{
    launch(root());
}
} // namespace one_line

namespace tagged
{
/// Keeps a flag in the low bit of its awaiter's handle.
struct Flagged {
    struct promise_type : Outcome<void> {
        uintptr_t status = 0;

        Flagged get_return_object() { return {FrameOwner(*this)}; }
        std::suspend_never initial_suspend() noexcept { return {}; }
        std::suspend_always final_suspend() noexcept { return {}; }
    };

    bool await_ready() const noexcept { return false; }
    void await_suspend(std::coroutine_handle<> caller) const noexcept
    {
        owner.ticket.promise().status = reinterpret_cast<uintptr_t>(caller.address()) | 1;
    }
    void await_resume() const noexcept {}

    FrameOwner<promise_type> owner;
};

NOINLINE Flagged leaf()
{
    co_await Park{}; // @tagged::leaf
}

Detached root()
{
    co_await leaf(); // @tagged::root
}

void set_up()
{
    root();
}
} // namespace tagged

namespace on_stack
{
Lazy<> job()
{
    co_await Park{}; // @on_stack::job
}

// Clang puts both frames on this thread's stack, where the temporary's stays after its end.
void set_up()
{
    stage::start_thread([] {
        Lazy<> kept = job();
        kept.start();

        job().start();

        stage::settle_before_blocking();
        while (!stage::released)
            pause();
    });
}
} // namespace on_stack

// In a function that never returns, Clang also elides frames that are given away.
namespace given_away
{
Lazy<> job()
{
    co_await Park{}; // @given_away::job
}

void set_up()
{
    stage::start_thread([] {
        // clang-format off
        Lazy<> in_array[] = {
            job(),
            job(),
        };
        // clang-format on
        in_array[0].start();
        in_array[1].start();
        Lazy<> *owner = new Lazy<>(job());
        owner->start();
        stage::use(*owner);

        stage::report("parked", static_cast<long>(stage::parked.size()));
        stage::settle_before_blocking();
        for (;;)
            pause();
    });
}
} // namespace given_away

// Clang 14 starts the child by jumping back to the start of the function.
namespace recursion
{
Lazy<> descend(int depth)
{
    if (depth == 0)
        co_await Park{}; // @recursion-ends
    else
        co_await descend(depth - 1); // @recursion::descend
}

void set_up()
{
    launch(descend(2));
}
} // namespace recursion

// Neither yield_value() nor the consumer's last await leaves any code.
namespace traceless
{
struct Tick {
};

struct Ticks : Stream {
    struct promise_type : Stream::promise_type {
        Ticks get_return_object() { return {{FrameOwner<Stream::promise_type>(*this)}}; }
        HandBack yield_value(Tick) { return {}; }
    };
};

NOINLINE Ticks ticks()
{
    for (;;)
        co_yield Tick{}; // @traceless::ticks
}

Lazy<> consumer()
{
    Ticks source = ticks();
    co_await source.pull();
    co_await std::suspend_always{}; // @traceless::consumer
}

void set_up()
{
    launch(consumer());
}
} // namespace traceless

// Clang gives these no lines, and numbers them out of order or once for each round.
namespace renumbered
{
struct Gate : std::suspend_always {
    std::coroutine_handle<> waiter;

    void await_suspend(std::coroutine_handle<> handle) { waiter = handle; }
} gate;

NOINLINE Lazy<> swapped()
{
    co_await gate; // @swapped-first
    co_await gate; // @swapped-second
    co_await gate; // @swapped-third
}

NOINLINE Lazy<> unrolled()
{
    co_await std::suspend_always{}; // @before-rounds
    for (int round = 0; round < 2; round++)
        co_await std::suspend_always{}; // @in-rounds
    co_await std::suspend_always{};     // @after-rounds
}

void advance(Lazy<> task, int steps)
{
    auto handle = std::coroutine_handle<>::from_address(launch(std::move(task)));
    while (steps--)
        handle.resume();
}

void set_up()
{
    for (int steps : {0, 1, 1, 2, 2, 2})
        advance(swapped(), steps);
    for (int steps : {0, 1, 2, 3, 3, 3})
        advance(unrolled(), steps);
}
} // namespace renumbered

namespace from_macro
{
#define DEFINE_JOB(name)                                                                           \
    Lazy<> name()                                                                                  \
    {                                                                                              \
        co_await Park{};                                                                           \
    }

DEFINE_JOB(job) // @from_macro::job

void set_up()
{
    launch(job());
}
} // namespace from_macro

int main(int argc, char **argv)
{
    stage::play(argc, argv,
                {SCENARIO(branchless), SCENARIO(guest_state), SCENARIO(either), SCENARIO(one_line),
                 SCENARIO(tagged), SCENARIO(on_stack), SCENARIO(given_away), SCENARIO(recursion),
                 SCENARIO(traceless), SCENARIO(renumbered), SCENARIO(from_macro)});
}
