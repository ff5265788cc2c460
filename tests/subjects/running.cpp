// Tasks that are on a thread: blocked in a system call, spinning, or about to crash.
#include "generator_types.h"

using stage::Park;

NOINLINE void block()
{
    stage::report("runner", stage::thread_id());
    stage::settle_before_blocking();
    while (!stage::released)
        pause(); // @block
}

namespace blocked
{
Lazy<> leaf()
{
    block(); // @blocked::leaf
    co_await Park{};
}

Lazy<> middle()
{
    co_await leaf(); // @blocked::middle
}

Lazy<> root()
{
    co_await middle(); // @blocked::root
}

void set_up()
{
    stage::start_thread([] { launch(root()); });
}
} // namespace blocked

namespace inlined
{
ALWAYS_INLINE void inner()
{
    block(); // @inlined::inner
    stage::use(stage::parked);
}

ALWAYS_INLINE void outer()
{
    inner(); // @inlined::outer
    stage::use(stage::parked);
}

Lazy<> leaf()
{
    outer(); // @inlined::leaf
    co_await Park{};
}

Lazy<> root()
{
    co_await leaf(); // @inlined::root
}

void set_up()
{
    stage::start_thread([] { launch(root()); });
}
} // namespace inlined

namespace spinning
{
NOINLINE void spin()
{
    while (!stage::released)
        stage::settle();
}

Lazy<> leaf()
{
    stage::report("runner", stage::thread_id());
    spin(); // @spinning::leaf
    co_await Park{};
}

Lazy<> root()
{
    co_await leaf(); // @spinning::root
}

void set_up()
{
    stage::start_thread([] { launch(root()); });
}
} // namespace spinning

// The frame that runs still holds the state of its last await, just as its parked twins do.
namespace one_of_many
{
Lazy<> leaf()
{
    co_await Park{}; // @twin-waits
    block();         // @twin-runs
    co_await Park{};
}

Lazy<> root()
{
    co_await leaf(); // @one_of_many::root
}

std::coroutine_handle<> chosen;

void set_up()
{
    for (int i = 0; i < 50; i++) {
        void *task = launch(root());
        if (i == 31) {
            stage::report("chosen", task);
            chosen = stage::take_last_parked();
        }
    }
    stage::start_thread([] { chosen.resume(); });
}
} // namespace one_of_many

namespace pulling
{
NOINLINE Sequence numbers()
{
    co_yield 1;
    block(); // @pulling::numbers
    co_yield 2;
}

Lazy<> consumer()
{
    Sequence sequence = numbers();
    sequence.pull();
    sequence.pull(); // @pulling::consumer
    co_await Park{};
}

Lazy<> root()
{
    co_await consumer(); // @pulling::root
}

void set_up()
{
    stage::start_thread([] { launch(root()); });
}
} // namespace pulling

namespace crashing
{
Lazy<> leaf(void (*fail)())
{
    co_await Park{}; // @victim-waits
    fail();          // @victim-fails
    co_await Park{};
}

Lazy<> root(void (*fail)())
{
    co_await leaf(fail); // @crashing::root
}

void fail_in_last_of_three(void (*fail)())
{
    launch(root(fail));
    launch(root(fail));
    stage::report("victim", launch(root(fail)));
    stage::start_thread([] {
        stage::report("runner", stage::thread_id());
        std::fflush(stdout);
        stage::take_last_parked().resume();
    });
}
} // namespace crashing

namespace segfault
{
int *volatile nowhere = reinterpret_cast<int *>(0x1230);

NOINLINE void fail()
{
    *nowhere = 1; // @segfault::fail
}

void set_up()
{
    crashing::fail_in_last_of_three(fail);
}
} // namespace segfault

namespace aborting
{
NOINLINE void fail()
{
    std::abort(); // @aborting::fail
}

void set_up()
{
    crashing::fail_in_last_of_three(fail);
}
} // namespace aborting

// Clang inlines a child that has no await of its own in the await that starts it.
namespace started_inline
{
Lazy<> leaf()
{
    block(); // @started_inline::leaf
    co_return;
}

Lazy<> root()
{
    co_await leaf(); // @started_inline::root
}

void set_up()
{
    for (int i = 0; i < 2; i++)
        stage::start_thread([] { launch(root()); });
}
} // namespace started_inline

// GCC puts the calls in an await's operand at the closing brace.
namespace in_operand
{
Eager leaf(bool blocks)
{
    if (blocks)
        block(); // @in_operand::leaf
    co_return;
}

Eager root()
{
    co_await leaf(stage::released);
    co_await leaf(!stage::released); // @in_operand::root
    co_await Park{};
}

void set_up()
{
    stage::start_thread([] { stage::keep(root()); });
}
} // namespace in_operand

int main(int argc, char **argv)
{
    stage::play(argc, argv,
                {SCENARIO(blocked), SCENARIO(inlined), SCENARIO(spinning), SCENARIO(one_of_many),
                 SCENARIO(pulling), SCENARIO(segfault), SCENARIO(aborting),
                 SCENARIO(started_inline), SCENARIO(in_operand)});
}
