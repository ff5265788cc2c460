// Every kind of function that can be a coroutine, generators included.
#include "generator_types.h"

using stage::Park;

namespace templates
{
template <class T>
Lazy<T> fetch()
{
    co_await Park{}; // @fetch
    co_return T{};
}

template <class T>
struct Cache {
    Lazy<T> refill()
    {
        co_return co_await fetch<T>(); // @refill
    }
};

void set_up()
{
    launch(stage::keep(Cache<int>{}).refill());
    launch(stage::keep(Cache<double>{}).refill());
}
} // namespace templates

namespace members
{
namespace
{
Lazy<> hidden()
{
    co_await Park{}; // @members::hidden
}
} // namespace

struct Handler {
    virtual Lazy<> handle() = 0;
};

struct Session : Handler {
    Lazy<> handle() override;

    static Lazy<> flush()
    {
        co_await hidden(); // @members::Session::flush
    }

    Lazy<> operator()(int) const
    {
        co_await flush(); // @members::Session::operator()
    }
};

Lazy<> Session::handle()
{
    co_await (*this)(1); // @members::Session::handle
}

void set_up()
{
    Handler &handler = stage::keep(Session{});
    launch(handler.handle());
}
} // namespace members

namespace lambdas
{
Lazy<> outer(int offset)
{
    auto inner = [&offset](int base) -> Lazy<int> {
        co_await Park{}; // @lambda-in-coroutine
        co_return base + offset;
    };
    co_await inner(1); // @lambdas::outer
}

void set_up()
{
    static auto root = []() -> Lazy<> {
        co_await outer(2); // @lambda-in-function
    };
    launch(root());
}
} // namespace lambdas

// Generators are not inlined, so that Clang gives each an allocation of its own.
namespace sync_generator
{
NOINLINE Sequence numbers()
{
    co_yield 1; // @first-number
    co_yield 2; // @second-number
}

Detached consumer()
{
    Sequence sequence = numbers();
    sequence.pull();
    sequence.pull();
    co_await Park{}; // @sync_generator::consumer
}

void set_up()
{
    stage::keep(numbers()).pull();
    consumer();
}
} // namespace sync_generator

namespace async_generator
{
Lazy<int> read_row()
{
    co_await Park{}; // @async_generator::read_row
    co_return 2;
}

NOINLINE Stream rows()
{
    co_yield 1;                    // @yields-row
    int row = co_await read_row(); // @reads-row
    co_yield row;
}

Detached between_pulls()
{
    Stream stream = rows();
    co_await stream.pull();
    co_await Park{}; // @async_generator::between_pulls
}

Detached in_mid_pull()
{
    Stream stream = rows();
    co_await stream.pull();
    co_await stream.pull(); // @async_generator::in_mid_pull
}

void set_up()
{
    between_pulls();
    in_mid_pull();
}
} // namespace async_generator

namespace nested_generator
{
NOINLINE Nested walk(int depth)
{
    if (depth == 0) {
        co_yield 0; // @yields-value
    } else {
        co_yield walk(depth - 1); // @yields-left
        co_yield walk(depth - 1); // @yields-right
    }
}

void set_up()
{
    // The third leaf of eight is reached by going left, right and left.
    Nested &tree = stage::keep(walk(3));
    for (int i = 0; i < 3; i++)
        tree.pull();
}
} // namespace nested_generator

namespace elided
{
int allocations;

struct Counted {
    static void *operator new(size_t size)
    {
        allocations++;
        return ::operator new(size);
    }
    static void operator delete(void *frame) { ::operator delete(frame); }
};

using Task = Lazy<void, Counted>;

Task leaf()
{
    co_await Park{}; // @elided::leaf
}

Task middle()
{
    co_await leaf(); // @elided::middle
}

Task root()
{
    co_await middle(); // @elided::root
}

void set_up()
{
    launch(root());
    stage::report("elided_frames", 3 - allocations);
}
} // namespace elided

int main(int argc, char **argv)
{
    stage::play(argc, argv,
                {SCENARIO(templates), SCENARIO(members), SCENARIO(lambdas),
                 SCENARIO(sync_generator), SCENARIO(async_generator), SCENARIO(nested_generator),
                 SCENARIO(elided)});
}
