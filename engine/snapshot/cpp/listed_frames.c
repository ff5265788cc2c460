#include "snapshot/cpp/listed_frames.h"

#include "analysis/frame_trees.h"

bool frame_is_at_rest(const struct builder *builder, const struct found_frame *frame)
{
    if (frame->is_running || frame->has_changed || frame->is_recorded ||
        frame->state->kind == ASCOPE_SITE_DONE || !frame_type_is_cpp(frame->state->type))
        return false;
    uint32_t index = builder_frame_of(builder, frame);
    if (index == ASCOPE_NONE)
        return false;
    // Only a root says whether its task is verified.
    return !builder->frames.items[index].marks &&
           (!(frame->marks & ASCOPE_MARK_UNVERIFIED) ||
            !builder->frames.items[builder_task_of(builder, index)->frames.first].marks);
}

bool frame_is_waiting_leaf(const struct builder *builder, const struct found_frame *frame)
{
    return !frame->has_child && frame->state->kind == ASCOPE_SITE_AWAIT &&
           frame_is_at_rest(builder, frame);
}

bool frame_has_timeout_above(const struct builder *builder, struct guard_catalog *guards,
                             const struct found_frame *frame)
{
    enum { DEEPEST = 256 };
    for (int depth = 0; depth < DEEPEST && (frame = walker_parent(builder->walker, frame));
         depth++) {
        const struct await_shape *await =
            frame_type_is_cpp(frame->state->type) ? await_shape_of(guards, frame->state) : NULL;
        if (await && await->limits_child)
            return true;
    }
    return false;
}

const struct found_frame *builder_frame_around(const struct builder *builder, uint64_t address)
{
    // The frames that come just before may be guests of the one that has it.
    enum { GUESTS = 16 };
    const struct frame_table *table = &builder->walker->table;
    const struct found_frame *frame = frame_table_floor(table, address, NULL);
    for (int i = 0; frame && i < GUESTS; i++, frame--) {
        if (address - frame->address < frame->state->type->extent &&
            builder_frame_of(builder, frame) != ASCOPE_NONE)
            return frame;
        if (!frame->is_elided || frame == table->frames.items)
            break;
    }
    return NULL;
}

struct ascope_task *builder_task_of(const struct builder *builder, uint32_t frame)
{
    uint32_t task = task_with_frame(builder->tasks.items, builder->tasks.count, frame);
    return &builder->tasks.items[MIN(task, builder->tasks.count - 1)];
}
