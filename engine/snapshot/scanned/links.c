/// Who awaits whom, by shape and not by name. A frame's promise points at its parent, and the
/// await at which that parent stands points back. One direction alone proves nothing: promises
/// also point at siblings and former consumers, and frames keep the awaiters of earlier awaits.
#include "base/pages.h"
#include "snapshot/walker.h"
#include "target/gather.h"

/// How much of an awaiter that lies outside its frame is searched for the child.
enum { AWAITER_WORDS = 4 };

static uint64_t link_member_key(const struct frame_type *type, const struct frame_slot *slot)
{
    return type->promise_kind << 16 ^ (slot->offset - type->promise.start);
}

static bool is_link_member(const struct walker *walker, const struct frame_type *type,
                           const struct frame_slot *slot)
{
    return slot->roles & SLOT_PARENT ||
           word_map_get(&walker->link_members, link_member_key(type, slot));
}

void walker_set_parent(struct walker *walker, struct found_frame *frame, struct found_frame *parent,
                       enum link_kind kind)
{
    frame->parent = parent ? walker_index(walker, parent) : ASCOPE_NONE;
    frame->link = kind;
    if (kind == LINK_COUNTED || kind == LINK_SHARED)
        walker->has_indirect_links = true;
    if (parent)
        parent->has_child = true;
}

/// The frame that one of a frame's slots leads up to, if it can be awaiting anything.
static struct found_frame *candidate(const struct walker *walker, const struct found_frame *child,
                                     uint32_t slot)
{
    struct found_frame *parent = child->state->slots[slot].roles & SLOT_UPWARD
                                     ? frame_table_find(&walker->table, child->words[slot], child)
                                     : NULL;
    return parent && parent != child && frame_is_active(parent) &&
                   parent->state->kind != ASCOPE_SITE_START
               ? parent
               : NULL;
}

static bool awaits_in_place(const struct found_frame *parent, const struct found_frame *child,
                            uint32_t slot)
{
    // Without DWARF, the promise may be longer than it is known to be.
    uint64_t end =
        MAX(child->state->type->promise.end, child->state->slots[slot].offset + WORD_SIZE);
    uint64_t offset = child->address - parent->address;
    for (uint32_t i = 0;
         i < parent->state->awaiter_part_count && offset < parent->state->type->extent; i++)
        if (range_overlaps(parent->state->awaiter_parts[i], (struct range){offset, offset + end}))
            return true;
    return false;
}

/// An optimized parent may keep no pointer to a child that it will not look at again. Its code
/// still shows at what offset it left its handle.
static bool handed_itself_to(const struct found_frame *parent, const struct found_frame *child,
                             uint32_t slot)
{
    const struct frame_slot *member = &child->state->slots[slot];
    int64_t offset = parent->state->handed_over_at;
    int64_t in_promise = (int64_t)(member->offset - child->state->type->promise.start);
    // Offset 0 is also where any queue puts a handle.
    return offset > 0 && member->roles & SLOT_HANDLE && child->words[slot] == parent->address &&
           !(member->roles & SLOT_SELF_SET) && !may_be_between_pulls(child->state) &&
           (offset == member->offset || offset == in_promise);
}

/// An awaiter that is somewhere else than in the parent's frame, as when a task in a vector is
/// awaited, has to be read before it shows whether it holds the child.
struct awaiter_query {
    uint64_t address;
    uint32_t child;
    uint32_t slot;
};

/// Several of these run at once, each on frames of its own, so none writes to a parent.
struct PER_JOB linking {
    struct walker *walker;
    struct frame_subset share;
    VECTOR(struct awaiter_query) queries;
    struct word_map link_members;
    bool failed;
};

static void confirm(struct linking *linking, struct found_frame *child,
                    const struct frame_slot *slot, const struct found_frame *parent)
{
    child->parent = walker_index(linking->walker, parent);
    child->link = LINK_CERTAIN;
    uint64_t key = link_member_key(child->state->type, slot);
    if (!word_map_get(&linking->link_members, key))
        linking->failed |= !word_map_set(&linking->link_members, key, true);
}

static void finish_linking(struct linking *linking)
{
    struct walker *walker = linking->walker;
    for (size_t i = 0; i < linking->link_members.capacity; i++)
        if (linking->link_members.entries[i].value)
            linking->failed |=
                !word_map_set(&walker->link_members, linking->link_members.entries[i].key, true);
    walker_check(walker, !linking->failed);
    word_map_deinit(&linking->link_members);
    free(linking->queries.items);
}

static void link_directly(struct linking *linking, struct found_frame *child)
{
    const struct walker *walker = linking->walker;
    size_t earlier_queries = linking->queries.count;
    for (uint32_t slot = 0; slot < child->state->slot_count; slot++) {
        struct found_frame *parent = candidate(walker, child, slot);
        if (!parent)
            continue;
        if (child->state->slots[slot].roles & SLOT_PARENT ||
            frame_points_at(parent, SLOT_AWAITED, child) || awaits_in_place(parent, child, slot) ||
            handed_itself_to(parent, child, slot)) {
            confirm(linking, child, &child->state->slots[slot], parent);
            linking->queries.count = earlier_queries;
            return;
        }
        for (uint32_t i = 0; i < parent->state->slot_count; i++) {
            uint64_t address = parent->words[i] + parent->state->slots[i].addend;
            if (parent->state->slots[i].roles & SLOT_AWAITED &&
                target_extent_at(walker->target, address) &&
                !frame_table_find(&walker->table, address, parent))
                linking->failed |=
                    !vector_push(&linking->queries, {address, walker_index(walker, child), slot});
        }
    }
}

void walker_link_finishing(struct walker *walker, struct found_frame *frame)
{
    struct linking linking = {walker};
    link_directly(&linking, frame);
    finish_linking(&linking);
}

void walker_link_starting(struct walker *walker, struct found_frame *root,
                          struct found_frame *starter)
{
    bool is_related = frame_points_at(starter, SLOT_AWAITED, root);
    for (uint32_t i = 0; i < root->state->slot_count; i++)
        is_related |= root->state->slots[i].roles & SLOT_UPWARD &&
                      root->words[i] != starter->address &&
                      root->words[i] - starter->address < starter->state->type->extent;
    if (is_related && !root->link && !walker_descends_from(walker, starter, root))
        walker_set_parent(walker, root, starter, LINK_CERTAIN);
}

static struct range locate_awaiter(void *context, size_t index)
{
    const struct linking *linking = context;
    return target_readable(linking->walker->target, linking->queries.items[index].address,
                           (uint64_t)AWAITER_WORDS * WORD_SIZE);
}

static void search_awaiter(void *context, size_t index, const uint8_t *bytes)
{
    struct linking *linking = context;
    struct walker *walker = linking->walker;
    const struct awaiter_query *query = &linking->queries.items[index];
    struct found_frame *child = &walker->table.frames.items[query->child];
    struct found_frame *parent = candidate(walker, child, query->slot);
    struct range range = locate_awaiter(context, index);
    for (size_t at = 0; bytes && at + WORD_SIZE <= range.end - range.start; at += WORD_SIZE) {
        // A list of waiters names the parent too, where an awaiter names only the child.
        if (frame_is_named_by(parent, load_word(bytes + at)) &&
            !(child->state->slots[query->slot].roles & SLOT_HANDLE))
            return;
    }
    for (size_t at = 0; bytes && at + WORD_SIZE <= range.end - range.start; at += WORD_SIZE) {
        if (frame_is_named_by(child, load_word(bytes + at)) && !child->link && !parent->has_child) {
            confirm(linking, child, &child->state->slots[query->slot], parent);
            parent->has_child = true;
        }
    }
}

/// Where a parent's await could not be made out, less has to do.
static void link_by_likelihood(struct walker *walker, struct found_frame *child)
{
    const struct frame_state *state = child->state;
    // A yield that left no trace in the code has no known awaiter either, and without DWARF any
    // coroutine may be a generator.
    if (!state->type->has_debug_info || may_be_between_pulls(state) ||
        (state->type->can_yield && !state->awaiter))
        return;
    for (uint32_t slot = 0; slot < state->slot_count && !child->link; slot++) {
        struct found_frame *parent = candidate(walker, child, slot);
        if (parent && !parent->has_child && !parent->state->knows_awaited &&
            (frame_points_at(parent, SLOT_HELD, child) ||
             (parent->state->handed_over_at < 0 &&
              is_link_member(walker, state->type, &state->slots[slot]))))
            walker_set_parent(walker, child, parent, LINK_LIKELY);
    }
}

static void break_cycles(struct walker *walker, struct frame_subset subset)
{
    // Each climb leaves its number, and ends at a frame that an earlier one has seen.
    AUTO_FREE uint32_t *climbs = allocate_array(walker->table.frames.count, sizeof *climbs);
    if (!walker_check(walker, climbs))
        return;
    for (size_t i = 0; i < subset.count; i++) {
        struct found_frame *frame = subset_frame(walker, subset, i);
        for (; frame && !climbs[walker_index(walker, frame)]; frame = walker_parent(walker, frame))
            climbs[walker_index(walker, frame)] = i + 1;
        if (!frame || climbs[walker_index(walker, frame)] != i + 1)
            continue;
        struct found_frame *weakest = frame;
        for (struct found_frame *next = walker_parent(walker, frame); next != frame;
             next = walker_parent(walker, next))
            weakest = next->link < weakest->link ? next : weakest;
        walker_set_parent(walker, weakest, NULL, LINK_NONE);
        weakest->marks |= ASCOPE_MARK_CYCLE;
    }
}

static void *link_share(void *argument)
{
    struct linking *linking = argument;
    for (size_t i = 0; i < linking->share.count; i++) {
        struct found_frame *frame = subset_frame(linking->walker, linking->share, i);
        frame->parent = ASCOPE_NONE;
        frame->link = LINK_NONE;
        frame->has_child = false;
        frame->marks &= ~ASCOPE_MARK_CYCLE;
        if (frame_is_active(frame))
            link_directly(linking, frame);
    }
    return NULL;
}

void walker_link(struct walker *walker, struct frame_subset subset)
{
    struct linking jobs[MAX_JOBS];
    size_t job_count = subset_job_count(subset);
    for (size_t i = 0; i < job_count; i++)
        jobs[i] = (struct linking){walker, subset_share(subset, i, job_count)};
    parallel_run(link_share, jobs, sizeof *jobs, job_count);

    // The frames that may still find a parent, and those that may be in a cycle: each cycle has a
    // link that leads to a later frame.
    AUTO_VECTOR index_vector orphans = {0}, climbers = {0};
    bool fits = vector_reserve(&orphans, subset.count) && vector_reserve(&climbers, subset.count);
    for (size_t i = 0; fits && i < subset.count; i++) {
        struct found_frame *frame = subset_frame(walker, subset, i);
        uint32_t index = walker_index(walker, frame);
        if (frame->link)
            walker->table.frames.items[frame->parent].has_child = true;
        else if (frame_is_active(frame) && !frame->state->type->has_named_parent)
            orphans.items[orphans.count++] = index;
        if (frame->link && frame->parent > index)
            climbers.items[climbers.count++] = index;
    }
    walker_check(walker, fits);
    for (struct linking *job = jobs; job < jobs + job_count; job++) {
        vector_sort(&job->queries, keyed_compare);
        job->failed |=
            !!target_gather(walker->target, &(struct gather){job->queries.count, locate_awaiter,
                                                             search_awaiter, job});
        finish_linking(job);
    }

    VECTOR_EACH (index, &orphans)
        if (!walker->table.frames.items[*index].link)
            link_by_likelihood(walker, &walker->table.frames.items[*index]);
    walker_link_groups(walker, subset, (struct frame_subset){orphans.items, 0, orphans.count});
    VECTOR_EACH (index, &orphans)
        if (walker->table.frames.items[*index].link)
            climbers.items[climbers.count++] = *index;
    break_cycles(walker, (struct frame_subset){climbers.items, 0, climbers.count});
}

void walker_mark_bad_links(struct walker *walker)
{
    VECTOR_EACH (root, &walker->table.frames) {
        const struct frame_state *state = root->state;
        for (uint32_t i = 0; !root->link && !root->is_gone && i < state->slot_count; i++) {
            const struct frame_slot *slot = &state->slots[i];
            // Only a handle is sure to have been initialized before the task is awaited.
            if (!(slot->roles & SLOT_HANDLE) || !root->words[i] || root->has_changed)
                continue;
            if (!target_mapping_at(walker->target, root->words[i]))
                root->marks |= ASCOPE_MARK_WILD_POINTER;
            // The root of nested generators may use the same member for the innermost one.
            else if (!state->type->can_yield && is_link_member(walker, state->type, slot) &&
                     walker_descends_from(
                         walker, frame_table_find(&walker->table, root->words[i], root), root))
                root->marks |= ASCOPE_MARK_CYCLE;
        }
    }
}
