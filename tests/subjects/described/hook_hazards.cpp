// The hooks beside threads, fork(), other copies of themselves, and a lack of memory.
#include "described/frames.h"
#include "stage.h"

#include <atomic>
#include <cerrno>
#include <dlfcn.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <thread>

namespace
{

Leaf leaf;

/// Uses every hook, and leaves the release of the task to whichever thread comes next.
void live_a_life(ascope_queue_record *queue)
{
    static std::atomic<ascope_task_record *> orphan;
    ascope_task_record *task = spawn(&leaf);
    ascope_hook_set_name(task, "brief");
    ascope_hook_set_context(task, "key", "value");
    ascope_hook_enqueue(task, queue, ASCOPE_QUEUE_BACK);
    ascope_hook_run(task);
    ascope_task_record *child = spawn(&leaf);
    ascope_hook_let_go(ascope_hook_hold(task, ASCOPE_WAIT_MUTEX, &leaf, 1, ASCOPE_HERE));
    ascope_hook_resource_destroy(ascope_hook_resource_create(&leaf, "lock", 1));
    const ascope_wait_item waits[] = {{ASCOPE_WAIT_TIMER, 1}, {ASCOPE_WAIT_READABLE, 0}};
    ascope_hook_park_any(task, waits, 2);
    ascope_hook_wake(task);
    ascope_hook_release(task);
    ascope_hook_release(orphan.exchange(child));
}

} // namespace

namespace threads
{

void set_up()
{
    ascope_queue_record *queue = ascope_hook_queue_create("shared");
    ascope_task_record *woken = spawn(&leaf);
    for (int generation = 0; generation < 50; generation++) {
        std::vector<std::jthread> workers;
        for (int i = 0; i < 4; i++)
            workers.emplace_back([=] {
                for (int life = 0; life < 200; life++) {
                    live_a_life(queue);
                    ascope_hook_wake(woken);
                }
                spawn_parked(&leaf);
            });
        ascope_hook_run(woken);
        ascope_hook_park(woken, ASCOPE_WAIT_UNKNOWN, 0);
    }
}

} // namespace threads

namespace forks
{

void set_up()
{
    // New threads take the table's lock, so some forks happen while it is held.
    static std::atomic<bool> is_over;
    std::jthread churn([] {
        while (!is_over)
            std::jthread([] { ascope_hook_release(spawn(&leaf)); });
    });
    for (int i = 0, status; i < 300; i++) {
        if (!fork()) {
            for (int task = 0; task < 100; task++)
                spawn(&leaf);
            _exit(0);
        }
        if (wait(&status) < 0 || status)
            std::abort();
    }
    is_over = true;
}

} // namespace forks

namespace forks_in_a_run
{

void set_up()
{
    ascope_task_record *left_behind = spawn(&leaf), *own = spawn(&leaf);
    std::jthread([=] { ascope_hook_run(left_behind); });
    ascope_hook_run(own);
    ascope_task_record *nested = spawn(&leaf);
    ascope_hook_run(nested);
    if (fork()) {
        wait(nullptr);
        _exit(0);
    }
    ascope_hook_finish(nested);
    spawn_parked(&leaf);
    stage::report("child", getpid());
    stage::report("blocked", getpid());
}

} // namespace forks_in_a_run

namespace copies
{

void *load(const char *name)
{
    void *library = dlopen(std::getenv(name), RTLD_NOW);
    if (!library)
        std::abort();
    return library;
}

void spawn_through(void *library)
{
    reinterpret_cast<decltype(&ascope_hook_spawn)>(dlsym(library, "ascope_hook_spawn"))(
        &leaf, &leaf_key, nullptr);
}

void set_up()
{
    spawn(&leaf);
    spawn_through(load("KEPT_COPY"));
    // This thread ends after the copy that it used has gone.
    std::jthread([] {
        void *library = load("CLOSED_COPY");
        spawn_through(library);
        dlclose(library);
    });
}

} // namespace copies

namespace starved
{

void set_up()
{
    std::puts("started");
    ascope_task_record *first = spawn(&leaf), *task;
    rlimit old, none;
    getrlimit(RLIMIT_DATA, &old);
    none = {1, old.rlim_max};
    setrlimit(RLIMIT_DATA, &none);
    while (void *block = std::malloc(1))
        stage::use(block);

    errno = EXDEV;
    long recorded = 1;
    while ((task = spawn(&leaf)))
        recorded++;
    live_a_life(ascope_hook_queue_create("lost"));
    const ascope_wait_item waits[] = {{ASCOPE_WAIT_TIMER, 1}, {ASCOPE_WAIT_READABLE, 0}};
    ascope_hook_set_name(first, "lost");
    ascope_hook_set_context(first, "lost", "too");
    ascope_hook_park_all(first, waits, 2);
    stage::report("errno-kept", errno == EXDEV);
    setrlimit(RLIMIT_DATA, &old);
    stage::report("recorded", recorded);
    stage::report("dropped", static_cast<long>(ascope_hook_dropped()));
}

} // namespace starved

int main(int argc, char **argv)
{
    stage::play(argc, argv,
                {SCENARIO(threads), SCENARIO(forks), SCENARIO(forks_in_a_run), SCENARIO(copies),
                 SCENARIO(starved)});
}
