/// Consistency without a stop. All frames are read a second time. Those that changed, and those
/// whose place in a stack is rare enough to be a passing state, are read many times more while the
/// target's threads move on. A frame that was ever missing is dropped, and so is one whose link
/// to its parent did not hold throughout.
#include "base/clock.h"
#include "snapshot/walker.h"
#include "target/gather.h"

enum {
    ROUNDS = 12,
    RARE = 64, // frames; a thread can be halfway through updating only a few
};

#define ROUND_INTERVAL (100 * MICROSECOND)
#define LONGEST_WATCH (250 * MILLISECOND)

struct rereading {
    struct walker *walker;
    struct frame_decoder *decoder;
    struct frame_subset subset;
    bool saw_change;
};

static struct found_frame *frame_at(const struct rereading *job, size_t index)
{
    return subset_frame(job->walker, job->subset, index);
}

static struct range locate_frame(void *context, size_t index)
{
    const struct found_frame *frame = frame_at(context, index);
    return (struct range){frame->address, frame->address + frame->state->span};
}

static void compare_frame(void *context, size_t index, const uint8_t *bytes)
{
    struct rereading *job = context;
    struct found_frame *frame = frame_at(job, index);
    const struct signature *signature =
        bytes ? catalog_match(&job->walker->catalog, load_word(bytes), load_word(bytes + WORD_SIZE))
              : NULL;
    uint64_t words[MAX_SLOTS];
    struct frame_state *state = signature && signature->type == frame->state->type
                                    ? frame_decode(job->decoder, signature, frame->address, bytes,
                                                   frame->state->span, words)
                                    : NULL;
    // A finished frame that comes back to life is another one at the same address.
    frame->is_gone |= !state || (frame->state->kind == ASCOPE_SITE_DONE && state != frame->state);
    if (frame->is_gone)
        return;

    size_t size = state->slot_count * sizeof *words;
    if (state == frame->state && !memcmp(words, frame->words, size))
        return;
    frame->has_changed = job->saw_change = true;
    frame->has_moved |= state != frame->state;
    uint64_t *room = state->slot_count > frame->state->slot_count
                         ? arena_allocate(&job->decoder->words, size)
                         : frame->words;
    if (room) {
        frame->words = memcpy(room, words, size);
        frame->state = state;
    }
}

static void *run_job(void *argument)
{
    struct rereading *job = argument;
    struct gather gather = {job->subset.count, locate_frame, compare_frame, job};
    arena_check(&job->decoder->words, !target_gather(job->walker->target, &gather));
    return NULL;
}

/// Returns whether any frame has changed.
static bool reread(struct walker *walker, struct frame_subset subset)
{
    size_t count = subset_job_count(subset);
    struct rereading jobs[MAX_JOBS];
    for (size_t i = 0; i < count; i++)
        jobs[i] = (struct rereading){walker, &walker->table.decoders[i],
                                     subset_share(subset, i, count), false};
    parallel_run(run_job, jobs, sizeof *jobs, count);
    bool saw_change = false;
    for (size_t i = 0; i < count; i++)
        saw_change |= jobs[i].saw_change;
    return saw_change;
}

static uint64_t edge_key(const struct walker *walker, const struct found_frame *frame)
{
    const struct found_frame *parent = walker_parent(walker, frame);
    return (uintptr_t)frame->state ^ (parent ? (uintptr_t)parent->state << 20 : 0) ^
           frame->has_child;
}

/// A watched frame's link can only be checked against a parent that is as fresh.
static void watch_with_ancestors(const struct walker *walker, struct found_frame *frame)
{
    for (; frame && !frame->is_watched; frame = walker_parent(walker, frame))
        frame->is_watched = true;
}

static void choose_watched(struct walker *walker, index_vector *watched)
{
    CLEANUP(word_map_deinit) struct word_map edges = {0};
    VECTOR_EACH (frame, &walker->table.frames) {
        uint64_t key = edge_key(walker, frame);
        uint64_t count = word_map_get(&edges, key);
        if (count <= RARE && !frame->has_changed && !frame->is_gone)
            walker_check(walker, word_map_set(&edges, key, count + 1));
    }
    VECTOR_EACH (frame, &walker->table.frames) {
        const struct found_frame *parent = walker_parent(walker, frame);
        if (frame->is_gone || frame->has_changed || (parent && parent->has_changed) ||
            word_map_get(&edges, edge_key(walker, frame)) <= RARE)
            watch_with_ancestors(walker, frame);
    }
    VECTOR_EACH (frame, &walker->table.frames)
        if (frame->is_watched)
            walker_check(walker, vector_push(watched, walker_index(walker, frame)));
}

/// What a watched frame's link was at first, and whether it has held.
struct history {
    uint32_t parent;
    uint8_t link;
    bool has_child;
    bool has_broken;
    bool was_linked_again;
};

static void watch_round(struct walker *walker, struct frame_subset watched,
                        struct history *histories)
{
    walker_link(walker, watched);
    for (size_t i = 0; i < watched.count; i++) {
        const struct found_frame *frame = subset_frame(walker, watched, i);
        histories[i].was_linked_again |= frame->link;
        // Links through an object depend on how many point at it, and not all of those are watched.
        bool is_indirect = frame->link == LINK_COUNTED || frame->link == LINK_SHARED;
        if (frame->parent == histories[i].parent ||
            (histories[i].link == LINK_COUNTED && !frame->link) ||
            (is_indirect && !histories[i].link && !frame->has_changed))
            continue;
        histories[i].has_broken = true;
        if (frame->link)
            walker_parent(walker, frame)->marks |= ASCOPE_MARK_INCOMPLETE;
    }
}

/// Returns whether every busy thread was seen to advance.
static bool watch(struct walker *walker, struct frame_subset watched, struct history *histories)
{
    const struct motion_operations *motion = walker->target->motion;
    motion->watch_threads(walker->target);
    uint64_t deadline = clock_now() + LONGEST_WATCH;
    watch_round(walker, watched, histories);
    int changes = 0;
    for (int round = 1; !frame_table_has_failed(&walker->table); round++) {
        // A thread that waits for a processor shows the same moment to many rounds.
        bool needs_moments = changes && changes < ROUNDS;
        bool have_advanced =
            motion->have_threads_advanced(walker->target, needs_moments ? ROUNDS : 1);
        clock_sleep(ROUND_INTERVAL);
        bool has_changed = reread(walker, watched);
        bool is_first_change = has_changed && !changes;
        changes += has_changed;
        watch_round(walker, watched, histories);
        if ((have_advanced && round >= ROUNDS && !is_first_change) ||
            (round >= 2 && clock_now() > deadline))
            return have_advanced;
    }
    return false;
}

/// The scan may have caught a thread between the end of a child and the parent's next step, or
/// between an await and its child's start. Such a parent lacks a child that others at its await
/// have. It is believed only if it held still while every busy thread got a processor.
static void doubt_childless_awaits(struct walker *walker, struct frame_subset watched,
                                   bool have_advanced)
{
    CLEANUP(word_map_deinit) struct word_map parent_states = {0};
    VECTOR_EACH (frame, &walker->table.frames)
        if (frame->has_child)
            walker_check(walker, word_map_set(&parent_states, (uintptr_t)frame->state, true));
    for (size_t i = 0; i < watched.count; i++) {
        struct found_frame *frame = subset_frame(walker, watched, i);
        if (!frame->has_child && (frame->has_changed || !have_advanced) &&
            word_map_get(&parent_states, (uintptr_t)frame->state))
            frame->marks |= ASCOPE_MARK_INCOMPLETE;
    }
}

/// Whether a frame's first link came of a torn read: it was an inferred one, things moved, and the
/// frame has outlasted it without ever being linked again.
static bool was_misled(const struct walker *walker, const struct found_frame *frame,
                       const struct history *history)
{
    if (!history->link || history->link == LINK_CERTAIN || history->was_linked_again)
        return false;
    const struct found_frame *parent = &walker->table.frames.items[history->parent];
    return frame->has_moved || parent->has_moved || parent->is_gone;
}

/// Whether a frame is awaited by one at this address that came to be after the scan had passed.
static bool is_awaited_by_newcomer(struct walker *walker, const struct found_frame *frame,
                                   uint64_t address)
{
    uint64_t words[MAX_SLOTS];
    struct found_frame newcomer = {.address = address, .words = words};
    if (!frame_read_anew(&walker->table, &newcomer))
        return false;
    // A frame that was found freed can look alive for ever, unless its code marks its end.
    const struct frame_type *type = newcomer.state->type;
    const struct found_frame *known = frame_table_floor(&walker->table, address, NULL);
    if (known && known->address == address && known->state->type == type &&
        !(known->is_gone && type->marks_its_end))
        return false;
    return frame_points_at(&newcomer, SLOT_AWAITED | SLOT_HELD, frame);
}

/// Such a frame looks like a root, but is the end of a stack whose outer part was not read.
static bool has_missed_parent(struct walker *walker, const struct found_frame *frame)
{
    for (uint32_t i = 0; !frame->link && i < frame->state->slot_count; i++)
        if (frame->state->slots[i].roles & SLOT_UPWARD && frame->words[i] &&
            is_awaited_by_newcomer(walker, frame, frame->words[i]))
            return true;
    return false;
}

/// Drops what hangs from a frame that is gone, and marks the frames that have lost children.
static void prune(struct walker *walker)
{
    for (bool has_dropped = true; has_dropped;) {
        has_dropped = false;
        VECTOR_EACH (frame, &walker->table.frames) {
            struct found_frame *parent = walker_parent(walker, frame);
            if (!parent || (!frame->is_gone && !parent->is_gone))
                continue;
            parent->marks |= ASCOPE_MARK_INCOMPLETE;
            has_dropped |= !frame->is_gone;
            frame->is_gone = true;
        }
    }
}

void walker_keep_steady(struct walker *walker)
{
    reread(walker, (struct frame_subset){.count = walker->table.frames.count});
    AUTO_VECTOR index_vector indices = {0};
    choose_watched(walker, &indices);
    struct frame_subset watched = {indices.items, 0, indices.count};
    AUTO_FREE struct history *histories = calloc(watched.count + 1, sizeof *histories);
    if (!walker_check(walker, histories) || !watched.count)
        return;
    for (size_t i = 0; i < watched.count; i++) {
        const struct found_frame *frame = subset_frame(walker, watched, i);
        histories[i] = (struct history){frame->parent, frame->link, frame->has_child};
    }

    bool have_advanced = watch(walker, watched, histories);
    // A block can be freed with no change to the frame in it.
    walker_drop_freed(walker);

    for (size_t i = 0; i < watched.count; i++) {
        struct found_frame *frame = subset_frame(walker, watched, i);
        if (was_misled(walker, frame, &histories[i]))
            histories[i] = (struct history){ASCOPE_NONE, LINK_NONE, histories[i].has_child};
        frame->parent = histories[i].parent;
        frame->link = histories[i].link;
        frame->has_child = histories[i].has_child;
        frame->is_gone =
            frame->is_gone || histories[i].has_broken || has_missed_parent(walker, frame);
        frame->marks |= frame->has_moved ? ASCOPE_MARK_INCOMPLETE : 0;
    }
    doubt_childless_awaits(walker, watched, have_advanced);
    VECTOR_EACH (frame, &walker->table.frames)
        frame->is_gone |= frame->link && walker_parent(walker, frame)->has_moved;
    prune(walker);
}
