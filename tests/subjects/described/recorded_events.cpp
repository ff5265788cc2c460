// Calls the hooks in known orders, some of them faulty, for the flight recorder.
#include "described/frames.h"
#include "stage.h"

#include <ctime>

namespace
{

int gate;

ascope_task_record *spawn_named(const char *name, bool is_leaf = true)
{
    ascope_task_record *task = is_leaf ? spawn(new Leaf) : spawn(new Middle(Middle::WAITS));
    ascope_hook_set_name(task, name);
    stage::report(name, long(ascope_hook_task_id(task)));
    return task;
}

void run_and_park(ascope_task_record *task)
{
    ascope_hook_run(task);
    ascope_hook_park(task, ASCOPE_WAIT_EVENT, uintptr_t(&gate));
}

long now_ns()
{
    timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000000 + now.tv_nsec;
}

ascope_task_record *sleeper;

/// On a thread of its own, which then ends.
void wake_from_a_task()
{
    pthread_t thread;
    auto wake = [](void *) -> void * {
        stage::report("waker-thread", stage::thread_id());
        ascope_task_record *waker = spawn_named("waker", false);
        ascope_hook_run(waker);
        stage::report("before-wake", now_ns());
        ascope_hook_wake(sleeper);
        stage::report("after-wake", now_ns());
        ascope_hook_park(waker, ASCOPE_WAIT_READABLE, 0);
        return nullptr;
    };
    if (pthread_create(&thread, nullptr, wake, nullptr) || pthread_join(thread, nullptr))
        std::abort();
}

namespace undelivered
{
void set_up()
{
    sleeper = spawn_named("sleeper");
    stage::report("before-run", now_ns());
    ascope_hook_run(sleeper);
    stage::report("after-run", now_ns());
    ascope_hook_park(sleeper, ASCOPE_WAIT_EVENT, uintptr_t(&gate));
    usleep(20000); // for the ages to differ by much more than their error
    wake_from_a_task();
}
} // namespace undelivered

namespace delivered
{
void set_up()
{
    undelivered::set_up();
    ascope_hook_enqueue(sleeper, nullptr, ASCOPE_QUEUE_BACK);
    ascope_hook_run(sleeper);
    ascope_hook_enqueue(sleeper, nullptr, ASCOPE_QUEUE_BACK);
    ascope_hook_run(sleeper);
    ascope_hook_finish(sleeper);
}
} // namespace delivered

namespace stale_wake
{
void set_up()
{
    delivered::set_up();
    ascope_hook_wake(sleeper);
}
} // namespace stale_wake

namespace resumed_after_finish
{
void set_up()
{
    stale_wake::set_up();
    ascope_hook_run(sleeper);
    ascope_hook_finish(sleeper);
}
} // namespace resumed_after_finish

namespace lapped
{
void set_up()
{
    run_and_park(spawn_named("early"));
    ascope_task_record *busy = spawn_named("busy");
    for (int i = 0; i < 10000; i++)
        run_and_park(busy);
}
} // namespace lapped

namespace many_threads
{
void set_up()
{
    sleeper = spawn_named("sleeper");
    auto turn = [](void *) -> void * {
        run_and_park(sleeper);
        return nullptr;
    };
    for (int i = 0; i < 2000; i++) {
        pthread_t thread;
        if (pthread_create(&thread, nullptr, turn, nullptr) || pthread_join(thread, nullptr))
            std::abort();
    }
}
} // namespace many_threads

/// Runs two tasks for ever. An unfair scheduler puts the one that has run at the front.
template <bool is_fair>
void schedule()
{
    ascope_queue_record *queue = ascope_hook_queue_create("ready");
    ascope_task_record *tasks[] = {spawn_named("hog", false), spawn_named("victim")};
    for (ascope_task_record *task : tasks)
        ascope_hook_enqueue(task, queue, ASCOPE_QUEUE_BACK);
    for (unsigned long turn = 0;; turn++) {
        ascope_task_record *task = tasks[is_fair ? turn % 2 : 0];
        ascope_hook_run(task);
        for (long start = now_ns(); now_ns() - start < 2000;)
            continue;
        ascope_hook_wake(task);
        ascope_hook_enqueue(task, queue, is_fair ? ASCOPE_QUEUE_BACK : ASCOPE_QUEUE_FRONT);
        if (turn == 5000)
            stage::settle();
    }
}

namespace starving
{
void set_up()
{
    stage::start_thread(schedule<false>);
}
} // namespace starving

namespace taking_turns
{
void set_up()
{
    stage::start_thread(schedule<true>);
}
} // namespace taking_turns

} // namespace

int main(int argc, char **argv)
{
    stage::play(argc, argv,
                {SCENARIO(undelivered), SCENARIO(delivered), SCENARIO(stale_wake),
                 SCENARIO(resumed_after_finish), SCENARIO(lapped), SCENARIO(many_threads),
                 SCENARIO(starving), SCENARIO(taking_turns)});
}
