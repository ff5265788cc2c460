/// A run queue is known by what a worker has just taken from it: the slot before its first element
/// still has the handle of a coroutine that is running.
#include "snapshot/cpp/wakers.h"

static bool follows_running_task(const struct waker_search *search, const struct image_block *block)
{
    uint64_t taken = block->container && block->filled.start > block->range.start
                         ? memory_image_word(&search->image, block->filled.start - WORD_SIZE)
                         : 0;
    const struct found_frame *frame = builder_frame_around(search->builder, taken);
    return frame && frame->address == taken &&
           builder_task_of(search->builder, builder_frame_of(search->builder, frame))->state ==
               ASCOPE_TASK_RUNNING;
}

void wakers_mark_ready(struct waker_search *search)
{
    struct builder *builder = search->builder;
    uint64_t queue = 0;
    VECTOR_EACH (block, &search->image.blocks) {
        if (!follows_running_task(search, block))
            continue;
        // The task has also left a wait list, and nothing says which is which.
        if (queue && queue != block->container)
            return;
        queue = block->container;
    }
    VECTOR_EACH (block, &search->image.blocks) {
        for (uint64_t at = block->filled.start;
             queue && block->container == queue && at < block->filled.end; at += WORD_SIZE) {
            const struct found_frame *frame =
                builder_frame_around(builder, memory_image_word(&search->image, at));
            if (!frame || frame->has_child || !frame_is_at_rest(builder, frame) ||
                word_map_get(&search->has_wait, builder_frame_of(builder, frame)))
                continue;
            struct ascope_task *task = builder_task_of(builder, builder_frame_of(builder, frame));
            task->state = task->state == ASCOPE_TASK_SUSPENDED ? ASCOPE_TASK_READY : task->state;
        }
    }
}
