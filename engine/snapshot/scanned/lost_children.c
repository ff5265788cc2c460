#include "snapshot/scanned/lost_children.h"

#include "runtimes/allocators/spare_storage.h"

/// A frame that has finished is left out wherever its pool or its host says nothing of it.
static bool is_freed(const struct found_frame *frame)
{
    return frame->block == BLOCK_FREE ||
           (frame->is_gone && !frame->is_elided && frame->block != BLOCK_UNKNOWN &&
            frame->state->type->release != RELEASE_UNKNOWN);
}

/// The frame that a slot has the handle of, if that one has a handle that leads back.
static const struct found_frame *child_in(const struct frame_table *table,
                                          const struct found_frame *frame, uint32_t slot)
{
    const struct found_frame *child = frame_table_floor(table, frame->words[slot], frame);
    return child && child->address == frame->words[slot] &&
                   frame_points_at(child, SLOT_HANDLE, frame)
               ? child
               : NULL;
}

/// A target that runs may have made the child after the scan had passed its place.
static bool has_new_child(struct frame_table *table, const struct found_frame *frame, uint32_t slot)
{
    uint64_t words[MAX_SLOTS];
    struct found_frame child = {.address = frame->words[slot], .words = words};
    return table->catalog->program->target->motion && frame_read_anew(table, &child) &&
           frame_points_at(&child, SLOT_UPWARD, frame);
}

/// A child that several await may have room for the handle of only one of them.
static bool may_share_child(const struct frame_table *table, const struct found_frame *frame,
                            uint32_t slot)
{
    const struct found_frame *child = frame_table_floor(table, frame->words[slot], frame);
    if (!child || child->address != frame->words[slot] || is_freed(child))
        return false;
    size_t upward_count = 0;
    for (uint32_t i = 0; i < child->state->slot_count; i++)
        upward_count += !!(child->state->slots[i].roles & SLOT_UPWARD);
    return upward_count > 1 || !frame_is_active(child);
}

void suspect_childless_frames(struct frame_table *table)
{
    CLEANUP(word_map_deinit) struct word_map child_slots = {0}; // a bit for each, by state
    AUTO_VECTOR VECTOR(struct {
        struct found_frame *frame;
        uint32_t slot;
    }) lacks = {0};
    bool fits = true;
    VECTOR_EACH (frame, &table->frames) {
        const struct frame_state *state = frame->state;
        if (state->type->marks_its_end || state->kind == ASCOPE_SITE_DONE)
            continue;
        for (uint32_t i = 0; i < state->slot_count; i++) {
            if (!(state->slots[i].roles & SLOT_AWAITED) || !frame->words[i])
                continue;
            const struct found_frame *child = child_in(table, frame, i);
            uint64_t known = child ? word_map_get(&child_slots, (uintptr_t)state) : 0;
            if (child && !(known >> i & 1))
                fits &= word_map_set(&child_slots, (uintptr_t)state, known | UINT64_C(1) << i);
            if ((!child || is_freed(child)) && !frame->is_gone && frame_may_be_stale(table, frame))
                fits &= vector_push(&lacks, {frame, i});
        }
    }
    VECTOR_EACH (lack, &lacks) {
        struct found_frame *frame = lack->frame;
        if (word_map_get(&child_slots, (uintptr_t)frame->state) >> lack->slot & 1 &&
            !may_share_child(table, frame, lack->slot) &&
            !has_new_child(table, frame, lack->slot)) {
            frame->is_suspect = true;
            frame->marks |= ASCOPE_MARK_UNVERIFIED;
        }
    }
    arena_check(&table->catalog->program->arena, fits);
}
