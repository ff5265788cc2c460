/// Shorthands of the frame protocol for generated code, which should be small and quick to compile.
#ifndef AWAITSCOPE_LOWERED_H
#define AWAITSCOPE_LOWERED_H

#include <awaitscope/coroutine.h>

/// One thing to do when a frame is cancelled in `state`, to what lies at `offset` in it: call
/// `function`, or if that is NULL, cancel the embedded frame that `inner` is for.
struct ascope_cleanup {
    size_t state;
    size_t offset;
    void (*function)(void *object);
    const struct ascope_cleanups *inner;
};

/// A cancel function as data, for a frame that starts with its state: 1, 2 or 4 unsigned bytes.
struct ascope_cleanups {
    uint32_t state_size;
    uint32_t done_state;
    size_t count;
    const struct ascope_cleanup *items;
};

void ascope_frame_cancel(const struct ascope_cleanups *cleanups, void *frame);

/// Makes a call in place, and gives its frame to be filled in.
void *ascope_call_begin(struct ascope_call *call, const struct ascope_coroutine *type);

/// Polls a call. Once it has returned, this frees its frame, leaves its result at `result` and
/// gives true. The result may overlap the call's last member.
bool ascope_call_finish(struct ascope_call *call, struct ascope_run *run, void *result);

/// The same two, for where speed counts for more than size and `type` is a constant.
static inline __attribute__((always_inline)) void *
ascope_call_begin_inline(struct ascope_call *call, const struct ascope_coroutine *type)
{
    call->type = type;
    return call->frame = ascope_frame_allocate(type);
}

static inline __attribute__((always_inline)) bool
ascope_call_finish_inline(struct ascope_call *call, struct ascope_run *run, void *result,
                          const struct ascope_coroutine *type)
{
    if (ascope_call_poll_as(call, run, type) == ASCOPE_SUSPENDED)
        return false;
    char *frame = (char *)call->frame;
    call->frame = NULL;
    // The usual sizes go by way of a register and are stored last, so the caller need not load
    // them.
    if (type->result_size == sizeof(uint32_t)) {
        uint32_t value;
        __builtin_memcpy(&value, frame + type->result_offset, sizeof value);
        ascope_frame_free(type, frame);
        __builtin_memcpy(result, &value, sizeof value);
    } else if (type->result_size == sizeof(uint64_t)) {
        uint64_t value;
        __builtin_memcpy(&value, frame + type->result_offset, sizeof value);
        ascope_frame_free(type, frame);
        __builtin_memcpy(result, &value, sizeof value);
    } else {
        if (type->result_size)
            __builtin_memcpy(result, frame + type->result_offset, type->result_size);
        ascope_frame_free(type, frame);
    }
    return true;
}

#endif
