// Tasks that spawn tasks, and tasks whose frames are moved, freed or made by a C++ compiler.
#include "described/frames.h"
#include "stage.h"

#include <malloc.h>

namespace
{

Leaf leaf;
Middle middle(Middle::POINTS, &leaf);

/// Parks the task, after `body` has run as that task.
template <class Body>
ascope_task_record *live(ascope_task_record *task, Body body)
{
    ascope_hook_run(task);
    body();
    ascope_hook_park(task, ASCOPE_WAIT_UNKNOWN, 0);
    return task;
}

} // namespace

namespace server
{

ascope_task_record *spawn_session()
{
    return ascope_hook_spawn(&middle, &middle_key, ASCOPE_HERE);
}

ascope_task_record *spawn_audit()
{
    return ascope_hook_spawn(&leaf, &leaf_key, ASCOPE_HERE);
}

void set_up()
{
    live(spawn(&middle), [] {
        for (int i = 0; i < 2; i++)
            live(spawn_session(), [] { live(spawn_audit(), [] {}); });
        live(spawn_audit(), [] {});
    });
    ascope_hook_release(live(spawn(&middle), [] { live(spawn_audit(), [] {}); }));
}

} // namespace server

namespace relay
{

void set_up()
{
    ascope_task_record *task = spawn(&leaf);
    for (int i = 1; i < 160'000; i++)
        live(task, [&] { task = spawn(&leaf); });
}

} // namespace relay

namespace damaged
{

void set_up()
{
    ascope_task_record *first = spawn(&leaf), *second = spawn(&leaf), *own = spawn(&leaf);
    first->spawner = second->id;
    second->spawner = first->id;
    own->spawner = own->id;
    spawn(&leaf)->status = UINT64_MAX;
}

} // namespace damaged

namespace collection
{

void set_up()
{
    ascope_task_record *moved = spawn(&middle), *moving = spawn(&middle);
    for (ascope_task_record *task : {moved, moving}) {
        ascope_hook_park(task, ASCOPE_WAIT_READABLE, 5);
        ascope_hook_move(task, nullptr, &middle_key);
    }
    ascope_hook_move(moved, new Middle(Middle::POINTS, new Leaf), &middle_key);
}

} // namespace collection

namespace compiled
{

struct Eager {
    struct promise_type {
        Eager get_return_object() { return {}; }
        std::suspend_never initial_suspend() { return {}; }
        std::suspend_never final_suspend() noexcept { return {}; }
        void return_void() {}
        void unhandled_exception() {}
    };
};

Eager sleeper()
{
    co_await stage::Park{};
}

void set_up()
{
    sleeper();
    void *frame = stage::take_last_parked().address();
    // The scan cannot find the second, as it cannot find one that is made after it has passed.
    static void *unseen[2] = {*static_cast<void **>(frame)};
    ascope_hook_spawn(frame, unseen[0], nullptr);
    ascope_hook_spawn(unseen, nullptr, nullptr);
}

} // namespace compiled

namespace freeing
{

/// The first word of a large block that has been freed points into the C library.
void churn()
{
    stage::settle();
    struct Large : Leaf {
        char room[2000];
    };
    for (std::pair<ascope_task_record *, Large *> lives[64];;) {
        for (auto &[task, frame] : lives)
            task = ascope_hook_spawn(frame = new Large, nullptr, nullptr);
        for (size_t first : {0, 1}) {
            for (size_t i = first; i < std::size(lives); i += 2) {
                ascope_hook_release(lives[i].first);
                delete lives[i].second;
            }
            sched_yield();
        }
    }
}

void set_up()
{
    mallopt(M_ARENA_MAX, 1);
    stage::start_thread(churn);
}

} // namespace freeing

int main(int argc, char **argv)
{
    stage::play(argc, argv,
                {SCENARIO(server), SCENARIO(relay), SCENARIO(damaged), SCENARIO(collection),
                 SCENARIO(compiled), SCENARIO(freeing)});
}
