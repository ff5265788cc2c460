// Preloaded into awaitscope, this kills it right after its Nth call of ptrace, N being
// DIE_AT_PTRACE. That reaches every stage of a stop, which no timer could promise.
#include <atomic>
#include <csignal>
#include <cstdlib>

#include <dlfcn.h>
#include <unistd.h>

extern "C" long ptrace(int request, pid_t thread, void *address, void *data)
{
    static auto *real = reinterpret_cast<decltype(&ptrace)>(dlsym(RTLD_NEXT, "ptrace"));
    static std::atomic<long> calls_left = std::strtol(std::getenv("DIE_AT_PTRACE"), nullptr, 10);

    long result = real(request, thread, address, data);
    if (--calls_left == 0)
        kill(getpid(), SIGKILL);
    return result;
}
