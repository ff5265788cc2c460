// The fixed part of every program that program_generator.py writes.
//
// A program is built twice and follows the same schedule both times. With TRUTH its coroutines
// record where they are. Without it they record nothing, so that identical awaits compile to
// identical code, which the optimizer is free to merge.
#pragma once

#include "task_types.h"

/// Where one coroutine is. Only the TRUTH build has any.
struct Record {
    const char *function;
    int line = 0;
    Record *caller = nullptr;
    bool between_pulls = false;
};

/// One root task and everything it has called.
struct Run {
    unsigned long dice;
    void *root = nullptr;
    std::coroutine_handle<> innermost;
    std::vector<void *> streams;
    Record *innermost_record = nullptr;
    std::vector<Record *> stream_records;
};

inline Run *run;

NOINLINE static int roll(int sides)
{
    run->dice = run->dice * 6364136223846793005 + 1442695040888963407;
    return static_cast<int>(run->dice >> 33) % sides;
}

/// GCC knows which registers a static function spares, and keeps values in the others across it.
NOINLINE static void work(int amount)
{
    run->dice += amount;
}

NOINLINE inline void maybe_throw()
{
    if (roll(3) == 0)
        throw 1;
}

struct Guard {
    int amount;
    ~Guard() { work(amount); }
};

#ifdef TRUTH
struct Recorder : Record {
    bool is_stream;

    Recorder(const char *name, bool stream) : Record{name}, is_stream(stream)
    {
        if (is_stream)
            run->stream_records.push_back(this);
        attach();
    }
    ~Recorder()
    {
        if (is_stream)
            run->stream_records.pop_back();
        if (!between_pulls)
            detach();
    }
    void attach()
    {
        caller = std::exchange(run->innermost_record, this);
        between_pulls = false;
    }
    void detach()
    {
        run->innermost_record = std::exchange(caller, nullptr);
        between_pulls = true;
    }
};

#define ENTER_TASK(name) Recorder recorder(name, false)
#define ENTER_STREAM(name) Recorder recorder(name, true)
#define AT(...) (recorder.line = __LINE__, __VA_ARGS__)
#define YIELDING(value) (recorder.detach(), AT(value))
#define PULLED_AGAIN recorder.attach()
#else
#define ENTER_TASK(name)
#define ENTER_STREAM(name)
#define AT(...) __VA_ARGS__
#define YIELDING(value) value
#define PULLED_AGAIN
#endif

// The task types keep `Run::innermost` up to date, so an awaiter need not store its handle.
struct ReturnToCaller : std::suspend_always {
    template <class Promise>
    std::coroutine_handle<> await_suspend(std::coroutine_handle<Promise> self) noexcept
    {
        run->innermost = self.promise().outer;
        return HandBack{}.await_suspend(self);
    }
};

struct PromiseBase : Outcome<int> {
    std::coroutine_handle<> whom_to_tell;
    std::coroutine_handle<> outer;

    ReturnToCaller final_suspend() noexcept { return {}; }
};

template <class Promise>
struct Enter : std::suspend_always {
    std::coroutine_handle<Promise> callee;

    std::coroutine_handle<> await_suspend(std::coroutine_handle<> caller) noexcept
    {
        callee.promise().whom_to_tell = callee.promise().outer = caller;
        return run->innermost = callee;
    }
    int await_resume() const { return callee.promise().parcel; }
};

struct LazyTask {
    struct promise_type : PromiseBase {
        LazyTask get_return_object() { return {FrameOwner(*this)}; }
        std::suspend_always initial_suspend() noexcept { return {}; }
    };

    Enter<promise_type> operator co_await() const noexcept { return {{}, owner.ticket}; }
    void start() const { (run->innermost = owner.ticket).resume(); }

    FrameOwner<promise_type> owner;
};

struct EagerTask {
    struct promise_type : PromiseBase {
        EagerTask get_return_object()
        {
            FrameOwner frame(*this);
            outer = std::exchange(run->innermost, frame.ticket);
            return {std::move(frame)};
        }
        std::suspend_never initial_suspend() noexcept { return {}; }
    };

    struct Join {
        std::coroutine_handle<promise_type> callee;

        bool await_ready() const noexcept { return callee.done(); }
        void await_suspend(std::coroutine_handle<> caller) const noexcept
        {
            callee.promise().whom_to_tell = caller;
        }
        int await_resume() const noexcept { return callee.promise().parcel; }
    };

    Join operator co_await() const noexcept { return {owner.ticket}; }
    void start() const {}

    FrameOwner<promise_type> owner;
};

/// Yields values other than zero, and returns zero.
struct StreamTask {
    struct promise_type : PromiseBase {
        ~promise_type() { run->streams.pop_back(); }
        StreamTask get_return_object()
        {
            FrameOwner frame(*this);
            run->streams.push_back(frame.ticket.address());
            return {std::move(frame)};
        }
        std::suspend_always initial_suspend() noexcept { return {}; }
        ReturnToCaller yield_value(int value)
        {
            parcel = value;
            return {};
        }
    };

    Enter<promise_type> pull() const noexcept { return {{}, owner.ticket}; }

    FrameOwner<promise_type> owner;
};

struct Empty {
    bool await_ready() const noexcept { return false; }
    void await_suspend(std::coroutine_handle<>) const noexcept {}
    int await_resume() const noexcept { return 1; }
};

struct Storing {
    int value;

    bool await_ready() const noexcept { return false; }
    void await_suspend(std::coroutine_handle<> handle) const { run->innermost = handle; }
    int await_resume() const noexcept { return value; }
};

struct SometimesReady {
    bool await_ready() const { return roll(3) == 0; }
    void await_suspend(std::coroutine_handle<>) const noexcept {}
    int await_resume() const { return roll(2); }
};

struct Declining {
    bool await_ready() const noexcept { return false; }
    bool await_suspend(std::coroutine_handle<>) const { return roll(3) != 0; }
    int await_resume() const { return roll(2); }
};

struct Transferring {
    bool await_ready() const noexcept { return false; }
    std::coroutine_handle<> await_suspend(std::coroutine_handle<>) const noexcept
    {
        return std::noop_coroutine();
    }
    int await_resume() const noexcept { return 2; }
};

struct OutOfLine {
    NOINLINE bool await_ready() const { return roll(8) == 0; }
    NOINLINE void await_suspend(std::coroutine_handle<> handle) const { run->innermost = handle; }
    NOINLINE int await_resume() const { return roll(2); }
};

/// Has a destructor, so each await of it brings clean-up code.
struct Owning : Storing {
    explicit Owning(int amount) : Storing{amount} {}
    ~Owning() { stage::use(value); }
};

ALWAYS_INLINE Storing inlined_helper(int amount)
{
    work(amount);
    return {amount};
}

ALWAYS_INLINE Storing twice_inlined_helper(int amount)
{
    return inlined_helper(amount + 1);
}

#define AWAIT_IN_MACRO(amount)                                                                     \
    do {                                                                                           \
        work(amount);                                                                              \
        co_await AT(Storing{amount});                                                              \
    } while (0)

inline void print_stack(const Record *record)
{
    std::printf("[");
    for (; record; record = record->caller)
        std::printf("[\"%s\", %d]%s", record->function, record->line, record->caller ? ", " : "");
    std::printf("]");
}

/// Reports the frames that may be roots and, with TRUTH, the stack that each is the root of.
inline void report_run()
{
    std::printf("run {\"dice\": %lu, \"roots\": [\"%p\"", run->dice, run->root);
    for (void *stream : run->streams)
        std::printf(", \"%p\"", stream);
    std::printf("], \"stacks\": [");
    print_stack(run->innermost_record);
    for (const Record *record : run->stream_records) {
        std::printf(", ");
        print_stack(record->between_pulls ? record : nullptr);
    }
    std::printf("]}\n");
}

/// Leaves many instances of `function` behind, each resumed a different number of times.
template <class Task>
NOINLINE void drive(Task (*function)(int))
{
    static unsigned long serial;
    for (int instance = 0; instance < 60; instance++) {
        run = new Run{++serial * 0x9e3779b97f4a7c15};
        Task task = function(roll(4));
        task.start();
        for (int steps = roll(1 + instance); steps > 0 && !task.owner.ticket.done(); steps--)
            run->innermost.resume();
        if (task.owner.ticket.done())
            continue;
        run->root = stage::keep(std::move(task)).owner.ticket.address();
        report_run();
    }
}
