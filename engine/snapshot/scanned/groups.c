/// Children that reach their parent through another object: the counter of a when_all, a future's
/// shared state, or an awaiter in the parent's frame. The object holds the parent's handle, and
/// the parent's await uses the object. A scheduler or a lock can look the same, so each rule here
/// is one way to tell them apart.
#include "snapshot/walker.h"
#include "target/gather.h"

enum {
    OBJECT_BYTES = 96, // searched for the parent's handle, where the object's type is not known
    LARGEST_OBJECT = 512,
    NODE_BYTES = 48, // searched at the least: a list's pointers are to the base of a node
    NEARBY = 64,     // an awaiter can start this far before a counter that is its member
    COUNT_DISTANCE = 32,
};

struct meeting_point {
    uint64_t address;
    uint32_t visitors; ///< frames with no parent that point here
    uint32_t parent;
    uint32_t size;
    bool is_typed;
    uint32_t owner; ///< the first frame whose promise points here, or ASCOPE_NONE
    uint32_t parents_root;
    bool is_in_parent;
    bool is_awaited; ///< the parent's code was seen to use it
    bool counts_visitors;
    bool has_neighbours; ///< it points into other frames, as a node of a wait list does
};

struct grouping {
    struct walker *walker;
    struct frame_subset subset;
    VECTOR(struct meeting_point) points;
    struct word_map point_at;   ///< from an address to an index, plus one
    struct word_map used_areas; ///< where frames with no child wait, in units of NEARBY
    bool has_listed_areas;
};

static bool is_waiting_alone(const struct found_frame *frame)
{
    return frame && frame_is_active(frame) && !frame->has_child &&
           frame->state->kind != ASCOPE_SITE_START;
}

static bool may_join(const struct found_frame *frame)
{
    return !frame->link && frame_is_active(frame) && !frame->state->type->has_named_parent;
}

static bool is_inside(const struct found_frame *frame, uint64_t address)
{
    return frame && address - frame->address < frame->state->type->extent;
}

static bool is_in_some_frame(const struct walker *walker, uint64_t address,
                             const struct found_frame *near)
{
    // The frames that come just before may be guests of the one that has it.
    enum { GUESTS = 4 };
    const struct found_frame *frame = frame_table_floor(&walker->table, address, near);
    for (int i = 0;
         frame && i < GUESTS && frame > walker->table.frames.items && !is_inside(frame, address);
         i++)
        frame--;
    return is_inside(frame, address);
}

static void list_used_areas(struct grouping *grouping)
{
    grouping->has_listed_areas = true;
    for (size_t i = 0; i < grouping->subset.count; i++) {
        const struct found_frame *frame = subset_frame(grouping->walker, grouping->subset, i);
        for (uint32_t j = 0; is_waiting_alone(frame) && j < frame->state->slot_count; j++) {
            uint64_t area = (frame->words[j] + frame->state->slots[j].addend) / NEARBY;
            if (frame->state->slots[j].roles & SLOT_AWAITED &&
                !word_map_get(&grouping->used_areas, area))
                walker_check(grouping->walker, word_map_set(&grouping->used_areas, area, true));
        }
    }
}

/// Most parameters point at things that nothing waits on, and those need not be read.
static bool may_be_awaited(struct grouping *grouping, const struct found_frame *visitor,
                           uint64_t address)
{
    if (is_in_some_frame(grouping->walker, address, visitor))
        return true;
    if (!grouping->has_listed_areas)
        list_used_areas(grouping);
    for (uint64_t area = address / NEARBY - 1; area <= (address + OBJECT_BYTES) / NEARBY; area++)
        if (word_map_get(&grouping->used_areas, area))
            return true;
    return false;
}

/// Whether a slot may lead to such an object, and is the frame's first to lead there.
static bool is_visit(const struct walker *walker, const struct found_frame *frame, uint32_t slot)
{
    uint64_t address = frame->words[slot];
    if (!(frame->state->slots[slot].roles & (SLOT_UPWARD | SLOT_HELD)) || address < PAGE_BYTES ||
        address % WORD_SIZE || is_inside(frame, address))
        return false;
    for (uint32_t i = 0; i < frame->state->slot_count; i++) {
        // A frame that waits on the object itself is a fellow waiter, not a child.
        bool is_awaited = frame->state->slots[i].roles & SLOT_AWAITED;
        if (frame->words[i] == address && (is_awaited ? !frame->has_child : i < slot))
            return false;
    }
    const struct extent *extent = target_extent_at(walker->target, address);
    return extent && extent->writable && !frame_table_find(&walker->table, address, frame);
}

static void count_visits(struct grouping *grouping, const struct found_frame *frame)
{
    for (uint32_t slot = 0; slot < frame->state->slot_count; slot++) {
        if (!is_visit(grouping->walker, frame, slot))
            continue;
        uint64_t address = frame->words[slot];
        uint16_t reach = frame->state->slots[slot].reach;
        bool is_upward = frame->state->slots[slot].roles & SLOT_UPWARD;
        uint64_t known = word_map_get(&grouping->point_at, address);
        if (known)
            grouping->points.items[known - 1].visitors++;
        else if (is_upward || may_be_awaited(grouping, frame, address))
            walker_check(
                grouping->walker,
                vector_push(&grouping->points,
                            {address, 1, ASCOPE_NONE,
                             reach ? MIN(reach, LARGEST_OBJECT) : OBJECT_BYTES, reach,
                             is_upward ? walker_index(grouping->walker, frame) : ASCOPE_NONE}) &&
                    word_map_set(&grouping->point_at, address, grouping->points.count));
    }
}

/// Whether the await at which a frame stands uses the object in which its handle was found.
static bool awaits_object(const struct found_frame *parent, uint64_t object, uint64_t handle)
{
    const struct frame_state *state = parent->state;
    struct range near = {object - NEARBY, handle + WORD_SIZE};
    for (uint32_t i = 0; i < state->slot_count; i++)
        if (state->slots[i].roles & SLOT_AWAITED &&
            range_contains(near, parent->words[i] + state->slots[i].addend))
            return true;
    for (uint32_t i = 0; i < state->awaiter_part_count; i++) {
        struct range part = {parent->address + state->awaiter_parts[i].start,
                             parent->address + state->awaiter_parts[i].end};
        if (range_overlaps(part, (struct range){object, near.end}))
            return true;
    }
    return state->handed_over_at == (int64_t)(handle - object) ||
           (!state->knows_awaited && is_inside(parent, object));
}

static bool has_slot(const struct found_frame *frame, uint8_t roles, uint64_t value)
{
    for (uint32_t i = 0; i < frame->state->slot_count; i++)
        if (frame->state->slots[i].roles & roles && frame->words[i] == value)
            return true;
    return false;
}

/// A counter may hold one more, for the parent itself. The parent's state is no counter.
static bool has_count(const uint8_t *bytes, size_t size, size_t handle_at, uint64_t state_at,
                      uint32_t children)
{
    size_t end = MIN(size, handle_at + WORD_SIZE + COUNT_DISTANCE);
    for (size_t at = handle_at - MIN(handle_at, COUNT_DISTANCE); at + sizeof(uint32_t) <= end;
         at += sizeof(uint32_t))
        if (children && at != state_at &&
            load_unsigned(bytes + at, sizeof(uint32_t)) - children <= 1)
            return true;
    return false;
}

static bool has_neighbours(const struct walker *walker, const struct found_frame *parent,
                           const uint8_t *bytes, size_t size, size_t handle_at)
{
    size_t end = MIN(size, handle_at + WORD_SIZE + COUNT_DISTANCE);
    for (size_t at = 0; at + WORD_SIZE <= end; at += WORD_SIZE) {
        uint64_t pointer = load_word(bytes + at);
        if (!is_inside(parent, pointer) && is_in_some_frame(walker, pointer, parent) &&
            !frame_table_find(&walker->table, pointer, parent))
            return true;
    }
    return false;
}

static struct range locate_point(void *context, size_t index)
{
    const struct grouping *grouping = context;
    return target_readable(grouping->walker->target, grouping->points.items[index].address,
                           MAX(grouping->points.items[index].size, NODE_BYTES));
}

/// Whether a frame whose handle is at an offset in an object of a child's awaits that child.
static bool awaits_owner(const struct found_frame *parent, const struct found_frame *child,
                         size_t offset)
{
    bool left_it_there = offset && parent->state->handed_over_at == (int64_t)offset;
    return frame_points_at(parent, SLOT_AWAITED, child) ||
           (!may_be_between_pulls(child->state) &&
            (is_inside(parent, child->address) ||
             (left_it_there && frame_points_at(parent, SLOT_HELD, child))));
}

/// A promise may keep its awaiter's handle in a container or a closure.
static void link_owner(struct walker *walker, const struct meeting_point *point,
                       const uint8_t *bytes, size_t size)
{
    if (point->owner == ASCOPE_NONE || point->visitors > 1)
        return;
    struct found_frame *child = &walker->table.frames.items[point->owner];
    for (size_t at = 0; !child->link && at + WORD_SIZE <= size; at += WORD_SIZE) {
        struct found_frame *parent = frame_table_find(&walker->table, load_word(bytes + at), child);
        if (parent != child && is_waiting_alone(parent) &&
            !has_slot(parent, SLOT_UPWARD, point->address) && awaits_owner(parent, child, at))
            walker_set_parent(walker, child, parent, LINK_SHARED);
    }
}

static void examine_point(void *context, size_t index, const uint8_t *bytes)
{
    struct grouping *grouping = context;
    struct walker *walker = grouping->walker;
    struct meeting_point *point = &grouping->points.items[index];
    size_t size = locate_point(context, index).end - point->address;
    // A stale pointer to a frame that is not listed leads to that frame's own parent.
    if (bytes && size >= 2UL * WORD_SIZE &&
        catalog_match(&walker->catalog, 0, load_word(bytes + WORD_SIZE)))
        return;
    size_t whole = bytes ? size : 0;
    size = MIN(size, point->size);
    for (size_t at = 0; bytes && at + WORD_SIZE <= size; at += WORD_SIZE) {
        const struct found_frame *parent =
            frame_table_find(&walker->table, load_word(bytes + at), NULL);
        // What the parent's own promise points at is common to all tasks: a scheduler, say.
        if (!is_waiting_alone(parent) || has_slot(parent, SLOT_UPWARD, point->address))
            continue;
        // A task object in some frame, which its promise points at, keeps only its awaiter's
        // handle.
        point->is_awaited = awaits_object(parent, point->address, point->address + at);
        bool is_task_object = point->is_typed && point->visitors == 1 &&
                              is_in_some_frame(walker, point->address, parent);
        if (!point->is_awaited && !is_task_object)
            continue;
        const struct found_frame *root = parent;
        for (size_t depth = 0; root->link && depth < walker->table.frames.count; depth++)
            root = walker_parent(walker, root);
        for (uint32_t slot = 0; slot < root->state->slot_count; slot++)
            point->visitors -= root->words[slot] == point->address && may_join(root) &&
                               is_visit(walker, root, slot);
        point->parent = walker_index(walker, parent);
        point->parents_root = walker_index(walker, root);
        point->is_in_parent = is_inside(parent, point->address);
        uint64_t state_at = parent->address + parent->state->type->state_offset - point->address;
        point->counts_visitors = has_count(bytes, size, at, state_at, point->visitors);
        point->has_neighbours =
            point->counts_visitors && has_neighbours(walker, parent, bytes, size, at);
        return;
    }
    link_owner(walker, point, bytes, whole);
}

static enum link_kind judge_visit(const struct walker *walker, const struct meeting_point *point,
                                  const struct frame_state *state, const struct frame_slot *slot)
{
    if (!point->is_awaited)
        return may_be_between_pulls(state) ? LINK_NONE : LINK_SHARED;
    // Without DWARF, what passes for the promise may be parameters, or a node of a wait list.
    if (!state->type->has_debug_info)
        return point->counts_visitors && point->visitors > 1 && !point->has_neighbours
                   ? LINK_COUNTED
                   : LINK_NONE;
    if (slot->roles & SLOT_UPWARD) {
        bool is_global = program_module_at(&walker->program, point->address);
        if (point->is_in_parent || (point->visitors == 1 && !is_global))
            return LINK_SHARED;
        return point->counts_visitors ? LINK_COUNTED : LINK_NONE;
    }
    // A lock with one holder has a 1 in it too.
    return point->counts_visitors && (point->is_in_parent || point->visitors > 1) ? LINK_COUNTED
                                                                                  : LINK_NONE;
}

static void join(struct grouping *grouping, struct found_frame *frame)
{
    struct walker *walker = grouping->walker;
    for (uint32_t slot = 0; slot < frame->state->slot_count && !frame->link; slot++) {
        uint64_t known = word_map_get(&grouping->point_at, frame->words[slot]);
        const struct meeting_point *point = known ? &grouping->points.items[known - 1] : NULL;
        if (!point || point->parents_root == walker_index(walker, frame) ||
            !is_visit(walker, frame, slot))
            continue;
        enum link_kind kind = judge_visit(walker, point, frame->state, &frame->state->slots[slot]);
        if (kind)
            walker_set_parent(walker, frame, &walker->table.frames.items[point->parent], kind);
    }
}

void walker_link_groups(struct walker *walker, struct frame_subset subset,
                        struct frame_subset orphans)
{
    struct grouping grouping = {walker, subset};
    for (size_t i = 0; i < orphans.count; i++)
        if (may_join(subset_frame(walker, orphans, i)))
            count_visits(&grouping, subset_frame(walker, orphans, i));
    word_map_deinit(&grouping.used_areas);
    word_map_deinit(&grouping.point_at);

    vector_sort(&grouping.points, keyed_compare);
    struct gather gather = {grouping.points.count, locate_point, examine_point, &grouping};
    walker_check(walker, !target_gather(walker->target, &gather));
    VECTOR_EACH (point, &grouping.points)
        if (point->parent != ASCOPE_NONE)
            walker_check(walker, word_map_set(&grouping.point_at, point->address,
                                              point - grouping.points.items + 1));

    for (size_t i = 0; grouping.point_at.count && i < orphans.count; i++)
        if (may_join(subset_frame(walker, orphans, i)))
            join(&grouping, subset_frame(walker, orphans, i));
    word_map_deinit(&grouping.point_at);
    free(grouping.points.items);
}
