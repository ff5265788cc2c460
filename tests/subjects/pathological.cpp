// Chains that a naive walker would never finish, or would crash on.
#include "task_types.h"

using stage::Park;

namespace deep
{
Lazy<> descend(int remaining)
{
    if (remaining == 1)
        co_await Park{}; // @bottom
    else
        co_await descend(remaining - 1); // @descends
}

void set_up()
{
    launch(descend(100000));
}
} // namespace deep

namespace cyclic
{
std::vector<Eager> ring;

Eager member(size_t index)
{
    co_await Park{};
    Eager &next = ring[(index + 1) % ring.size()];
    co_await next; // @cyclic::member
}

void set_up()
{
    for (size_t i = 0; i < 3; i++)
        ring.push_back(member(i));
    for (size_t i = 0; i < 3; i++)
        stage::take_last_parked().resume();
}
} // namespace cyclic

namespace healthy
{
NOINLINE Lazy<> leaf()
{
    co_await Park{}; // @healthy::leaf
}

Lazy<> root()
{
    co_await leaf(); // @healthy::root
}

void set_up()
{
    for (int i = 0; i < 5; i++)
        launch(root());
}
} // namespace healthy

namespace wild
{
void set_up()
{
    launch(healthy::root());
    void *leaf = stage::take_last_parked().address();
    auto &promise = std::coroutine_handle<Lazy<>::promise_type>::from_address(leaf).promise();
    promise.whom_to_tell =
        std::coroutine_handle<>::from_address(reinterpret_cast<void *>(0x1badc0ffee00));
}
} // namespace wild

int main(int argc, char **argv)
{
    stage::play(argc, argv, {SCENARIO(deep), SCENARIO(cyclic), SCENARIO(healthy), SCENARIO(wild)});
}
