// Processes that would notice being read carelessly. Each also has three parked tasks.
#include "task_types.h"

#include <sys/epoll.h>
#include <sys/mman.h>

namespace hates_eintr
{
void wait_or_abort(int epoll, int timeout_ms)
{
    epoll_event event;
    if (epoll_wait(epoll, &event, 1, timeout_ms) < 0) {
        std::perror("epoll_wait");
        std::abort();
    }
}

void block_for_good()
{
    int epoll = epoll_create1(0);
    stage::settle_before_blocking();
    wait_or_abort(epoll, -1);
}

/// Works between its waits, so a thread that was seen on a CPU is often in epoll_wait a moment
/// later.
void cycle()
{
    int epoll = epoll_create1(0);
    stage::settle();
    for (unsigned round = 0; !stage::released; round++) {
        for (unsigned work = round % 16 * 200000; work > 0; work--)
            stage::use(work);
        wait_or_abort(epoll, 1);
    }
}

void set_up()
{
    stage::start_thread(block_for_good);
    stage::start_thread(cycle);
}
} // namespace hates_eintr

char *map_anonymous(size_t size, int sharing)
{
    int flags = sharing | MAP_ANONYMOUS | MAP_NORESERVE;
    void *mapping = mmap(nullptr, size, PROT_READ | PROT_WRITE, flags, -1, 0);
    if (mapping == MAP_FAILED)
        std::abort();
    return static_cast<char *>(mapping);
}

namespace untouched_mappings
{
void set_up()
{
    // One touched page keeps a reader from passing over the mapping as a whole.
    map_anonymous(8UL << 30, MAP_PRIVATE)[1 << 20] = 1;
    map_anonymous(256UL << 20, MAP_SHARED)[1 << 20] = 1;
}
} // namespace untouched_mappings

namespace forked
{
void set_up()
{
    size_t size = 32UL << 20;
    std::memset(map_anonymous(size, MAP_PRIVATE), 1, size);
    int lifeline[2];
    if (pipe(lifeline) != 0)
        std::abort();
    pid_t child = fork();
    if (child == 0) {
        close(lifeline[1]);
        char byte;
        _exit(read(lifeline[0], &byte, 1) != 0);
    }
    stage::report("blocked", child);
}
} // namespace forked

namespace idle_threads
{
void set_up()
{
    for (int i = 0; i < 4; i++) {
        stage::start_thread([] {
            stage::settle_before_blocking();
            while (!stage::released)
                pause();
        });
    }
}
} // namespace idle_threads

namespace undumpable
{
void set_up()
{
    prctl(PR_SET_DUMPABLE, 0);
}
} // namespace undumpable

Detached bystander()
{
    co_await stage::Park{}; // @bystander
}

int main(int argc, char **argv)
{
    for (int i = 0; i < 3; i++)
        bystander();
    stage::play(argc, argv,
                {SCENARIO(hates_eintr), SCENARIO(untouched_mappings), SCENARIO(forked),
                 SCENARIO(idle_threads), SCENARIO(undumpable)});
}
