#include <awaitscope/lowered.h>

#include <string.h>

void ascope_frame_cancel(const struct ascope_cleanups *cleanups, void *frame)
{
    // Both of our machines are little-endian.
    uint32_t state = 0;
    memcpy(&state, frame, cleanups->state_size);
    for (size_t i = 0; i < cleanups->count; i++) {
        const struct ascope_cleanup *cleanup = &cleanups->items[i];
        if (cleanup->state != state)
            continue;
        if (cleanup->function)
            cleanup->function((char *)frame + cleanup->offset);
        else
            ascope_frame_cancel(cleanup->inner, (char *)frame + cleanup->offset);
    }
    memcpy(frame, &cleanups->done_state, cleanups->state_size);
}

void *ascope_call_begin(struct ascope_call *call, const struct ascope_coroutine *type)
{
    return ascope_call_begin_inline(call, type);
}

bool ascope_call_finish(struct ascope_call *call, struct ascope_run *run, void *result)
{
    return ascope_call_finish_inline(call, run, result, call->type);
}
