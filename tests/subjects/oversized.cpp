// A coroutine and a native stack that are each past a stated limit, beside a plain task.
#include "task_types.h"

namespace oversized
{
Detached plain()
{
    co_await stage::Park{}; // @oversized::plain
}

Detached bulky()
{
    co_await stage::Park{};
    asm volatile(".fill 5 << 20, 1, 0x90");
    co_await stage::Park{};
}

NOINLINE void recurse(int depth)
{
    if (depth) {
        recurse(depth - 1);
    } else {
        stage::settle_before_blocking();
        while (!stage::released)
            pause();
    }
    asm volatile("");
}
} // namespace oversized

int main(int argc, char **argv)
{
    oversized::plain();
    stage::play(argc, argv,
                {{"code", [] { oversized::bulky(); }},
                 {"stack", [] { stage::start_thread([] { oversized::recurse(300000); }); }}});
}
