// How a subject talks to its test: it sets up the scenarios named on its command line, reports
// facts as "NAME VALUE" lines, prints READY, and then holds still until its input ends.
#pragma once

#include <coroutine>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <initializer_list>
#include <utility>
#include <vector>

#include <pthread.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#define NOINLINE __attribute__((noinline))
#define ALWAYS_INLINE __attribute__((always_inline)) inline

namespace stage
{

inline std::vector<std::coroutine_handle<>> parked;

/// Suspends until a scenario resumes the handle, which most never do.
struct Park {
    bool await_ready() const noexcept { return false; }
    void await_suspend(std::coroutine_handle<> handle) { parked.push_back(handle); }
    void await_resume() const noexcept {}
};

inline std::coroutine_handle<> take_last_parked()
{
    std::coroutine_handle<> handle = parked.back();
    parked.pop_back();
    return handle;
}

/// Makes the optimizer believe that `value` is read and may be changed.
template <class T>
ALWAYS_INLINE void use(T &value)
{
    asm volatile("" : : "r"(&value) : "memory");
}

/// Gives `owner` the lifetime of the process.
template <class T>
T &keep(T owner)
{
    T *kept = new T(std::move(owner));
    use(*kept);
    return *kept;
}

inline void report(const char *name, long value)
{
    std::printf("%s %ld\n", name, value);
}

inline void report(const char *name, const void *address)
{
    std::printf("%s %p\n", name, address);
}

inline long thread_id()
{
    return syscall(SYS_gettid);
}

/// Never set. A loop that tests it keeps the code that follows from being optimized away.
inline volatile bool released;

inline bool thread_settled;

/// Lets the `start_thread` that started this thread return.
ALWAYS_INLINE void settle()
{
    __atomic_store_n(&thread_settled, true, __ATOMIC_RELEASE);
}

/// Promises that this thread's next sleep is its last. The test waits for that sleep.
inline void settle_before_blocking()
{
    report("blocked", thread_id());
    settle();
}

/// Runs `body` on a new thread, and returns once that has settled.
inline void start_thread(void (*body)())
{
    thread_settled = false;
    auto enter = [](void *argument) -> void * {
        reinterpret_cast<void (*)()>(argument)();
        return nullptr;
    };
    pthread_t thread;
    if (pthread_create(&thread, nullptr, enter, reinterpret_cast<void *>(body)) != 0)
        std::abort();
    while (!__atomic_load_n(&thread_settled, __ATOMIC_ACQUIRE))
        sched_yield();
}

/// Prints READY now and again for every byte of input, which shows that the process still runs.
[[noreturn]] inline void hold_still()
{
    // Under Yama only an ancestor may read a process, and awaitscope is a sibling.
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    char byte;
    do {
        std::puts("READY");
        std::fflush(stdout);
    } while (read(STDIN_FILENO, &byte, 1) == 1);
    _exit(0);
}

struct Scenario {
    const char *name;
    void (*set_up)();
};

inline void set_up(const char *name, std::initializer_list<Scenario> scenarios)
{
    for (const Scenario &scenario : scenarios) {
        if (std::strcmp(scenario.name, name) == 0)
            return scenario.set_up();
    }
    std::fprintf(stderr, "no scenario is called %s\n", name);
    _exit(2);
}

[[noreturn]] inline void play(int argc, char **argv, std::initializer_list<Scenario> scenarios)
{
    for (int i = 1; i < argc; i++)
        set_up(argv[i], scenarios);
    hold_still();
}

} // namespace stage

/// The scenario that the function `set_up` in namespace `name` prepares.
#define SCENARIO(name) (stage::Scenario{#name, name::set_up})
