/// From the waits of frames to those of branches. A timeout's timer is its frame's, and frees every
/// branch below that.
#include "analysis/frame_trees.h"
#include "snapshot/builder.h"

/// Far more timeouts than lie on one path. It keeps many branches under many waits from
/// multiplying.
enum { MOST_INHERITED = 16 };

/// What is noted for each frame of the task at hand.
enum { FIRST_WAIT, WAIT_COUNT, WAITING_ABOVE, IS_UNAWAITED, NOTES };

struct wait_adder {
    struct builder *builder;
    struct ascope_frame_tree frames;
    const struct found_wait *waits; ///< in the order of their frames
    uint32_t (*notes)[NOTES];
    void (*describe)(struct builder *builder, struct ascope_wait *wait, uint64_t value);
};

static inline void add_found_wait(const struct wait_adder *adder, const struct found_wait *found,
                                  uint32_t leaf)
{
    struct ascope_wait wait = {found->kind, .frame = adder->frames.first + leaf};
    if (wait_is_on_descriptor(wait.kind))
        wait.descriptor = (int)found->value;
    else if (wait.kind < ASCOPE_WAIT_MUTEX)
        adder->describe(adder->builder, &wait, found->value);
    builder_add_wait(adder->builder, wait, found->value);
}

/// Returns the number of waits that the frame has, or `most` if that is less.
static uint32_t add_waits_of(const struct wait_adder *adder, uint32_t frame, uint32_t leaf,
                             uint32_t most, struct found_wait *last)
{
    const uint32_t *notes = adder->notes[frame];
    for (uint32_t i = 0; i < MIN(notes[WAIT_COUNT], most); i++) {
        const struct found_wait *found = &adder->waits[notes[FIRST_WAIT] + i];
        // A socket's method may await another of the same socket.
        if (found->kind == last->kind && found->value == last->value)
            continue;
        *last = *found;
        add_found_wait(adder, found, leaf);
    }
    return MIN(notes[WAIT_COUNT], most);
}

static void add_branch(const struct wait_adder *adder, uint32_t leaf)
{
    const struct builder *builder = adder->builder;
    struct found_wait last = {0};
    uint32_t above = adder->notes[leaf][WAITING_ABOVE];
    // Within a library's function, the frames below are only its way of waiting.
    if (!add_waits_of(adder, leaf, leaf, UINT32_MAX, &last) && above != ASCOPE_NONE &&
        !wait_is_on_descriptor(adder->waits[adder->notes[above][FIRST_WAIT]].kind))
        builder_add_wait(adder->builder, (struct ascope_wait){.frame = adder->frames.first + leaf},
                         0);
    for (uint32_t left = MOST_INHERITED; left && above != ASCOPE_NONE && !builder->arena->failed;
         above = adder->notes[above][WAITING_ABOVE])
        left -= add_waits_of(adder, above, leaf, left, &last);
}

static struct ascope_span add_branches(const struct wait_adder *adder, bool is_unawaited)
{
    struct builder *builder = adder->builder;
    uint32_t first = builder->waits.count;
    for (uint32_t i = 0; i < adder->frames.count; i++)
        if (adder->notes[i][IS_UNAWAITED] == is_unawaited &&
            frame_ends_branch(builder->frames.items, adder->frames, adder->frames.first + i))
            add_branch(adder, i);
    return (struct ascope_span){first, builder->waits.count - first};
}

/// Returns whether any frame is not awaited.
static bool note_ancestors(const struct wait_adder *adder)
{
    bool has_unawaited = false;
    for (uint32_t i = 0; i < adder->frames.count; i++) {
        const struct ascope_frame *frame = &adder->builder->frames.items[adder->frames.first + i];
        uint32_t parent = frame->parent - adder->frames.first, *notes = adder->notes[i];
        bool starts_branch = !i || frame->marks & ASCOPE_MARK_NOT_AWAITED;
        notes[IS_UNAWAITED] = i && (starts_branch || adder->notes[parent][IS_UNAWAITED]);
        notes[WAITING_ABOVE] = starts_branch ? ASCOPE_NONE
                               : adder->notes[parent][WAIT_COUNT]
                                   ? parent
                                   : adder->notes[parent][WAITING_ABOVE];
        has_unawaited |= notes[IS_UNAWAITED];
    }
    return has_unawaited;
}

/// Whether each frame awaits the next.
static bool is_chain(const struct builder *builder, struct ascope_frame_tree tree)
{
    for (uint32_t i = tree.first + 1; i < tree.first + tree.count; i++)
        if (builder->frames.items[i].parent != i - 1 ||
            builder->frames.items[i].marks & ASCOPE_MARK_NOT_AWAITED)
            return false;
    return true;
}

void builder_add_branch_waits(struct builder *builder, const struct ascope_task *task,
                              struct ascope_task_details *details, struct ascope_span found,
                              void (*describe)(struct builder *builder, struct ascope_wait *wait,
                                               uint64_t value))
{
    if (!found.count)
        return;
    found_wait_list waits = {builder->walker->waits.items + found.first, found.count};
    struct wait_adder adder = {builder, task->frames, waits.items, .describe = describe};
    details->waits_for_all = true;
    VECTOR_EACH (wait, &waits) {
        wait->order = builder_frame_of(builder, &builder->walker->table.frames.items[wait->frame]) -
                      task->frames.first;
        if (wait->order >= task->frames.count)
            return;
        details->waits_for_all &= wait->needs_all;
    }
    // The commonest task by far needs no notes.
    if (waits.count == 1 && waits.items->kind && waits.items->order == task->frames.count - 1 &&
        task->state == ASCOPE_TASK_WAITING && is_chain(builder, task->frames)) {
        uint32_t first = builder->waits.count;
        add_found_wait(&adder, waits.items, waits.items->order);
        details->waits = (struct ascope_span){first, builder->waits.count - first};
        return;
    }
    size_t note_count = (size_t)task->frames.count * NOTES;
    if (!arena_check(builder->arena, vector_reserve(&builder->waiting_frames, note_count) &&
                                         vector_sort_by_key(&waits)))
        return;
    adder.notes = memset(builder->waiting_frames.items, 0, note_count * sizeof(uint32_t));
    for (uint32_t i = waits.count; i--;) {
        adder.notes[waits.items[i].order][FIRST_WAIT] = i;
        adder.notes[waits.items[i].order][WAIT_COUNT]++;
    }
    bool has_unawaited = note_ancestors(&adder);
    if (task->state == ASCOPE_TASK_WAITING)
        details->waits = add_branches(&adder, false);
    if (has_unawaited)
        details->unawaited_waits = add_branches(&adder, true);
}
