// A few ordinary chains of awaits, for tests of how a program is built, shipped and run. The
// scenarios add what makes a process hard to read.
#include "task_types.h"

#include <csignal>

#include <sys/mman.h>

namespace depot
{
struct Crate {
    int weight;
};

template <class Cargo>
Lazy<int> weigh(Cargo cargo)
{
    co_await stage::Park{}; // @weighs-once
    co_await stage::Park{}; // @weighs-again
    co_return cargo.weight;
}

struct Dock {
    int total;

    Lazy<> unload(int weight)
    {
        total += co_await weigh(Crate{weight}); // @unloads
        total += weight;
    }
};

static Lazy<> shift(int number)
{
    Dock dock{};
    int badge = number;
    stage::use(badge);
    co_await dock.unload(number); // @works-shift
    stage::report("unloaded", dock.total + badge);
}
} // namespace depot

namespace many_threads
{
void set_up()
{
    pthread_attr_t small;
    pthread_attr_init(&small);
    pthread_attr_setstacksize(&small, 128 << 10);
    auto rest = [](void *) -> void * {
        while (!stage::released)
            pause();
        return nullptr;
    };
    pthread_t thread;
    for (int i = 0; i < 1000; i++)
        if (pthread_create(&thread, &small, rest, nullptr) != 0)
            std::abort();
}
} // namespace many_threads

template <size_t Gigabytes>
void reserve()
{
    size_t size = Gigabytes << 30;
    int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;
    void *mapping = mmap(nullptr, size, PROT_READ | PROT_WRITE, flags, -1, 0);
    if (mapping == MAP_FAILED)
        std::abort();
    static_cast<char *>(mapping)[size / 2] = 1;
}

/// Runs cat in its own place when it is sent SIGUSR1.
namespace replaceable
{
void set_up()
{
    signal(SIGUSR1, [](int) { execlp("cat", "cat", nullptr); });
}
} // namespace replaceable

int main(int argc, char **argv)
{
    for (int number : {11, 12, 13})
        launch(depot::shift(number));
    stage::take_last_parked().resume();
    stage::play(argc, argv,
                {SCENARIO(many_threads),
                 {"100GB", reserve<100>},
                 {"4GB", reserve<4>},
                 SCENARIO(replaceable)});
}
