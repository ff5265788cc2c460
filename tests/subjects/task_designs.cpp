// Plain chains of awaits, one scenario for each way in which a task type keeps its continuation.
#include "task_types.h"

#include <memory>

using stage::Park;

namespace lazy
{
Lazy<int> leaf(int key)
{
    co_await Park{}; // @lazy::leaf
    co_await Park{}; // @leaf-again
    co_return key * 2;
}

Lazy<int> middle(int key)
{
    int first = co_await leaf(key);    // @lazy::middle
    int second = co_await leaf(first); // @middle-again
    co_return first + second;
}

Lazy<> root(int key)
{
    co_await middle(key); // @lazy::root
}

void set_up()
{
    for (int resumptions : {0, 0, 0, 1, 1, 2}) {
        launch(root(resumptions));
        for (int i = 0; i < resumptions; i++)
            stage::take_last_parked().resume();
    }
}
} // namespace lazy

namespace no_transfer
{
/// Lazy, but starts its child and its continuation by nested calls of resume.
struct Task {
    struct promise_type;

    struct Finish : std::suspend_always {
        void await_suspend(std::coroutine_handle<promise_type> self) noexcept
        {
            if (self.promise().afterwards)
                std::coroutine_handle<>::from_address(self.promise().afterwards).resume();
        }
    };

    struct promise_type : Outcome<void> {
        long ballast[3] = {};
        void *afterwards = nullptr;

        Task get_return_object() { return {FrameOwner(*this)}; }
        std::suspend_always initial_suspend() noexcept { return {}; }
        Finish final_suspend() noexcept { return {}; }
    };

    bool await_ready() const noexcept { return false; }
    void await_suspend(std::coroutine_handle<> caller) const
    {
        owner.ticket.promise().afterwards = caller.address();
        owner.ticket.resume();
    }
    void await_resume() const noexcept {}

    FrameOwner<promise_type> owner;
};

Task leaf()
{
    co_await Park{}; // @no_transfer::leaf
}

Task middle()
{
    co_await leaf(); // @no_transfer::middle
}

Detached root()
{
    co_await middle(); // @no_transfer::root
}

void set_up()
{
    root();
    root();
}
} // namespace no_transfer

namespace eager
{
Eager done_at_once()
{
    co_return;
}

Eager leaf()
{
    co_await Park{}; // @eager::leaf
}

Eager root()
{
    co_await done_at_once();
    co_await leaf(); // @eager::root
}

void set_up()
{
    stage::keep(root());
    stage::keep(root());
}
} // namespace eager

namespace detached
{
Detached alone()
{
    co_await Park{}; // @detached::alone
}

Detached spawner()
{
    alone();
    co_await Park{}; // @detached::spawner
}

void set_up()
{
    alone();
    spawner();
}
} // namespace detached

namespace shared_state
{
/// Nothing leads from the caller to the child's frame: both only point at the mailbox.
struct Future {
    struct Mailbox {
        bool delivered = false;
        std::coroutine_handle<> addressee;
    };

    struct promise_type {
        std::shared_ptr<Mailbox> mailbox = std::make_shared<Mailbox>();

        Future get_return_object() { return Future(mailbox); }
        std::suspend_never initial_suspend() noexcept { return {}; }
        std::suspend_never final_suspend() noexcept { return {}; }
        void unhandled_exception() { std::abort(); }
        void return_void()
        {
            mailbox->delivered = true;
            if (mailbox->addressee)
                mailbox->addressee.resume();
        }
    };

    explicit Future(std::shared_ptr<Mailbox> shared) : mailbox(std::move(shared)) {}
    bool await_ready() const noexcept { return mailbox->delivered; }
    void await_suspend(std::coroutine_handle<> caller) const { mailbox->addressee = caller; }
    void await_resume() const noexcept {}

    std::shared_ptr<Mailbox> mailbox;
};

Future leaf()
{
    co_await Park{}; // @shared_state::leaf
}

Future middle()
{
    co_await leaf(); // @shared_state::middle
}

Future root()
{
    co_await middle(); // @shared_state::root
}

void set_up()
{
    root();
    root();
}
} // namespace shared_state

namespace in_awaiter
{
/// The child's promise points into the middle of its caller's frame, at the awaiter.
struct Task {
    struct promise_type;

    struct Finish : std::suspend_always {
        std::coroutine_handle<> await_suspend(std::coroutine_handle<promise_type> self) noexcept
        {
            return self.promise().desk->visitor;
        }
    };

    struct promise_type : Outcome<void> {
        Task *desk = nullptr;

        Task get_return_object() { return {FrameOwner(*this), {}}; }
        std::suspend_always initial_suspend() noexcept { return {}; }
        Finish final_suspend() noexcept { return {}; }
    };

    bool await_ready() const noexcept { return false; }
    std::coroutine_handle<> await_suspend(std::coroutine_handle<> caller) noexcept
    {
        visitor = caller;
        owner.ticket.promise().desk = this;
        return owner.ticket;
    }
    void await_resume() const noexcept {}

    FrameOwner<promise_type> owner;
    std::coroutine_handle<> visitor;
};

Task leaf()
{
    co_await Park{}; // @in_awaiter::leaf
}

Task middle()
{
    co_await leaf(); // @in_awaiter::middle
}

Detached root()
{
    co_await middle(); // @in_awaiter::root
}

void set_up()
{
    root();
    root();
}
} // namespace in_awaiter

namespace over_aligned
{
/// Moves the promise away from its usual place right behind the two function pointers.
struct CacheLine {
    alignas(64) char line[64];

    static void *operator new(size_t size) { return std::aligned_alloc(64, (size + 63) & ~63UL); }
    static void operator delete(void *frame) { std::free(frame); }
};

Lazy<void, CacheLine> leaf()
{
    co_await Park{}; // @over_aligned::leaf
}

Lazy<void, CacheLine> root()
{
    co_await leaf(); // @over_aligned::root
}

void set_up()
{
    launch(root());
}
} // namespace over_aligned

namespace held_tasks
{
// Not inlined, so that Clang cannot place a child that nobody awaits inside its owner's frame.
NOINLINE Eager child()
{
    co_await Park{}; // @held_tasks::child
}

Detached awaits_lvalue()
{
    Eager ignored = child();
    Eager awaited = child();
    co_await awaited; // @held_tasks::awaits_lvalue
}

Detached awaits_element()
{
    std::vector<Eager> children;
    children.reserve(3);
    for (int i = 0; i < 3; i++)
        children.push_back(child());
    Eager &second = children[1];
    co_await second; // @held_tasks::awaits_element
}

void set_up()
{
    awaits_lvalue();
    awaits_element();
}
} // namespace held_tasks

int main(int argc, char **argv)
{
    stage::play(argc, argv,
                {SCENARIO(lazy), SCENARIO(no_transfer), SCENARIO(eager), SCENARIO(detached),
                 SCENARIO(shared_state), SCENARIO(in_awaiter), SCENARIO(over_aligned),
                 SCENARIO(held_tasks)});
}
