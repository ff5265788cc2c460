/// Which of the things that look like frames are alive. Freed frames keep their code pointers.
#include "runtimes/allocators/heap.h"
#include "snapshot/scanned/lost_children.h"
#include "snapshot/walker.h"

enum verdict { LIVE, DEAD, DOUBTFUL, UNVERIFIED };

enum {
    DEEPEST_ELISION = 16,
    MOST_GUESTS = 256,
};

/// Whether an address is in a thread's stack, in use or not, and whose.
static const struct native_stack *stack_around(const struct walker *walker, uint64_t address)
{
    const struct mapping *mapping = target_mapping_at(walker->target, address);
    VECTOR_EACH (stack, &walker->stacks)
        if (mapping && stack->frames.count &&
            range_contains(mapping->range, stack->frames.items[0].registers.values[RSP]) &&
            address < native_stack_range(stack, walker->target).end)
            return stack;
    return NULL;
}

static enum verdict judge_by_marks(const struct found_frame *frame)
{
    const struct frame_type *type = frame->state->type;
    // A finished frame is of interest only while it is known to be owned.
    if (frame->state->kind == ASCOPE_SITE_DONE)
        return type->marks_its_owner ? LIVE : DEAD;
    // Whatever has reused the memory may have spared the code pointers, and not the state.
    if (type->marks_its_end)
        return frame->state->is_past_last ? DEAD : LIVE;
    return frame->is_vouched && !frame->is_suspect ? LIVE : UNVERIFIED;
}

static enum verdict judge_outside_heap(const struct walker *walker, const struct found_frame *frame,
                                       bool heaps_are_all)
{
    const struct frame_type *type = frame->state->type;
    const struct native_stack *stack = stack_around(walker, frame->address);
    if (type->release != RELEASE_UNKNOWN)
        return stack || (heaps_are_all && frame->block == BLOCK_OUTSIDE) ? DEAD
                                                                         : judge_by_marks(frame);
    if (stack && frame->address + RED_ZONE < native_stack_range(stack, walker->target).start)
        return DEAD;
    return judge_by_marks(frame);
}

static enum verdict judge(const struct walker *walker, const struct found_frame *frame,
                          bool heaps_are_all)
{
    const struct frame_type *type = frame->state->type;
    bool is_finished = frame->state->kind == ASCOPE_SITE_DONE;
    if (frame->block == BLOCK_FREE)
        return DEAD;
    if (frame->is_elided)
        return is_finished ? DEAD : DOUBTFUL;
    if (frame->block == BLOCK_OUTSIDE || frame->block == BLOCK_UNKNOWN)
        return judge_outside_heap(walker, frame, heaps_are_all);
    if (type->release == RELEASE_UNKNOWN)
        return judge_by_marks(frame);
    if (frame->block == BLOCK_INSIDE)
        return DEAD;
    if (frame->is_suspect)
        return judge_by_marks(frame);
    return is_finished && !type->outlives_its_end ? DEAD : LIVE;
}

void walker_drop_freed(struct walker *walker)
{
    bool heaps_are_all = heap_classify_frames(&walker->table);
    VECTOR_EACH (frame, &walker->table.frames) {
        enum verdict verdict = judge(walker, frame, heaps_are_all);
        frame->is_gone |= verdict == DEAD;
        frame->is_doubtful = verdict == DOUBTFUL;
        frame->marks &= ~ASCOPE_MARK_UNVERIFIED;
        frame->marks |= verdict == UNVERIFIED ? ASCOPE_MARK_UNVERIFIED : 0;
    }
    // A sample is not read again, which is what tells a frame that moves from one that is stale.
    bool is_compacted = walker->table.milestones.count;
    if (walker->table.seeks_spare_storage && !is_compacted && !walker->options->is_sample)
        suspect_childless_frames(&walker->table);
}

static bool is_settled(const struct found_frame *frame)
{
    return frame && !frame->is_gone && !frame->is_doubtful;
}

/// Whether a frame in some state still has a use for one that lies at an offset inside it.
static bool code_keeps(struct walker *walker, const struct frame_state *host,
                       const struct frame_type *guest, uint64_t offset)
{
    enum { NO = 1, YES };
    uint64_t key = (uintptr_t)host * 31 + (uintptr_t)guest + (offset << 44);
    uint64_t answer = word_map_get(&walker->kept_guests, key);
    if (!answer) {
        const struct dialect *dialect = host->type->dialect;
        bool keeps = dialect->creates(host->type, guest) &&
                     dialect->will_use(host, (struct range){offset, offset + guest->extent});
        answer = keeps ? YES : NO;
        walker_check(walker, word_map_set(&walker->kept_guests, key, answer));
    }
    return answer == YES;
}

/// The frame around an elided one that still has a use for it, or NULL.
static const struct found_frame *find_keeper(struct walker *walker, const struct found_frame *frame)
{
    // Its host comes before it, with only other guests between the two.
    const struct found_frame *host = frame;
    for (int guests = 0;
         host > walker->table.frames.items && host->is_elided && guests < MOST_GUESTS; guests++) {
        const struct frame_state *state = (--host)->state;
        uint64_t offset = frame->address - host->address;
        if (offset >= state->type->extent || !is_settled(host) || !frame_is_active(host))
            continue;
        if (frame_points_at(host, SLOT_AWAITED | SLOT_HELD, frame) ||
            code_keeps(walker, state, frame->state->type, offset))
            return host;
    }
    return NULL;
}

static bool is_kept_on_stack(const struct walker *walker, const struct found_frame *frame)
{
    const struct native_stack *stack = stack_around(walker, frame->address);
    return stack && native_stack_keeps(stack, frame);
}

static void settle(struct found_frame *frame, const struct found_frame *witness)
{
    frame->is_doubtful = false;
    frame->marks |= witness ? witness->marks & ASCOPE_MARK_UNVERIFIED : 0;
}

/// Returns whether any was settled. `asks_hosts` allows the dearer tests.
static bool settle_elided(struct walker *walker, bool asks_hosts)
{
    bool has_settled = false;
    VECTOR_EACH (frame, &walker->table.frames) {
        struct found_frame *parent = walker_parent(walker, frame);
        const struct found_frame *keeper = NULL;
        if (is_settled(frame) && parent && parent->is_doubtful && frame->link >= LINK_SHARED)
            settle(parent, frame);
        else if (frame->is_doubtful && is_settled(parent) && frame->link >= LINK_COUNTED)
            settle(frame, parent);
        else if (frame->is_doubtful && asks_hosts && !frame->is_gone &&
                 ((keeper = find_keeper(walker, frame)) || is_kept_on_stack(walker, frame)))
            settle(frame, keeper);
        else
            continue;
        has_settled = true;
    }
    return has_settled;
}

/// The tag that the pool writes over a frame's first byte hides the frame from the scan, unless it
/// happens to equal that byte. The pool's cache then tells: it is on a thread's stack.
static void drop_if_pooled(struct walker *walker, uint64_t cached)
{
    struct found_frame *frame = frame_table_find(&walker->table, cached, NULL);
    const struct frame_type *type = frame ? frame->state->type : NULL;
    if (!frame || frame->address != cached || type->release != RELEASE_TO_TAGGED_POOL ||
        type->marks_its_end)
        return;
    uint8_t tag;
    uint64_t tag_address = frame->address + (type->size ? type->size : type->extent - 1);
    // Stacks have stale pointers too, but not a live parent or child to go with a cached frame.
    if (frame_is_active(frame) && !frame->has_child &&
        !(frame->link && frame_points_at(walker_parent(walker, frame), SLOT_AWAITED, frame)) &&
        target_read(walker->target, tag_address, &tag, sizeof tag))
        frame->is_gone = tag && tag == (uint8_t)type->resume.start;
}

/// Returns whether there is such a pool at all.
static bool drop_pooled(struct walker *walker)
{
    bool has_pool = false;
    VECTOR_EACH (type, &walker->catalog.types)
        has_pool |= (*type)->release == RELEASE_TO_TAGGED_POOL && !(*type)->marks_its_end;
    for (size_t i = 0; has_pool && i < walker->stacks.count; i++) {
        struct range range = native_stack_range(&walker->stacks.items[i], walker->target);
        uint64_t words[PAGE_BYTES / WORD_SIZE];
        for (uint64_t at = range.start & -(uint64_t)WORD_SIZE; at < range.end; at += sizeof words) {
            size_t size = MIN(sizeof words, range.end - at);
            for (size_t j = target_read(walker->target, at, words, size) ? size / WORD_SIZE : 0;
                 j--;)
                drop_if_pooled(walker, words[j]);
        }
    }
    return has_pool;
}

static void clear_suspect(struct found_frame *frame)
{
    if (frame->is_suspect && (frame->block == BLOCK_OWN || frame->is_vouched))
        frame->marks &= ~ASCOPE_MARK_UNVERIFIED;
}

/// What cast suspicion may itself be stale. That shows if the frame has been seen to move, or
/// awaits a child that is surely alive.
static void clear_suspects(struct walker *walker)
{
    for (size_t i = 0; walker->table.seeks_spare_storage && i < walker->table.frames.count; i++) {
        struct found_frame *frame = &walker->table.frames.items[i];
        if (frame->has_changed)
            clear_suspect(frame);
        if (frame->link == LINK_CERTAIN && is_settled(frame) &&
            !(frame->marks & ASCOPE_MARK_UNVERIFIED))
            clear_suspect(walker_parent(walker, frame));
    }
}

void walker_settle_doubts(struct walker *walker)
{
    bool has_pool = drop_pooled(walker);
    bool has_doubts = false;
    VECTOR_EACH (frame, &walker->table.frames)
        has_doubts |= frame->is_doubtful;
    clear_suspects(walker);
    if (!has_doubts && !has_pool)
        return;
    for (int round = 0; has_doubts && round < DEEPEST_ELISION; round++)
        has_doubts = settle_elided(walker, false) || settle_elided(walker, true);

    VECTOR_EACH (frame, &walker->table.frames)
        frame->is_gone |= frame->is_doubtful;
    VECTOR_EACH (frame, &walker->table.frames)
        if (frame->link && walker_parent(walker, frame)->is_gone)
            walker_set_parent(walker, frame, NULL, LINK_NONE);
}
