/// Async functions, generators and streams for C. Build with awaitscope-cc; see docs/async-c.md.
///
/// Other tools, and the pass of awaitscope-cc that reports the compiler's own diagnostics, see
/// ordinary C with the same types, which does not link.
#ifndef AWAITSCOPE_ASYNC_H
#define AWAITSCOPE_ASYNC_H

#include <awaitscope/executor.h>
#include <awaitscope/lowered.h>

#if __SIZEOF_POINTER__ != 8 || !(defined __x86_64__ || defined __aarch64__)
#error "async C is for 64-bit x86 and Arm only"
#endif

#ifdef ASCOPE_LOWERING
// The lowering finds these words in the preprocessed text.
#define ASCOPE_MARK(name) __ascope_##name
#define async __ascope_async
#define await __ascope_await
#define generator(...) __ascope_generator __typeof__(__VA_ARGS__)
#define ASCOPE_NEXT_INTO(variable) __ascope_next((variable), 1)
#pragma awaitscope lowering
#ifdef __clang__
#pragma awaitscope clang
#endif
#ifdef __OPTIMIZE__
#pragma awaitscope optimized
#endif
#ifdef ASCOPE_KEEP_LOCALS
#pragma awaitscope keep_locals
#endif
#ifdef __aarch64__
#pragma awaitscope aarch64
#endif
#if defined __STDC_VERSION__ && __STDC_VERSION__ > 201710
#pragma awaitscope c23
#endif
#else
#define ASCOPE_MARK(name)
#define async
#define await(...) (__VA_ARGS__)
#define generator(...) void
#define ASCOPE_NEXT_INTO(variable) ASCOPE_STAND_IN(int, &(variable))
#endif

extern void (*ascope_build_this_with_awaitscope_cc)(void);

/// An expression of `type` that uses its operand, in place of the code that the lowering writes.
#define ASCOPE_STAND_IN(type, ...)                                                                 \
    ((type(*)(int, ...))ascope_build_this_with_awaitscope_cc)(0, __VA_ARGS__)

/// The same for an operand that may be void, and that does not run here and now.
#define ASCOPE_DEFER(mark, type, ...)                                                              \
    ASCOPE_MARK(mark)                                                                              \
    (ASCOPE_STAND_IN(type, ascope_build_this_with_awaitscope_cc                                    \
                               ? ((void)ASCOPE_MARK(operand)(__VA_ARGS__), 0)                      \
                               : 0))

/// Makes an operation of the executor's protocol awaitable. `type` is its result's, or void.
#define ASCOPE_AWAITABLE(type, ...)                                                                \
    ASCOPE_MARK(operation)(ASCOPE_STAND_IN(type, ASCOPE_MARK(operand)(__VA_ARGS__)))

// Tasks

/// A `struct ascope_call` for an async call or an operation, which has not started.
#define ascope_call_of(...) ASCOPE_DEFER(call, struct ascope_call, __VA_ARGS__)

/// Stands for ascope_spawn(). Where the handle is ignored, the task frees itself.
static inline struct ascope_job *ascope_spawn_unless_ignored(struct ascope_executor *executor,
                                                             struct ascope_call call,
                                                             const struct ascope_place *site,
                                                             bool is_ignored)
{
    if (!is_ignored)
        return ascope_spawn(executor, call, site);
    ascope_spawn_detached(executor, call, site);
    return NULL;
}

#define spawn_on(executor, ...)                                                                    \
    ASCOPE_MARK(spawn)                                                                             \
    (ascope_spawn_unless_ignored(executor, ascope_call_of(__VA_ARGS__), ASCOPE_HERE, 0))
#define spawn(...) spawn_on(NULL, __VA_ARGS__)

#define block_on(...)                                                                              \
    ASCOPE_MARK(block_on)(ascope_build_this_with_awaitscope_cc(), ASCOPE_MARK(operand)(__VA_ARGS__))

// Generators and streams

#define yield(...) ((void)ASCOPE_MARK(yield)(__VA_ARGS__))

/// A loop that assigns to `variable` each value that a call of a generator or stream yields.
#define for_each_yield(variable, ...)                                                              \
    for (ASCOPE_MARK(each)(__VA_ARGS__); ASCOPE_NEXT_INTO(variable);)

/// A `struct ascope_call` for a generator or stream, to be ended by ascope_call_destroy().
#define ascope_generate(...) ASCOPE_DEFER(generate, struct ascope_call, __VA_ARGS__)

/// Takes the next value, and gives false when there is none. One that is cancelled ends its stream.
struct ascope_pull {
    struct ascope_call *source;
    void *value;
    size_t size;
    bool result;
};

static inline bool ascope_pull_take(struct ascope_pull pull, enum ascope_step step)
{
    if (step == ASCOPE_RETURNED) {
        ascope_call_free(pull.source);
        return false;
    }
    // The value has another type than the generator's, or a stream was not awaited.
    if (step != ASCOPE_YIELDED || pull.size != pull.source->type->result_size)
        __builtin_trap();
    __builtin_memcpy(pull.value, ascope_call_result(pull.source), pull.size);
    return true;
}

static inline bool ascope_pull_poll(struct ascope_pull *pull, struct ascope_run *run)
{
    if (!pull->source->frame)
        return true;
    enum ascope_step step = ascope_call_poll(pull->source, run);
    if (step != ASCOPE_SUSPENDED)
        pull->result = ascope_pull_take(*pull, step);
    return step != ASCOPE_SUSPENDED;
}

static inline void ascope_pull_cancel(struct ascope_pull *pull)
{
    if (!pull->result)
        ascope_call_destroy(pull->source);
}
ASCOPE_OPERATION(ascope_pull)

static inline bool ascope_pull_now(struct ascope_pull pull)
{
    return pull.source->frame &&
           ascope_pull_take(pull, pull.source->type->resume(pull.source->frame, NULL));
}

#define ASCOPE_PULL(source, value) ((struct ascope_pull){source, value, sizeof *(value), false})
#define ascope_next(source, value) ascope_pull_now(ASCOPE_PULL(source, value))
#define ascope_stream_next(source, value) ASCOPE_AWAITABLE(bool, ASCOPE_PULL(source, value))

// Several waits at once

/// A branch of a select or an all-of. `result` points to where its value goes, or is NULL.
#define ascope_case(call, result) ascope_branch(ascope_call_of(call), result)

#define ASCOPE_BRANCHES(...)                                                                       \
    (struct ascope_branch[]){__VA_ARGS__},                                                         \
        sizeof((struct ascope_branch[]){__VA_ARGS__}) / sizeof(struct ascope_branch)
#define ascope_select(...) ascope_select_of(ASCOPE_BRANCHES(__VA_ARGS__))
#define ascope_all(...) ascope_all_of(ASCOPE_BRANCHES(__VA_ARGS__))
#define ascope_timeout_ms(milliseconds, call, result)                                              \
    ASCOPE_AWAITABLE(                                                                              \
        int, ascope_timeout_of((ascope_sleep_ms)(milliseconds), ascope_case(call, result)))

// The executor's operations

#define ascope_yield() ASCOPE_AWAITABLE(void, ascope_yield())
#define ascope_sleep_ms(...) ASCOPE_AWAITABLE(void, ascope_sleep_ms(__VA_ARGS__))
#define ascope_sleep_us(...) ASCOPE_AWAITABLE(void, ascope_sleep_us(__VA_ARGS__))
#define ascope_sleep_until(...) ASCOPE_AWAITABLE(void, ascope_sleep_until(__VA_ARGS__))
#define ascope_join_sized(...) ASCOPE_AWAITABLE(int, ascope_join_sized(__VA_ARGS__))
#define ascope_wait_all(...) ASCOPE_AWAITABLE(void, ascope_wait_all(__VA_ARGS__))
#define ascope_select_of(...) ASCOPE_AWAITABLE(int, ascope_select_of(__VA_ARGS__))
#define ascope_all_of(...) ASCOPE_AWAITABLE(void, ascope_all_of(__VA_ARGS__))
#define ascope_event_wait(...) ASCOPE_AWAITABLE(void, ascope_event_wait(__VA_ARGS__))
#define ascope_send_sized(...) ASCOPE_AWAITABLE(int, ascope_send_sized(__VA_ARGS__))
#define ascope_receive_sized(...) ASCOPE_AWAITABLE(int, ascope_receive_sized(__VA_ARGS__))
#define ascope_mutex_lock_at(...) ASCOPE_AWAITABLE(void, ascope_mutex_lock_at(__VA_ARGS__))
#define ascope_rwlock_lock_at(...) ASCOPE_AWAITABLE(void, ascope_rwlock_lock_at(__VA_ARGS__))
#define ascope_semaphore_acquire_at(...)                                                           \
    ASCOPE_AWAITABLE(void, ascope_semaphore_acquire_at(__VA_ARGS__))
#define ascope_readable(...) ASCOPE_AWAITABLE(ssize_t, ascope_readable(__VA_ARGS__))
#define ascope_writable(...) ASCOPE_AWAITABLE(ssize_t, ascope_writable(__VA_ARGS__))
#define ascope_read(...) ASCOPE_AWAITABLE(ssize_t, ascope_read(__VA_ARGS__))
#define ascope_write(...) ASCOPE_AWAITABLE(ssize_t, ascope_write(__VA_ARGS__))
#define ascope_write_all(...) ASCOPE_AWAITABLE(ssize_t, ascope_write_all(__VA_ARGS__))
#define ascope_accept(...) ASCOPE_AWAITABLE(int, ascope_accept(__VA_ARGS__))
#define ascope_connect(...) ASCOPE_AWAITABLE(int, ascope_connect(__VA_ARGS__))

// These take an operation that is not awaited.
#define ascope_try(...) ascope_try(ASCOPE_DEFER(bare, struct ascope_acquire, __VA_ARGS__))
#define ascope_try_transfer(...)                                                                   \
    ascope_try_transfer(ASCOPE_DEFER(bare, struct ascope_transfer, __VA_ARGS__))

#endif
