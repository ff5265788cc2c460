// Frames before their start, after their end and after their destruction.
#include "mortal_tasks.h"

using stage::Park;

namespace not_started
{
NOINLINE Lazy<> idle(int key) // @not_started::idle
{
    stage::use(key);
    co_await Park{};
}

Detached owner()
{
    Lazy<> later = idle(1);
    co_await Park{}; // @not_started::owner
    co_await later;
}

void set_up()
{
    stage::keep(idle(2));
    owner();
}
} // namespace not_started

namespace finished
{
NOINLINE Lazy<int> answer()
{
    co_return 42;
}

Detached owner()
{
    Lazy<int> task = answer();
    co_await task;
    co_await Park{}; // @finished::owner
}

void set_up()
{
    launch(answer());
    launch(answer());
    owner();
}
} // namespace finished

namespace destroyed
{
/// Takes freed memory back into use without writing to it, so that dead frames lie in live blocks.
void reallocate()
{
    for (size_t size : {3000, 3000, 7000, 7000, 20000, 20000})
        stage::keep(std::malloc(size));
}

void fill_this_threads_arena()
{
    mortal::live_and_die<8, NoMixin>(1000);
    mortal::live_and_die<200, NoMixin>(1000);
    mortal::live_and_die<2000, NoMixin>(200);
    reallocate();
}

void set_up()
{
    fill_this_threads_arena();
    // Large enough for glibc to give each frame a mapping of its own at first.
    mortal::live_and_die<140000, NoMixin>(60);
    for (int i = 0; i < 2; i++) {
        // The threads stay, so that their caches of freed chunks do too.
        stage::start_thread([] {
            fill_this_threads_arena();
            stage::settle_before_blocking();
            while (!stage::released)
                pause();
        });
    }
}
} // namespace destroyed

namespace merged
{
/// Frees large blocks that are neighbours, at the end of the heap that grows.
void set_up()
{
    mortal::live_and_die<8, NoMixin>(1000);
    std::vector<void *> blocks(200);
    for (void *&block : blocks)
        block = std::malloc(140000);
    stage::use(blocks);
    for (void *block : blocks)
        std::free(block);
}
} // namespace merged

namespace ebbed
{
/// Leaves most small blocks free, and whole slabs of them.
void set_up()
{
    std::vector<void *> blocks(20000);
    for (void *&block : blocks)
        block = std::malloc(1000);
    mortal::live_and_die<8, NoMixin>(1000);
    stage::use(blocks);
    for (size_t i = 0; i < blocks.size(); i++)
        if (i % 32 != 0)
            std::free(blocks[i]);
}
} // namespace ebbed

namespace extinct
{
/// Many tasks come and go, and none is left.
void set_up()
{
    for (int i = 0; i < 30000; i++)
        mortal::self_destroying<200, NoMixin>();
    while (!stage::parked.empty())
        stage::take_last_parked().resume();
}
} // namespace extinct

namespace burst
{
void set_up()
{
    mortal::live_and_die<8, NoMixin>(100);
    std::vector<std::coroutine_handle<>> survivors = std::move(stage::parked);
    extinct::set_up();
    stage::parked = std::move(survivors);
}
} // namespace burst

namespace reused
{
/// Gives the blocks of dead frames to containers that have not yet written to them.
void set_up()
{
    mortal::live_and_die<8, NoMixin>(1000);
    for (size_t size = 32; size <= 160; size += 16)
        for (int i = 0; i < 20; i++)
            stage::keep(std::vector<char>()).reserve(size);
}
} // namespace reused

namespace buffered
{
NOINLINE Lazy<> read_request()
{
    char ballast[500];
    stage::use(ballast);
    co_await Park{};
    stage::use(ballast);
}

// Through a pointer, so that the child has a block of its own.
Lazy<> (*volatile reader)() = read_request;

NOINLINE Detached session()
{
    co_await reader();
}

/// Sessions end, and buffers that nothing has written to get their blocks. Some of their children's
/// blocks stay free, some go to other tasks, and some are written over.
void set_up()
{
    for (int i = 0; i < 90; i++)
        session();
    while (!stage::parked.empty())
        stage::take_last_parked().resume();
    for (size_t size = 32; size <= 96; size += 16)
        for (int i = 0; i < 200; i++)
            stage::keep(std::malloc(size));
    for (int i = 0; i < 30; i++) {
        session();
        stage::keep(std::vector<char>(550));
    }
}
} // namespace buffered

namespace pooled
{
/// Keeps its free list apart from the blocks, so that a freed frame keeps every byte.
struct Pool {
    static constexpr size_t block_size = 512;
    static inline std::vector<void *> spare;

    static void *operator new(size_t size)
    {
        if (size > block_size)
            std::abort();
        if (spare.empty()) {
            char *slab = static_cast<char *>(std::malloc(64 * block_size));
            for (size_t i = 0; i < 64; i++)
                spare.push_back(slab + i * block_size);
        }
        void *block = spare.back();
        spare.pop_back();
        return block;
    }
    static void operator delete(void *block) { spare.push_back(block); }
};

void set_up()
{
    mortal::live_and_die<8, Pool>(1000);
}
} // namespace pooled

int main(int argc, char **argv)
{
    stage::play(argc, argv,
                {SCENARIO(not_started), SCENARIO(finished), SCENARIO(destroyed), SCENARIO(merged),
                 SCENARIO(ebbed), SCENARIO(extinct), SCENARIO(burst), SCENARIO(reused),
                 SCENARIO(buffered), SCENARIO(pooled)});
}
