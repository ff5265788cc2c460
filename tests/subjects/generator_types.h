// Generator types of the usual designs, with members that no library's names would find.
#pragma once

#include "task_types.h"

/// Pulled by an ordinary call.
struct Sequence {
    struct promise_type : Outcome<void> {
        int latest = 0;

        Sequence get_return_object() { return {FrameOwner(*this)}; }
        std::suspend_always initial_suspend() noexcept { return {}; }
        std::suspend_always final_suspend() noexcept { return {}; }
        std::suspend_always yield_value(int value)
        {
            latest = value;
            return {};
        }
    };

    int pull() const
    {
        owner.ticket.resume();
        return owner.ticket.promise().latest;
    }

    FrameOwner<promise_type> owner;
};

/// Pulled by an await. Between pulls it still points at its last consumer.
struct Stream {
    struct promise_type : Outcome<void> {
        int latest = 0;
        std::coroutine_handle<> whom_to_tell;

        Stream get_return_object() { return {FrameOwner(*this)}; }
        std::suspend_always initial_suspend() noexcept { return {}; }
        HandBack final_suspend() noexcept { return {}; }
        HandBack yield_value(int value)
        {
            latest = value;
            return {};
        }
    };

    struct Pull : std::suspend_always {
        std::coroutine_handle<promise_type> source;

        std::coroutine_handle<> await_suspend(std::coroutine_handle<> consumer) noexcept
        {
            source.promise().whom_to_tell = consumer;
            return source;
        }
        int await_resume() const { return source.promise().latest; }
    };

    Pull pull() const { return {{}, owner.ticket}; }

    FrameOwner<promise_type> owner;
};

/// Can yield a whole other generator. As in std::generator, every level points at its parent and
/// at the outermost, and the outermost points at the innermost.
struct Nested {
    struct promise_type;

    struct Descend : std::suspend_always {
        promise_type *inner;

        std::coroutine_handle<> await_suspend(std::coroutine_handle<promise_type> outer) noexcept
        {
            inner->above = &outer.promise();
            inner->summit = outer.promise().summit;
            inner->summit->deepest = inner;
            return inner->handle();
        }
    };

    struct Ascend : std::suspend_always {
        std::coroutine_handle<> await_suspend(std::coroutine_handle<promise_type> inner) noexcept
        {
            promise_type *outer = inner.promise().above;
            if (!outer)
                return std::noop_coroutine();
            outer->summit->deepest = outer;
            return outer->handle();
        }
    };

    struct promise_type : Outcome<void> {
        promise_type *summit = this;
        promise_type *deepest = this;
        promise_type *above = nullptr;
        int latest = 0;

        std::coroutine_handle<> handle()
        {
            return std::coroutine_handle<promise_type>::from_promise(*this);
        }
        Nested get_return_object() { return {FrameOwner(*this)}; }
        std::suspend_always initial_suspend() noexcept { return {}; }
        Ascend final_suspend() noexcept { return {}; }
        Descend yield_value(Nested &&inner) { return {{}, &inner.owner.ticket.promise()}; }
        std::suspend_always yield_value(int value)
        {
            summit->latest = value;
            return {};
        }
    };

    int pull() const
    {
        owner.ticket.promise().deepest->handle().resume();
        return owner.ticket.promise().latest;
    }

    FrameOwner<promise_type> owner;
};
