#include "timers.h"

#include "failure.h"
#include "scheduler.h"

#include <stdlib.h>
#include <sys/timerfd.h>
#include <time.h>
#include <unistd.h>

#define NEVER UINT64_MAX
#define EXPIRED SIZE_MAX
#define NANOSECONDS_A_SECOND UINT64_C(1000000000)

enum { HEAP_CHILDREN = 4 };

uint64_t ascope_now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * NANOSECONDS_A_SECOND + now.tv_nsec;
}

static struct ascope_sleep sleep_for(int64_t amount, uint64_t unit_ns)
{
    uint64_t deadline = 0;
    if (amount > 0 && (__builtin_mul_overflow(amount, unit_ns, &deadline) ||
                       __builtin_add_overflow(deadline, ascope_now_ns(), &deadline)))
        deadline = NEVER;
    return ascope_sleep_until(deadline);
}

struct ascope_sleep ascope_sleep_ms(int64_t milliseconds)
{
    return sleep_for(milliseconds, 1000000);
}

struct ascope_sleep ascope_sleep_us(int64_t microseconds)
{
    return sleep_for(microseconds, 1000);
}

bool ascope_timers_init(struct timers *timers)
{
    *timers = (struct timers){.alarm = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC),
                              .alarm_ns = NEVER,
                              .earliest_ns = NEVER};
    return timers->alarm >= 0;
}

void ascope_timers_deinit(struct timers *timers)
{
    close(timers->alarm);
    free(timers->heap);
}

static void heap_put(struct timers *timers, size_t position, struct timer_entry entry)
{
    timers->heap[position] = entry;
    entry.timer->position = position;
}

static size_t earliest_child(const struct timers *timers, size_t first)
{
    size_t best = first;
    for (size_t i = first + 1; i < first + HEAP_CHILDREN && i < timers->count; i++)
        best = timers->heap[i].deadline_ns < timers->heap[best].deadline_ns ? i : best;
    return best;
}

/// Moves the hole at `position` to where `entry` belongs.
static void heap_fill(struct timers *timers, size_t position, struct timer_entry entry)
{
    while (position > 0) {
        size_t parent = (position - 1) / HEAP_CHILDREN;
        if (timers->heap[parent].deadline_ns <= entry.deadline_ns)
            break;
        heap_put(timers, position, timers->heap[parent]);
        position = parent;
    }
    while (position * HEAP_CHILDREN + 1 < timers->count) {
        size_t child = earliest_child(timers, position * HEAP_CHILDREN + 1);
        if (timers->heap[child].deadline_ns >= entry.deadline_ns)
            break;
        heap_put(timers, position, timers->heap[child]);
        position = child;
    }
    heap_put(timers, position, entry);
}

static void heap_remove(struct timers *timers, struct ascope_sleep *timer)
{
    if (timer->position < --timers->count)
        heap_fill(timers, timer->position, timers->heap[timers->count]);
    timer->position = EXPIRED;
    POKE(&timers->earliest_ns, timers->count ? timers->heap->deadline_ns : NEVER);
}

static void set_alarm(struct timers *timers)
{
    uint64_t time = timers->alarm_ns = timers->earliest_ns;
    struct itimerspec setting = {0};
    if (time != NEVER)
        setting.it_value =
            (struct timespec){time / NANOSECONDS_A_SECOND, time % NANOSECONDS_A_SECOND};
    timerfd_settime(timers->alarm, TFD_TIMER_ABSTIME, &setting, NULL);
}

static void heap_add(struct timers *timers, struct ascope_sleep *timer)
{
    if (timers->count == timers->capacity) {
        timers->capacity = timers->capacity * 2 + 16;
        timers->heap = reallocarray(timers->heap, timers->capacity, sizeof *timers->heap);
        if (!timers->heap)
            ascope_executor_fail("out of memory for %zu timers", timers->capacity);
    }
    heap_fill(timers, timers->count++, (struct timer_entry){timer->deadline_ns, timer});
    POKE(&timers->earliest_ns, timers->heap->deadline_ns);
    if (timers->is_watched && timers->earliest_ns < timers->alarm_ns)
        set_alarm(timers);
}

void ascope_timers_watch(struct timers *timers, bool is_watched)
{
    HOLD(&timers->latch);
    timers->is_watched = is_watched;
    // An alarm that is too early is left, as most timeouts are cancelled and the next is later.
    if (is_watched &&
        (timers->earliest_ns < timers->alarm_ns ||
         (timers->earliest_ns > timers->alarm_ns && timers->alarm_ns <= ascope_now_ns())))
        set_alarm(timers);
}

void ascope_timers_expire(struct timers *timers)
{
    uint64_t earliest = PEEK(&timers->earliest_ns);
    if (earliest == NEVER)
        return;
    uint64_t now = ascope_now_ns();
    if (now < earliest)
        return;
    HOLD(&timers->latch);
    while (timers->earliest_ns <= now) {
        struct ascope_sleep *timer = timers->heap->timer;
        heap_remove(timers, timer);
        ascope_job_wake(timer->job);
    }
}

bool ascope_sleep_poll(struct ascope_sleep *timer, struct ascope_run *run)
{
    if (!timer->job && timer->deadline_ns <= ascope_now_ns())
        return turn_spend(run);
    struct timers *timers = &run->job->executor->timers;
    HOLD(&timers->latch);
    if (!timer->job) {
        timer->job = run->job;
        heap_add(timers, timer);
    } else if (timer->position == EXPIRED) {
        timer->job = NULL;
        return true;
    }
    ascope_run_wait_for(run, ASCOPE_WAIT_TIMER, timer->deadline_ns / 1000);
    return false;
}

void ascope_sleep_cancel(struct ascope_sleep *timer)
{
    if (!timer->job)
        return;
    struct timers *timers = &timer->job->executor->timers;
    HOLD(&timers->latch);
    if (timer->position != EXPIRED)
        heap_remove(timers, timer);
    timer->job = NULL;
}
