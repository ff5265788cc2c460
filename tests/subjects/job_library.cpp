// A program on top of a job library that only a profile can explain.
#include "task_types.h"

namespace jobs
{
struct Job {
    struct promise_type : Outcome<void> {
        // Keeps `submitter` off offset 0, where parking also seems to leave a handle.
        int priority = 0;
        std::coroutine_handle<> submitter;

        Job get_return_object() { return {FrameOwner(*this)}; }
        std::suspend_always initial_suspend() noexcept { return {}; }
        std::suspend_always final_suspend() noexcept { return {}; }
    };

    FrameOwner<promise_type> owner;
};

NOINLINE void submit(Job job, std::coroutine_handle<> submitter)
{
    job.owner.ticket.promise().submitter = submitter;
    job.owner.ticket.resume();
    stage::keep(std::move(job));
}

// In Clang's code, an awaiter goes by the class that defines its await_suspend().
struct QueueSlot : std::suspend_always {
    void await_suspend(std::coroutine_handle<> handle) { stage::parked.push_back(handle); }
};

Lazy<> reserve_slot()
{
    co_await QueueSlot{}; // @jobs::reserve_slot
}
} // namespace jobs

namespace office
{
struct QueueSlotOfOurOwn : stage::Park {
};

Lazy<> enqueue()
{
    co_await jobs::reserve_slot(); // @office::enqueue
}

Lazy<> look_alike()
{
    co_await QueueSlotOfOurOwn{}; // @office::look_alike
}

jobs::Job print()
{
    co_await stage::Park{}; // @office::print
}

// The job is tied to this coroutine only after it has suspended, so nothing here points at the job.
Lazy<> order_print()
{
    co_await stage::Park{}; // @office::order_print
}
} // namespace office

int main()
{
    launch(office::enqueue());
    launch(office::look_alike());
    launch(office::order_print());
    jobs::submit(office::print(), stage::take_last_parked());
    stage::hold_still();
}
