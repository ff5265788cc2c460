// Wait lists whose neighbours point at each other. Only `writer` has a parent.
#include "task_types.h"

/// A weight beside a handle looks like the counter of a when_all.
template <int Weight>
struct Node : std::suspend_always {
    static inline Node *last;
    Node *before = nullptr, *after = nullptr;
    std::coroutine_handle<> sleeper;
    int weight = Weight;

    void await_suspend(std::coroutine_handle<> handle)
    {
        sleeper = handle;
        before = std::exchange(last, this);
        if (before)
            before->after = this;
    }
};

struct Handles : std::suspend_always {
    static inline Handles *last;
    static inline std::coroutine_handle<> last_sleeper;
    std::coroutine_handle<> before, after;

    void await_suspend(std::coroutine_handle<> handle)
    {
        before = std::exchange(last_sleeper, handle);
        if (Handles *other = std::exchange(last, this))
            other->after = handle;
    }
};

template <class Wait>
Detached reader()
{
    co_await Wait{};
}

template <class Wait>
Lazy<> writer()
{
    co_await Wait{};
}

template <class Wait>
Lazy<> root()
{
    co_await writer<Wait>();
}

template <class Wait>
void fill()
{
    for (int i = 0; i < 3; i++) {
        reader<Wait>();
        launch(root<Wait>());
    }
}

int main()
{
    fill<Node<1>>();
    fill<Node<2>>();
    fill<Handles>();
    stage::hold_still();
}
