// `parked_tasks COUNT [busy]`: COUNT tasks three frames deep, and optionally a thread that spins.
#include "task_types.h"

// Not inlined, so that Clang allocates three frames for each task, as GCC does.
NOINLINE Lazy<int> leaf(int key)
{
    co_await stage::Park{};
    co_return key;
}

NOINLINE Lazy<int> middle(int key)
{
    co_return co_await leaf(key) + 1;
}

NOINLINE Lazy<int> root(int key)
{
    co_return co_await middle(key) + 1;
}

int main(int argc, char **argv)
{
    if (argc < 2)
        return 2;
    for (int key = std::atoi(argv[1]); key > 0; key--)
        launch(root(key));
    if (argc > 2) {
        stage::start_thread([] {
            while (!stage::released)
                stage::settle();
        });
    }
    stage::hold_still();
}
