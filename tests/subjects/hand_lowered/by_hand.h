/// Coroutines lowered by macros, for tests. All have one layout, and a state is its await's line.
/// tests/integration/hand_lowered.py describes them from the source, so each await takes one line.
#ifndef TESTS_SUBJECTS_BY_HAND_H
#define TESTS_SUBJECTS_BY_HAND_H

#include <awaitscope/executor.h>

#if __GNUC__ >= 12
// GCC takes the address of a label for that of a local.
#pragma GCC diagnostic ignored "-Wdangling-pointer"
#endif

enum { STATE_START = 0, STATE_DONE = 1, FRAME_BRANCHES = 3 };

struct frame {
    uint32_t state;
    long argument;
    long result;
    long counter;
    struct ascope_call call;
    struct ascope_branch branches[FRAME_BRANCHES];
    union {
        struct ascope_select ascope_select;
        struct ascope_all ascope_all;
        struct ascope_timeout ascope_timeout;
        struct ascope_sleep ascope_sleep;
        struct ascope_yield ascope_yield;
        struct ascope_join ascope_join;
        struct ascope_wait_all ascope_wait_all;
        struct ascope_acquire ascope_acquire;
        struct ascope_event_wait ascope_event_wait;
        struct ascope_transfer ascope_transfer;
        struct ascope_io ascope_io;
    } operation;

    long value;
    void *resume_at;
    void (*cancel_awaited)(void *);
    void *awaited;
    void (*cleanup)(struct frame *);
    struct ascope_guard guard;
    struct ascope_job *jobs[FRAME_BRANCHES];
};

_Static_assert(sizeof(struct frame) == 368 && offsetof(struct frame, call) == 32 &&
                   offsetof(struct frame, operation) == 200,
               "hand_lowered.py describes another layout");

static inline void frame_cancel(void *frame)
{
    struct frame *f = frame;
    if (f->state == STATE_DONE)
        return;
    if (f->awaited)
        f->cancel_awaited(f->awaited);
    ascope_call_destroy(&f->call);
    ascope_release(&f->guard);
    if (f->cleanup)
        f->cleanup(f);
    f->state = STATE_DONE;
}

/// `levels` counts this frame and those that are embedded in it, one behind the other.
#define NESTING_COROUTINE(name, levels)                                                            \
    enum ascope_step name(struct frame *f, struct ascope_run *run);                                \
    static enum ascope_step name##_resume(void *frame, struct ascope_run *run)                     \
    {                                                                                              \
        return name(frame, run);                                                                   \
    }                                                                                              \
    const struct ascope_coroutine name##_type = {name##_resume,                                    \
                                                 frame_cancel,                                     \
                                                 (levels) * sizeof(struct frame),                  \
                                                 _Alignof(struct frame),                           \
                                                 offsetof(struct frame, result),                   \
                                                 sizeof(long)};                                    \
    enum ascope_step name(struct frame *f, __attribute__((unused)) struct ascope_run *run)
#define COROUTINE(name) NESTING_COROUTINE(name, 1)

static inline struct ascope_call call_with(const struct ascope_coroutine *type, long argument)
{
    struct ascope_call call = ascope_call_create(type);
    *(struct frame *)call.frame = (struct frame){.argument = argument};
    return call;
}

static inline long block_on_call(struct ascope_executor *executor, struct ascope_call call)
{
    long result = -1;
    ascope_block_on(executor, call, &result, NULL);
    return result;
}

#define CALL(name, argument) call_with(&name##_type, (long)(argument))
#define SPAWN(name, argument) ascope_spawn(NULL, CALL(name, argument), ASCOPE_HERE)
#define LAUNCH(name, argument) ascope_spawn_detached(NULL, CALL(name, argument), ASCOPE_HERE)

/// Sets up the frame's branch at `index`, whose result is dropped.
#define BRANCH(index, call) (f->branches[index] = ascope_branch(call, NULL))

#define PASTE(a, b) a##b
#define LABEL(line) PASTE(line_, line)

/// Every coroutine starts with this.
#define BEGIN                                                                                      \
    do {                                                                                           \
        if (f->resume_at)                                                                          \
            goto * f->resume_at;                                                                   \
        f->resume_at = &&start;                                                                    \
    start:;                                                                                        \
    } while (0)

#define SUSPEND_WHILE(is_pending)                                                                  \
    do {                                                                                           \
        f->resume_at = &&LABEL(__LINE__);                                                          \
        f->state = __LINE__;                                                                       \
        LABEL(__LINE__) : if (is_pending) return ASCOPE_SUSPENDED;                                 \
        f->awaited = NULL;                                                                         \
    } while (0)

#define AWAIT(tag, expression)                                                                     \
    do {                                                                                           \
        f->operation.tag = expression;                                                             \
        f->awaited = &f->operation;                                                                \
        f->cancel_awaited = tag##_cancel_call;                                                     \
        SUSPEND_WHILE(!tag##_poll(&f->operation.tag, run));                                        \
    } while (0)
#define RESULT(tag) (f->operation.tag.result)

#define YIELD() AWAIT(ascope_yield, ascope_yield())
#define SLEEP(milliseconds) AWAIT(ascope_sleep, ascope_sleep_ms(milliseconds))
#define ACQUIRE(expression) AWAIT(ascope_acquire, expression)
#define WAIT(event) AWAIT(ascope_event_wait, ascope_event_wait(event))
#define JOIN(job) AWAIT(ascope_join, ascope_join(job, &f->value))
#define SEND(channel) AWAIT(ascope_transfer, ascope_send(channel, &f->value))
#define RECEIVE(channel) AWAIT(ascope_transfer, ascope_receive(channel, &f->value))
#define IO(expression) AWAIT(ascope_io, expression)
#define SELECT(count) AWAIT(ascope_select, ascope_select_of(f->branches, count))
#define ALL(count) AWAIT(ascope_all, ascope_all_of(f->branches, count))
#define TIMEOUT(milliseconds, call)                                                                \
    AWAIT(ascope_timeout,                                                                          \
          ascope_timeout_of(ascope_sleep_ms(milliseconds), ascope_branch(call, &f->value)))

/// These two leave the child's result in `value`.
#define AWAIT_CALL(name, argument)                                                                 \
    do {                                                                                           \
        f->call = CALL(name, argument);                                                            \
        SUSPEND_WHILE(ascope_call_poll(&f->call, run) == ASCOPE_SUSPENDED);                        \
        f->value = *(long *)ascope_call_result(&f->call);                                          \
        ascope_call_free(&f->call);                                                                \
    } while (0)

#define AWAIT_EMBEDDED(name, first_argument)                                                       \
    do {                                                                                           \
        f[1] = (struct frame){.argument = (long)(first_argument)};                                 \
        f->awaited = &f[1];                                                                        \
        f->cancel_awaited = frame_cancel;                                                          \
        SUSPEND_WHILE(name(&f[1], run) == ASCOPE_SUSPENDED);                                       \
        f->value = f[1].result;                                                                    \
    } while (0)

#define RETURN(expression)                                                                         \
    do {                                                                                           \
        f->result = (expression);                                                                  \
        frame_cancel(f);                                                                           \
        return ASCOPE_RETURNED;                                                                    \
    } while (0)

#endif
