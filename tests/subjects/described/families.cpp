// Tasks that spawn tasks, and a task in the hands of a collector.
#include "described/frames.h"
#include "stage.h"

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

int main(int argc, char **argv)
{
    stage::play(argc, argv,
                {SCENARIO(server), SCENARIO(relay), SCENARIO(damaged), SCENARIO(collection)});
}
