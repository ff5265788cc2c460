// A C++20 scheduler that keeps awaitscope's tables. The frames need no description: their types and
// lines come from the compiler's own debug info. Three checkouts queue for a lock that a stalled
// restock holds, until a line of input arrives.
//
//     g++ -std=c++20 -O2 -g cpp_runtime.cpp $(pkg-config --cflags --libs awaitscope-hooks)
#include <awaitscope/hooks.h>

#include <coroutine>
#include <cstdio>
#include <cstdlib>
#include <deque>
#include <string>

/// A chain of coroutines that is scheduled as one.
struct Job {
    ascope_task_record *record;
    std::coroutine_handle<> innermost;
};

class Scheduler
{
public:
    ascope_task_record *running = nullptr;

    void enqueue(Job job)
    {
        ascope_hook_enqueue(job.record, queue_record, ASCOPE_QUEUE_BACK);
        ready.push_back(job);
    }

    void wake(Job job)
    {
        ascope_hook_wake(job.record);
        enqueue(job);
    }

    Job park(std::coroutine_handle<> handle, ascope_wait_kind kind, const void *object) const
    {
        ascope_hook_park(running, kind, reinterpret_cast<uintptr_t>(object));
        return {running, handle};
    }

    void run()
    {
        for (; !ready.empty(); ready.pop_front()) {
            ascope_hook_run(running = ready.front().record);
            ready.front().innermost.resume();
        }
    }

private:
    std::deque<Job> ready;
    ascope_queue_record *queue_record = ascope_hook_queue_create("ready");
};

static Scheduler scheduler;

/// A coroutine that starts when it is awaited or spawned, and destroys itself.
struct [[nodiscard]] Task {
    struct promise_type {
        std::coroutine_handle<> caller;

        struct Return : std::suspend_always {
            std::coroutine_handle<> await_suspend(std::coroutine_handle<promise_type> self) noexcept
            {
                std::coroutine_handle<> next = self.promise().caller;
                if (!next)
                    ascope_hook_release(scheduler.running);
                self.destroy();
                return next ? next : std::noop_coroutine();
            }
        };

        Task get_return_object()
        {
            return {std::coroutine_handle<promise_type>::from_promise(*this)};
        }
        std::suspend_always initial_suspend() { return {}; }
        Return final_suspend() noexcept { return {}; }
        void return_void() {}
        void unhandled_exception() { std::abort(); }
    };

    std::coroutine_handle<promise_type> handle;

    bool await_ready() const { return false; }
    std::coroutine_handle<> await_suspend(std::coroutine_handle<> caller) const
    {
        handle.promise().caller = caller;
        return handle;
    }
    void await_resume() const {}
};

static void spawn(Task task, const std::string &name, const ascope_place *site)
{
    ascope_task_record *record = ascope_hook_spawn(task.handle.address(), nullptr, site);
    ascope_hook_set_name(record, name.c_str());
    scheduler.enqueue({record, task.handle});
}

/// Awaiting it takes it.
class Mutex
{
public:
    bool await_ready()
    {
        if (is_locked)
            return false;
        give_to(scheduler.running);
        return true;
    }
    void await_suspend(std::coroutine_handle<> handle)
    {
        waiters.push_back(scheduler.park(handle, ASCOPE_WAIT_MUTEX, this));
    }
    void await_resume() {}

    void unlock()
    {
        ascope_hook_let_go(hold);
        is_locked = false;
        if (!waiters.empty()) {
            give_to(waiters.front().record);
            scheduler.wake(waiters.front());
            waiters.pop_front();
        }
    }

private:
    void give_to(const ascope_task_record *task)
    {
        is_locked = true;
        hold = ascope_hook_hold(task, ASCOPE_WAIT_MUTEX, this, 1, nullptr);
    }

    bool is_locked = false;
    std::deque<Job> waiters;
    ascope_hold_record *hold = nullptr;
};

/// One task may await it.
struct Signal : std::suspend_always {
    Job waiter;

    void await_suspend(std::coroutine_handle<> handle)
    {
        waiter = scheduler.park(handle, ASCOPE_WAIT_EVENT, this);
    }
};

/// Awaits an object where it lies. GCC 12 would otherwise await a copy.
template <class Awaiter>
struct In {
    Awaiter &object;

    bool await_ready() { return object.await_ready(); }
    void await_suspend(std::coroutine_handle<> handle) { object.await_suspend(handle); }
    void await_resume() {}
};

static Mutex stock;
static Signal delivery;

static Task restock()
{
    co_await In<Mutex>{stock};
    co_await In<Signal>{delivery};
    stock.unlock();
}

static Task reserve(int sku)
{
    co_await In<Mutex>{stock};
    std::printf("reserved %d\n", sku);
    stock.unlock();
}

static Task checkout(int order)
{
    co_await reserve(order * 100);
}

int main()
{
    spawn(restock(), "restock", ASCOPE_HERE);
    for (int order = 1; order <= 3; order++)
        spawn(checkout(order), "order " + std::to_string(order), ASCOPE_HERE);
    scheduler.run();
    std::puts("READY");
    std::fflush(stdout);

    std::getchar();
    scheduler.wake(delivery.waiter);
    scheduler.run();
}
