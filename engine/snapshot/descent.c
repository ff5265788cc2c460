#include "dialects/profiled/link_reader.h"
#include "snapshot/descent_steps.h"
#include "target/gather.h"

enum {
    WHOLE_FRAME = 1024, // of a larger frame, only this much is read at a time
    FEW_VISITS = 16,    // so few each read their surroundings too: deep chains lie together
    SURROUNDINGS = 16 << 10,
};

/// What a visit needs, and as much more of its extent as is likely to be of use.
static struct range locate_visit(void *context, size_t index)
{
    struct descent *descent = context;
    const struct visit *visit = &descent->level.items[index];
    const struct link_rule *rule = visit->rule;
    struct range part = needed_part(rule);
    struct range need = {visit->address + part.start, visit->address + part.end};
    // A wild pointer may wrap around, and an opaque frame needs nothing.
    if (need.end <= need.start)
        need = need.end < need.start ? (struct range){0, 1}
                                     : (struct range){need.start, need.start + 1};
    if (!descent->extent || !range_contains(descent->extent->range, need.start))
        descent->extent = target_extent_at(descent->walker->target, need.start);
    if (!descent->extent || need.end > descent->extent->range.end) {
        uint64_t end =
            target_readable(descent->walker->target, need.start, need.end - need.start).end;
        descent->walks[visit->path.walk].has_missed |= end != need.end;
        return need;
    }

    uint64_t before = 0, after = WORD_SIZE * WORD_SIZE;
    if (descent->level.count <= FEW_VISITS) {
        before = after = SURROUNDINGS;
    } else if (rule->kind == RULE_FRAME) {
        uint64_t to_end = rule->type->extent - MIN(rule->type->extent, part.end - rule->offset);
        before = MIN(rule->type->state_offset, WHOLE_FRAME);
        after = MIN(to_end, WHOLE_FRAME);
    }
    struct range extent = descent->extent->range;
    return (struct range){need.start - MIN(before, need.start - extent.start),
                          need.end + MIN(after, extent.end - need.end)};
}

static void make_visit(void *context, size_t index, struct range window, const uint8_t *bytes)
{
    struct descent *descent = context;
    const struct visit *visit = &descent->level.items[index];
    // Another task's visit may have drawn in a page that was not listed, which reads as zeros. This
    // one must not see that page without noting the miss.
    bool is_new = window.start != descent->window.start || window.end != descent->window.end;
    if (bytes && is_new &&
        target_readable(descent->walker->target, window.start, window.end - window.start).end !=
            window.end) {
        struct range own = locate_visit(context, index);
        bytes += own.start - window.start;
        window = own;
    }
    descent->read_count += window.start != descent->window.start;
    descent->window = window;
    descent->bytes = bytes;
    if (bytes)
        descent_apply(descent, visit->rule, visit->address, visit->path, visit->kept);
    else
        mark(descent, visit->path, ASCOPE_MARK_WILD_POINTER);
}

static void start_walk(struct descent *descent, uint32_t index, uint32_t hops)
{
    static const struct link_rule by_first_word = {RULE_KEYED, .other_size = WORD_SIZE};
    struct task_walk *walk = &descent->walks[index];
    walk->root = walk->resumed_frame = ASCOPE_NONE;
    walk->hops = hops;
    walk->has_missed = walk->has_ended_child = walk->has_cycle = walk->has_bad_state =
        walk->is_ambiguous = false;
    walk->signature = walk->shape = 0;
    walk->waits = (struct ascope_span){0};
    struct path path = {ASCOPE_NONE, index};
    descent->window = (struct range){0};
    if (walk->start)
        descent_follow(descent, walk->start, walk->address, path);
    else
        defer(descent, &descent->next_level, walk->type ? &walk->type->itself : &by_first_word,
              walk->address, path, 0);
}

/// Frames that were made one after another are in order but for a few, which cost less than a sort.
static bool is_in_order(const visit_list *visits)
{
    enum { NEAR = 2 << 10, VISITS_A_JUMP = 32 };
    size_t jumps = 0;
    for (size_t i = 1; i < visits->count; i++)
        jumps += visits->items[i].address - visits->items[i - 1].address > NEAR;
    return jumps <= visits->count / VISITS_A_JUMP;
}

static void finish_walks(struct descent *descent)
{
    struct walker *walker = descent->walker;
    while (descent->next_level.count && !walker->program.arena.failed) {
        visit_list done = descent->level;
        descent->level = descent->next_level;
        descent->next_level = done;
        descent->next_level.count = 0;
        struct gather gather = {descent->level.count, locate_visit, .context = descent,
                                .visit_run = make_visit};
        walker_check(walker,
                     (is_in_order(&descent->level) || vector_sort_by_key(&descent->level)) &&
                         !target_gather(walker->target, &gather));
    }
    word_map_deinit(&descent->seen);
    descent->seen = (struct word_map){0};
}

/// Leaves the waits from `first` on in the order of the walks, and gives each walk its span.
static void assign_waits(struct descent *descent, size_t first)
{
    found_wait_list *waits = &descent->waits;
    found_wait_list own = {waits->items + first, waits->count - first};
    walker_check(descent->walker, !own.count || vector_sort_by_key(&own));
    for (size_t i = waits->count; i-- > first;) {
        struct ascope_span *span = &descent->walks[waits->items[i].order].waits;
        *span = (struct ascope_span){i, span->count + 1};
    }
}

static void walk_to_the_end(struct descent *descent, size_t first_wait)
{
    descent->first_frame = descent->frames.count;
    finish_walks(descent);
    descent->is_past_awaited = true;
    while (descent->postponed.count && !descent->walker->program.arena.failed) {
        visit_list empty = descent->next_level;
        descent->next_level = descent->postponed;
        descent->postponed = empty;
        finish_walks(descent);
    }
    word_map_deinit(&descent->entered);
    descent->entered = (struct word_map){0};
    descent->is_past_awaited = false;
    assign_waits(descent, first_wait);
}

void descent_walk(struct descent *descent, struct task_walk *walks, size_t count)
{
    descent->walks = walks;
    descent->read_count = 0;
    walker_check(descent->walker,
                 !count || walks->start || vector_reserve(&descent->next_level, count));
    for (size_t i = 0; i < count; i++)
        start_walk(descent, i, 0);
    walk_to_the_end(descent, 0);
    size_t first_wait = descent->waits.count;

    // A cycle was gone round before it was noticed. Now it is noticed where it closes.
    for (size_t i = 0; i < count; i++) {
        if (walks[i].has_cycle && walks[i].root != ASCOPE_NONE) {
            frame_at(descent, walks[i].root)->is_gone = true;
            start_walk(descent, i, UNCHECKED_HOPS);
        }
    }
    walk_to_the_end(descent, first_wait);
}

void descent_deinit(struct descent *descent)
{
    free(descent->frames.items);
    free(descent->waits.items);
    free(descent->level.items);
    free(descent->next_level.items);
    free(descent->postponed.items);
    word_map_deinit(&descent->types_by_key);
    link_reader_destroy(descent->reader);
}
