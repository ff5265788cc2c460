// Task types of the usual designs. Their members have names that no library uses, so that only
// their shape can tell how frames link.
#pragma once

#include "stage.h"

#include <coroutine>
#include <cstdlib>
#include <utility>

/// Destroys the frame of a coroutine when it goes out of scope.
template <class Promise>
class FrameOwner
{
public:
    using Handle = std::coroutine_handle<Promise>;

    explicit FrameOwner(Promise &promise) : ticket(Handle::from_promise(promise)) {}
    FrameOwner(FrameOwner &&other) noexcept : ticket(std::exchange(other.ticket, {})) {}
    ~FrameOwner()
    {
        if (ticket)
            ticket.destroy();
    }

    Handle ticket;
};

template <class T>
struct Outcome {
    T parcel{};

    void return_value(T value) { parcel = std::move(value); }
    void unhandled_exception() { std::abort(); }
    T unwrap() { return std::move(parcel); }
};

template <>
struct Outcome<void> {
    void return_void() {}
    void unhandled_exception() { std::abort(); }
    void unwrap() {}
};

/// Suspends, and goes on with the promise's `whom_to_tell` if there is one.
struct HandBack : std::suspend_always {
    template <class Promise>
    std::coroutine_handle<> await_suspend(std::coroutine_handle<Promise> self) noexcept
    {
        std::coroutine_handle<> next = self.promise().whom_to_tell;
        return next ? next : std::noop_coroutine();
    }
};

struct NoMixin {
};

/// Starts when awaited, by symmetric transfer. `Mixin` adds members or an allocator to the promise.
template <class T = void, class Mixin = NoMixin>
struct Lazy {
    struct promise_type : Outcome<T>, Mixin {
        std::coroutine_handle<> whom_to_tell;

        Lazy get_return_object() { return {FrameOwner(*this)}; }
        std::suspend_always initial_suspend() noexcept { return {}; }
        HandBack final_suspend() noexcept { return {}; }
    };

    struct Awaiter : std::suspend_always {
        std::coroutine_handle<promise_type> errand;

        std::coroutine_handle<> await_suspend(std::coroutine_handle<> caller) noexcept
        {
            errand.promise().whom_to_tell = caller;
            return errand;
        }
        T await_resume() { return errand.promise().unwrap(); }
    };

    Awaiter operator co_await() const noexcept { return {{}, owner.ticket}; }
    void start() const { owner.ticket.resume(); }
    void *address() const { return owner.ticket.address(); }

    FrameOwner<promise_type> owner;
};

/// Starts when called, and is its own awaiter.
struct Eager {
    struct promise_type : Outcome<void> {
        std::coroutine_handle<> whom_to_tell;

        Eager get_return_object() { return {FrameOwner(*this)}; }
        std::suspend_never initial_suspend() noexcept { return {}; }
        HandBack final_suspend() noexcept { return {}; }
    };

    bool await_ready() const noexcept { return owner.ticket.done(); }
    void await_suspend(std::coroutine_handle<> caller) const noexcept
    {
        owner.ticket.promise().whom_to_tell = caller;
    }
    void await_resume() const noexcept {}

    FrameOwner<promise_type> owner;
};

/// Starts when called, has no owner, and destroys itself at its end.
struct Detached {
    struct promise_type : Outcome<void> {
        Detached get_return_object() { return {}; }
        std::suspend_never initial_suspend() noexcept { return {}; }
        std::suspend_never final_suspend() noexcept { return {}; }
    };
};

/// Runs `task` to its first suspension, and never destroys it. Returns its frame's address.
template <class Task>
void *launch(Task task)
{
    Task &kept = stage::keep(std::move(task));
    kept.start();
    return kept.address();
}
