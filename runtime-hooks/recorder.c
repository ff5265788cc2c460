#include "recorder.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>

__attribute__((used, visibility("hidden"))) struct ascope_ring *ascope_recorder_rings;

DEFINE_NOTE(ASCOPE_NOTE_RINGS, ascope_recorder_rings);

static _Thread_local struct recorder_thread {
    struct ascope_ring *ring;
    uint64_t next_check; ///< the ticks at which the ring needs seeing to; 0 without one
} recorder_thread;

bool ascope_recorder_is_off;

__attribute__((constructor)) static void read_recorder_switch(void)
{
    const char *value = getenv("AWAITSCOPE_RECORDER");
    ascope_recorder_is_off = value && strcmp(value, "0") == 0;
}

static uint64_t monotonic_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * UINT64_C(1000000000) + now.tv_nsec;
}

#ifdef __x86_64__
#define READ_TICKS __builtin_ia32_rdtsc
#else
#define READ_TICKS monotonic_ns
#endif

/// The quickest of a few tries, since the thread may be preempted between the two clocks.
static void read_both_clocks(uint64_t *ticks, uint64_t *ns)
{
    uint64_t quickest = UINT64_MAX;
    for (int try = 0; try < 3; try++) {
        uint64_t before = READ_TICKS(), now = monotonic_ns(), spent = READ_TICKS() - before;
        if (try && spent >= quickest)
            continue;
        quickest = spent;
        *ticks = before + spent / 2;
        *ns = now;
    }
}

static struct ascope_ring *take_ring(void)
{
    struct ascope_ring *ring = __atomic_load_n(&ascope_recorder_rings, __ATOMIC_ACQUIRE);
    for (; ring; ring = (struct ascope_ring *)(uintptr_t)ring->older)
        if (!__atomic_exchange_n(&ring->is_taken, true, __ATOMIC_ACQUIRE))
            return ring;
    // Its pages stay untouched until they are needed, whatever the allocator would do.
    int saved = errno;
    ring = mmap(NULL, sizeof *ring, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    errno = saved;
    if (ring == MAP_FAILED)
        return NULL;
    ring->is_taken = true;
    read_both_clocks(&ring->origin_ticks, &ring->origin_ns);
    struct ascope_ring *newest = __atomic_load_n(&ascope_recorder_rings, __ATOMIC_ACQUIRE);
    do
        ring->older = (uintptr_t)newest;
    while (!__atomic_compare_exchange_n(&ascope_recorder_rings, &newest, ring, true,
                                        __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE));
    return ring;
}

/// Finds the thread a ring, or measures its clock again. False if it has none.
__attribute__((noinline)) static bool check_ring(void)
{
    struct recorder_thread *self = &recorder_thread;
    thread_id();
    if (!self->ring && !(self->ring = take_ring()))
        return false;
    // Measuring each time that the ring's age doubles keeps every event's time as good as one
    // reading.
    struct ascope_ring *ring = self->ring;
    publish(&ring->running, (uintptr_t)&ascope_tables_thread.task);
    uint64_t ticks, ns;
    read_both_clocks(&ticks, &ns);
    uint64_t age = ticks > ring->origin_ticks ? ticks - ring->origin_ticks : 1;
    publish(&ring->scale,
            ((unsigned __int128)(ns - ring->origin_ns) << ASCOPE_RING_SCALE_SHIFT) / age);
    self->next_check = ticks + age;
    return true;
}

__attribute__((noinline)) void ascope_recorder_write(uint64_t task, uint64_t detail, unsigned kind,
                                                     unsigned state)
{
    uint64_t ticks = READ_TICKS();
    if (__builtin_expect(ticks >= recorder_thread.next_check, 0) && !check_ring())
        return;
    struct ascope_ring *ring = recorder_thread.ring;
    uint64_t number = ring->written;
    ring->events[number % ASCOPE_RING_EVENTS] =
        (struct ascope_ring_event){ticks, task, detail, ascope_tables_thread.id, kind, state};
    publish(&ring->written, number + 1);
}

void ascope_recorder_leave(void)
{
    if (recorder_thread.ring) {
        publish(&recorder_thread.ring->running, 0);
        __atomic_store_n(&recorder_thread.ring->is_taken, false, __ATOMIC_RELEASE);
    }
    recorder_thread = (struct recorder_thread){0};
}
