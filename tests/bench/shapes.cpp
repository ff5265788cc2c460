// `shapes COUNT SHAPE`: programs unlike the one that the other benchmarks use.
#include "task_types.h"

#include <random>
#include <string_view>

/// Each bit of `path` chooses one of two awaits, so that each path is a stack of its own.
NOINLINE Lazy<int> descend(unsigned path, int levels)
{
    if (!levels) {
        co_await stage::Park{};
        co_return 0;
    }
    if (path & 1)
        co_return co_await descend(path >> 1, levels - 1) + 1;
    int below = co_await descend(path >> 1, levels - 1);
    stage::use(below);
    co_return below * 2;
}

NOINLINE Lazy<int> buffered(int key)
{
    char buffer[64 << 10];
    std::memset(buffer, key, sizeof buffer);
    stage::use(buffer);
    co_await stage::Park{};
    stage::use(buffer);
    co_return key;
}

/// Fills the heap with blocks of mixed sizes that point at each other, frees every other one, and
/// starts a task now and then.
static void fragment(size_t megabytes)
{
    constexpr size_t TASKS = 100;
    std::minstd_rand random;
    std::vector<void *> blocks{nullptr};
    for (size_t task = 0; task < TASKS; task++) {
        launch(descend(0, 2));
        for (size_t total = 0; total < (megabytes << 20) / TASKS;) {
            size_t words = 2 + random() % (8 << random() % 9);
            void **block = new void *[words];
            std::fill_n(block, words, blocks.back());
            blocks.push_back(block);
            total += words * sizeof *block;
        }
    }
    for (size_t i = 1; i < blocks.size(); i += 2)
        delete[] static_cast<void **>(blocks[i]);
}

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;
    int count = std::atoi(argv[1]);
    std::string_view shape = argv[2];
    if (shape == "fragmented")
        fragment(count);
    for (int task = 0; shape == "deep" && task < 10; task++)
        launch(descend(0, count - 1));
    for (int key = 0; key < count; key++) {
        if (shape == "distinct")
            launch(descend(key, 16));
        if (shape == "large_frames")
            launch(buffered(key));
        if (shape == "threads") {
            stage::start_thread([] {
                launch(descend(0, 2));
                stage::settle();
                pause();
            });
        }
    }
    stage::hold_still();
}
