/// feed.rok as rok would lower it. feed.frames.yaml describes the frames.
#include "../announce.h"
#include "rok.h"

enum { MILLISECOND = 1000, HOUR_MS = 3600000, FINISHED = -1 };

_Alignas(2) _Atomic bool reported, closing;

/// For each coroutine, its frame and its type. The offsets are those of its references.
#define COROUTINE(name, ...)                                                                       \
    static enum rok_step name##_resume(void *frame, long *value);                                  \
    const struct rok_type name##_type = {name##_resume, sizeof(struct name), {__VA_ARGS__}}

#define CALL(name, ...)                                                                            \
    ({                                                                                             \
        struct name *name##_frame = rok_alloc(&name##_type);                                       \
        *name##_frame = (struct name){0, __VA_ARGS__};                                             \
        name##_frame;                                                                              \
    })

static enum rok_step suspend(int32_t *state, int32_t next, enum rok_step step)
{
    *state = next;
    return step;
}

struct count {
    int32_t state;
    long limit, i;
};
COROUTINE(count, 0);

static enum rok_step count_resume(void *frame, long *value)
{
    struct count *f = frame;
    *value = f->i += f->state == 1;
    return f->i < f->limit ? suspend(&f->state, 1, ROK_YIELDED)
                           : suspend(&f->state, FINISHED, ROK_DONE);
}

struct ticks {
    int32_t state;
    long limit, period, tick, deadline;
    struct count *source;
};
COROUTINE(ticks, offsetof(struct ticks, source));

static enum rok_step ticks_resume(void *frame, long *value)
{
    struct ticks *f = frame;
    if (f->state == 0)
        f->source = CALL(count, f->limit);
    if (f->state != 1) {
        if (rok_poll(f->source, &f->tick) == ROK_DONE)
            return suspend(&f->state, FINISHED, ROK_DONE);
        f->deadline = rok_now_us() + f->period * MILLISECOND;
    }
    if (!rok_await_time(f->deadline))
        return suspend(&f->state, 1, ROK_PENDING);
    *value = f->tick;
    return suspend(&f->state, 2, ROK_YIELDED);
}

struct total {
    int32_t state;
    long limit, period, sum;
    struct ticks *stream;
};
COROUTINE(total, offsetof(struct total, stream));

static enum rok_step total_resume(void *frame, long *value)
{
    struct total *f = frame;
    if (f->state == 0)
        f->stream = CALL(ticks, f->limit, f->period);
    enum rok_step step;
    while ((step = rok_poll(f->stream, value)) == ROK_YIELDED)
        f->sum += *value;
    *value = f->sum;
    return suspend(&f->state, step == ROK_DONE ? FINISHED : 1, step);
}

struct report {
    int32_t state;
    struct rok_task *source;
};
COROUTINE(report, offsetof(struct report, source));

static enum rok_step report_resume(void *frame, long *value)
{
    struct report *f = frame;
    if (!rok_await_task(f->source, value))
        return suspend(&f->state, 1, ROK_PENDING);
    printf("total %ld\n", *value);
    rok_set_flag(&reported);
    return suspend(&f->state, FINISHED, ROK_DONE);
}

struct listen {
    int32_t state;
};
COROUTINE(listen, 0);

static enum rok_step listen_resume(void *frame, long *value __attribute__((unused)))
{
    struct listen *f = frame;
    if (f->state < 2 && !rok_await_flag(&reported))
        return suspend(&f->state, 1, ROK_PENDING);
    if (!rok_await_io(STDIN_FILENO, false))
        return suspend(&f->state, 2, ROK_PENDING);
    return suspend(&f->state, FINISHED, ROK_DONE);
}

struct linger {
    int32_t state;
    bool waits;
};
COROUTINE(linger, 0);

static enum rok_step linger_resume(void *frame, long *value __attribute__((unused)))
{
    struct linger *f = frame;
    return f->waits && rok_await_flag(&closing) ? suspend(&f->state, FINISHED, ROK_DONE)
                                                : suspend(&f->state, 1, ROK_PENDING);
}

static void on_idle(void)
{
    if (!reported)
        return;
    // Garbage that no collection has met yet: a generator that is dropped between two pulls.
    rok_poll(CALL(count, 99), &(long){0});
    announce();
}

int main(void)
{
    rok_task_hooks_install(&rok_awaitscope_hooks);
    rok_spawn(CALL(listen), "listener");
    rok_spawn(CALL(report, rok_spawn(CALL(total, 4, 1), "quick")), "quick report");
    rok_spawn(CALL(report, rok_spawn(CALL(total, 7, HOUR_MS), "slow")), "slow report");
    rok_spawn(CALL(linger, true), "closer");
    rok_spawn(CALL(linger, false), "forgotten");
    rok_drive(on_idle);
}
