/// The protocol between lowered code and the executor. docs/reference/executor.md explains it.
///
/// A *frame* is a struct of any layout, with a resume and a cancel function. An *operation* is a
/// primitive that a frame awaits. A *call* owns either on the heap.
#ifndef AWAITSCOPE_COROUTINE_H
#define AWAITSCOPE_COROUTINE_H

#include <awaitscope/hooks.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum ascope_step {
    ASCOPE_SUSPENDED, ///< at an await: every caller returns this too, and touches nothing more
    ASCOPE_RETURNED,
    ASCOPE_YIELDED, ///< a generator or stream has a value for its consumer
};

/// A task. The name `ascope_task` belongs to the engine's picture of one.
struct ascope_job;

/// One run of a task, from its queue to its next suspension. Its members are private.
struct ascope_run {
    struct ascope_call *innermost;
    uintptr_t stack_floor;
    enum ascope_step outcome; ///< of the call that the next ascope_call_poll() asks about
    bool is_descending;
    bool wants_turn;
    struct ascope_job *job;
};

#ifndef __cplusplus
__extension__ _Static_assert(
    sizeof(enum ascope_step) == 4 && __alignof__(struct ascope_run) == 8,
    "the executor's types cannot be used with -fshort-enums or -fpack-struct");
#endif

/// Describes a type of frame. Its address is the type's key, for the hooks and in DWARF.
struct ascope_coroutine {
    /// Goes on from the frame's state. It may be called when nothing has happened, and stores the
    /// state of an await before it polls what it awaits. A generator that never awaits takes NULL.
    enum ascope_step (*resume)(void *frame, struct ascope_run *run);
    /// Cancels what the frame awaits, runs its cleanups and stores its final state. It is also
    /// called on frames that have not started, have returned or have been cancelled. It may be
    /// NULL.
    void (*cancel)(void *frame);
    size_t size;
    size_t alignment;
    size_t result_offset; ///< of the value returned or yielded
    size_t result_size;
    bool is_operation;
    /// May stand in for `cancel`; see <awaitscope/lowered.h>.
    const struct ascope_cleanups *cleanups;
};

/// Owns a frame on the heap. It may be copied until it is first polled, and between yields. To a
/// debugger it is a link: `frame`, which is NULL when there is none, keyed by `type`.
struct ascope_call {
    const struct ascope_coroutine *type;
    void *frame;
    struct ascope_call *outer;
};

/// A call that runs beside others in one task: an operand of a select, a timeout or an all-of. To a
/// debugger it is the link `call`, whose frame is NULL for an operation and once it is over.
struct ascope_branch {
    struct ascope_call call;
    struct ascope_call *innermost;
    void *operation;
    void *result;
};

/// To a debugger, a slice of links.
struct ascope_branches {
    struct ascope_branch *items;
    size_t count;
};

/// Private: each thread keeps some freed frames, by the size of their block from malloc().
enum { ASCOPE_FRAME_CLASSES = 64 };
extern __thread struct ascope_frame_cache {
    size_t room;
    void *blocks[ASCOPE_FRAME_CLASSES];
} ascope_frame_cache;

__attribute__((malloc, returns_nonnull)) void *
ascope_frame_allocate_uncached(const struct ascope_coroutine *type);
void ascope_frame_free_uncached(void *frame, bool wants_cache);

static inline size_t ascope_frame_class(const struct ascope_coroutine *type)
{
    return (type->size + 7) / 16;
}

static inline bool ascope_frame_is_cached(const struct ascope_coroutine *type)
{
    // AddressSanitizer must see every free.
#if defined(__SANITIZE_ADDRESS__)
    const size_t classes = 0;
#elif defined(__has_feature)
    const size_t classes = __has_feature(address_sanitizer) ? 0 : ASCOPE_FRAME_CLASSES;
#else
    const size_t classes = ASCOPE_FRAME_CLASSES;
#endif
    return ascope_frame_class(type) < classes && type->alignment <= 16;
}

/// Gives uninitialized room for a frame. Without memory, it ends the program with a message.
static inline void *ascope_frame_allocate(const struct ascope_coroutine *type)
{
    size_t index = ascope_frame_class(type);
    void *frame = ascope_frame_is_cached(type) ? ascope_frame_cache.blocks[index] : NULL;
    if (!frame)
        return ascope_frame_allocate_uncached(type);
    __builtin_memcpy(&ascope_frame_cache.blocks[index], frame, sizeof frame);
    ascope_frame_cache.room += index + 1;
    return frame;
}

static inline void ascope_frame_free(const struct ascope_coroutine *type, void *frame)
{
    size_t index = ascope_frame_class(type);
    if (!ascope_frame_is_cached(type) || ascope_frame_cache.room <= index) {
        ascope_frame_free_uncached(frame, ascope_frame_is_cached(type));
        return;
    }
    __builtin_memcpy(frame, &ascope_frame_cache.blocks[index], sizeof frame);
    ascope_frame_cache.blocks[index] = frame;
    ascope_frame_cache.room -= index + 1;
}

/// The caller then fills in the frame's first state and its arguments.
static inline struct ascope_call ascope_call_create(const struct ascope_coroutine *type)
{
    return (struct ascope_call){type, ascope_frame_allocate(type), NULL};
}

/// The same, with the frame copied from `initial`.
static inline struct ascope_call ascope_call_copy(const struct ascope_coroutine *type,
                                                  const void *initial)
{
    struct ascope_call call = ascope_call_create(type);
    __builtin_memcpy(call.frame, initial, type->size);
    return call;
}

/// ascope_call_poll(), for a caller that knows the call's type.
static inline enum ascope_step ascope_call_poll_as(struct ascope_call *call, struct ascope_run *run,
                                                   const struct ascope_coroutine *type)
{
    enum ascope_step step = run->outcome;
    if (step != ASCOPE_SUSPENDED) {
        run->outcome = ASCOPE_SUSPENDED;
        return step;
    }
    call->outer = run->innermost;
    run->innermost = call;
    if (__builtin_expect((uintptr_t)__builtin_frame_address(0) < run->stack_floor, 0)) {
        run->is_descending = true;
        return ASCOPE_SUSPENDED;
    }
    step = type->resume(call->frame, run);
    if (step != ASCOPE_SUSPENDED)
        run->innermost = call->outer;
    return step;
}

/// Awaits a call that lies in the awaiting frame; call it again when that frame is resumed. The
/// child runs on the native stack while that is shallow. After a suspension the executor resumes
/// the innermost call alone, and its caller only once it has returned or yielded.
static inline enum ascope_step ascope_call_poll(struct ascope_call *call, struct ascope_run *run)
{
    return ascope_call_poll_as(call, run, call->type);
}

/// Where the value lies that the call has returned or yielded.
static inline void *ascope_call_result(const struct ascope_call *call)
{
    return (char *)call->frame + call->type->result_offset;
}

/// Frees a call that has returned.
static inline void ascope_call_free(struct ascope_call *call)
{
    void *frame = call->frame;
    call->frame = NULL;
    ascope_frame_free(call->type, frame);
}

/// Cancels and frees a call, if it has a frame. An owner's cancel function calls this. The executor
/// cancels a chain of awaited calls from the inside out, so that it does not recurse.
void ascope_call_destroy(struct ascope_call *call);

/// Takes over a call that has not started. Its result goes to `result`, unless that is NULL. A
/// `result_size` that is neither 0 nor the call's ends the program with a message.
struct ascope_branch ascope_branch_create(struct ascope_call call, void *result,
                                          size_t result_size);
#define ascope_branch(call, result) ascope_branch_create(call, result, ASCOPE_SIZE_AT(result))

/// The size of what `pointer` points at, or 0 for NULL and other `void` pointers.
#define ASCOPE_SIZE_AT(pointer)                                                                    \
    (__extension__ _Generic((pointer), void * : 0, const void * : 0, default : sizeof *(pointer)))

/// For an operation with branches of its own. Polling says whether the branch is over; then its
/// result is stored and its frame freed. Cancelling one that is over does nothing.
bool ascope_branch_poll(struct ascope_branch *branch, struct ascope_run *run);
void ascope_branch_cancel(struct ascope_branch *branch);

/// An operation is any `struct TAG` for which these exist:
///
///     bool TAG_poll(struct TAG *, struct ascope_run *);    true once it is complete
///     void TAG_cancel(struct TAG *);                       harmless before and after the wait
///     ASCOPE_OPERATION(TAG) or ASCOPE_VOID_OPERATION(TAG)
///
/// An expression makes one by value, and the awaiting frame stores it and polls it in place. The
/// value of the await is its member `result`, if it has one. The macros define
/// `struct ascope_call TAG_call(struct TAG)`, which makes it an operand, or the root of a task.
#define ASCOPE_OPERATION(tag)                                                                      \
    ASCOPE_DEFINE_OPERATION(tag, offsetof(struct tag, result),                                     \
                            sizeof(__typeof__(((struct tag *)0)->result)))
#define ASCOPE_VOID_OPERATION(tag) ASCOPE_DEFINE_OPERATION(tag, 0, 0)

#define ASCOPE_DEFINE_OPERATION(tag, result_offset, result_size)                                   \
    static inline enum ascope_step tag##_resume_call(void *operation, struct ascope_run *run)      \
    {                                                                                              \
        return tag##_poll((struct tag *)operation, run) ? ASCOPE_RETURNED : ASCOPE_SUSPENDED;      \
    }                                                                                              \
    static inline void tag##_cancel_call(void *operation)                                          \
    {                                                                                              \
        tag##_cancel((struct tag *)operation);                                                     \
    }                                                                                              \
    __attribute__((unused)) static inline struct ascope_call tag##_call(struct tag operation)      \
    {                                                                                              \
        static const struct ascope_coroutine tag##_operation = {tag##_resume_call,                 \
                                                                tag##_cancel_call,                 \
                                                                sizeof(struct tag),                \
                                                                __alignof__(struct tag),           \
                                                                result_offset,                     \
                                                                result_size,                       \
                                                                true,                              \
                                                                NULL};                             \
        return ascope_call_copy(&tag##_operation, &operation);                                     \
    }

/// A poll that returns false says each time what it waits for. Without that, the wait is unknown.
void ascope_run_wait_for(struct ascope_run *run, enum ascope_wait_kind kind, uint64_t value);

/// Or it asks to be polled again once the tasks that are ready have had their turn.
static inline void ascope_run_again(struct ascope_run *run)
{
    run->wants_turn = true;
}

/// Lets any thread wake the running task. It stays valid until it is released, even if the task or
/// its executor ends first. A wake during a run causes one more.
struct ascope_waker;
struct ascope_waker *ascope_waker_create(struct ascope_run *run);
void ascope_waker_wake(struct ascope_waker *waker);
void ascope_waker_release(struct ascope_waker *waker);

#endif
