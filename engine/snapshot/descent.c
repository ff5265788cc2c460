#include "snapshot/descent.h"

#include "dialects/opaque.h"
#include "target/gather.h"

enum {
    DEEPEST_RECURSION = 600, // of rules, on our own stack
    UNCHECKED_HOPS = 32,     // pointers that a task may follow before it is checked for cycles
    WHOLE_FRAME = 1024,      // of a larger frame, only this much is read at a time
    FEW_VISITS = 16,         // so few each read their surroundings too: deep chains lie together
    SURROUNDINGS = 16 << 10,
};

/// How an object was reached. It fits in a register, which halves the cost of a step.
struct path {
    uint32_t from; ///< the frame that led here, or ASCOPE_NONE
    uint32_t walk : 30;
    bool is_owned : 1;
    bool is_upward : 1;
};

/// A rule that is to be applied to an object.
struct visit {
    uint64_t address;
    const struct link_rule *rule;
    uint64_t first_node; ///< of a list
    struct path path;
};

typedef VECTOR(struct visit) visit_list;

struct descent {
    struct walker *walker;
    struct task_walk *walks;
    visit_list level;
    visit_list next_level;
    struct word_map seen;
    uint64_t steps_left;         ///< damaged links must not make more work than there is memory
    const struct extent *extent; ///< the last one used
    struct range window;         ///< what has been read for the visit at hand
    const uint8_t *bytes;
    int depth;
};

static void apply(struct descent *descent, const struct link_rule *rule, uint64_t address,
                  struct path path, uint64_t first_node);

static struct found_frame *frame_at(const struct descent *descent, uint32_t index)
{
    return &descent->walker->table.frames.items[index];
}

static inline uint32_t add_frame(struct walker *walker, uint64_t address, struct frame_state *state,
                                 uint8_t marks)
{
    struct found_frame *frame = state ? vector_append(&walker->table.frames) : NULL;
    if (!walker_check(walker, frame))
        return ASCOPE_NONE;
    frame->address = address;
    frame->state = state;
    frame->parent = ASCOPE_NONE;
    frame->marks = marks;
    return walker->table.frames.count - 1;
}

uint32_t walker_add_bare_frame(struct walker *walker, uint64_t address, struct frame_type *type,
                               enum ascope_site_kind kind, uint8_t marks)
{
    return add_frame(walker, address,
                     type ? catalog_bare_state(&walker->catalog, type, kind) : NULL, marks);
}

static void mark(const struct descent *descent, struct path path, uint8_t marks)
{
    if (path.from != ASCOPE_NONE)
        frame_at(descent, path.from)->marks |= marks;
}

/// The bytes that a rule reads, from the object's start.
static inline struct range needed_part(const struct link_rule *rule)
{
    switch (rule->kind) {
    case RULE_FRAME:
        return (struct range){rule->offset + rule->type->state_offset,
                              rule->offset + rule->type->state_offset + rule->type->state_size};
    case RULE_POINTER:
        return (struct range){rule->offset, rule->offset + WORD_SIZE};
    case RULE_KEYED:
    case RULE_LIST:
        return (struct range){rule->other, rule->other + rule->other_size};
    case RULE_KEYED_POINTER:
    case RULE_SLICE:
        return (struct range){MIN(rule->offset, rule->other),
                              MAX(rule->offset + WORD_SIZE, rule->other + rule->other_size)};
    default:
        return (struct range){0};
    }
}

static inline uint64_t load(const struct descent *descent, uint64_t address, size_t size)
{
    const uint8_t *bytes = descent->bytes + (address - descent->window.start);
    return size == WORD_SIZE ? load_word(bytes) : load_unsigned(bytes, size);
}

static bool note_meeting(struct descent *descent, uint64_t address, struct path path,
                         const void *kind)
{
    uint64_t key = address + ((uintptr_t)kind << 32 ^ path.walk) * UINT64_C(0xd1342543de82ef95);
    if (!word_map_get(&descent->seen, key))
        return walker_check(descent->walker, word_map_set(&descent->seen, key, true));
    descent->walks[path.walk].has_cycle = true;
    mark(descent, path, ASCOPE_MARK_CYCLE);
    return false;
}

/// Whether the task meets an object of a kind for the first time, so far as that is checked.
static inline bool is_first_meeting(struct descent *descent, uint64_t address, struct path path,
                                    const void *kind)
{
    return descent->walks[path.walk].hops < UNCHECKED_HOPS ||
           note_meeting(descent, address, path, kind);
}

static inline void apply_shape(struct descent *descent, const struct link_shape *shape,
                               uint64_t address, struct path path)
{
    for (const struct link_rule *rule = shape->items; rule < shape->items + shape->count; rule++) {
        struct path own = path;
        own.is_owned |= rule->is_owned;
        apply(descent, rule, address, own, address);
    }
}

/// Whether a pointer leads somewhere, and somewhere new unless `kind` is NULL.
static inline bool can_follow(struct descent *descent, uint64_t pointer, struct path path,
                              const void *kind)
{
    descent->walks[path.walk].hops += pointer != 0;
    return pointer && (!kind || is_first_meeting(descent, pointer, path, kind));
}

static inline void enter_frame(struct descent *descent, struct frame_type *type, uint64_t address,
                               struct path path)
{
    struct walker *walker = descent->walker;
    struct task_walk *walk = &descent->walks[path.walk];
    struct frame_state *state = catalog_state(
        &walker->catalog, type,
        type->state_size ? load(descent, address + type->state_offset, type->state_size) : 0,
        false);
    bool is_first = path.from == ASCOPE_NONE;
    if (!state || (state->kind == ASCOPE_SITE_DONE && !is_first) ||
        (path.is_upward && frame_at(descent, path.from)->link) ||
        !is_first_meeting(descent, address, path, type))
        return;
    // What an opaque frame awaits, and what awaits it, cannot be known.
    uint32_t index =
        add_frame(walker, address, state, type_is_opaque(type) ? ASCOPE_MARK_INCOMPLETE : 0);
    if (index == ASCOPE_NONE)
        return;
    if (is_first || path.is_upward)
        walk->root = index;
    if (!is_first) {
        struct found_frame *child = frame_at(descent, path.is_upward ? path.from : index);
        child->parent = path.is_upward ? index : path.from;
        child->link = path.is_owned ? LINK_OWNED : LINK_CERTAIN;
    }

    bool is_resumed = address == walk->resumed && walk->resumed_frame == ASCOPE_NONE;
    if (is_resumed)
        walk->resumed_frame = index;
    if (!path.is_upward && !is_resumed)
        apply_shape(descent, &state->children, address, (struct path){index, path.walk});
    if (path.is_upward || is_first)
        apply_shape(descent, &state->parent, address,
                    (struct path){index, path.walk, .is_upward = true});
}

static void apply_keyed(struct descent *descent, const struct link_rule *rule, uint64_t address,
                        struct path path)
{
    struct walker *walker = descent->walker;
    uint64_t key = load(descent, address + rule->other, WORD_SIZE);
    bool is_behind_pointer = rule->kind == RULE_KEYED_POINTER;
    address = is_behind_pointer ? load(descent, address + rule->offset, WORD_SIZE)
                                : address + rule->offset;
    if (!key || (is_behind_pointer && !can_follow(descent, address, path, NULL)))
        return;
    struct frame_type *type = catalog_keyed_type(&walker->catalog, key);
    if (type && type_is_opaque(type) && !type->module && !target_mapping_at(walker->target, key))
        mark(descent, path, ASCOPE_MARK_WILD_POINTER);
    else if (type)
        apply(descent, &type->itself, address, path, 0);
}

static void apply_to_each(struct descent *descent, const struct link_rule *rule, uint64_t address,
                          struct path path, uint64_t count)
{
    for (; count-- && descent->steps_left && rule->inner->count; address += rule->stride)
        apply_shape(descent, rule->inner, address, path);
}

static void apply_slice(struct descent *descent, const struct link_rule *rule, uint64_t address,
                        struct path path)
{
    uint64_t count = load(descent, address + rule->other, rule->other_size), size;
    uint64_t items = load(descent, address + rule->offset, WORD_SIZE);
    if (!count || !can_follow(descent, items, path, rule))
        return;
    if (!__builtin_mul_overflow(count, rule->stride, &size) &&
        size < descent->steps_left * WORD_SIZE &&
        target_mapping_at(descent->walker->target, items + size - 1)) {
        apply_to_each(descent, rule, items, path, count);
        return;
    }
    descent->walks[path.walk].has_missed = true;
    mark(descent, path, ASCOPE_MARK_WILD_POINTER);
}

static inline void defer(struct descent *descent, const struct link_rule *rule, uint64_t address,
                         struct path path, uint64_t first_node)
{
    struct visit *visit = vector_append(&descent->next_level);
    if (!walker_check(descent->walker, visit))
        return;
    visit->address = address;
    visit->rule = rule;
    visit->first_node = first_node;
    visit->path = path;
}

/// Applies a rule now if what it reads is at hand, and otherwise with the next level.
static void apply(struct descent *descent, const struct link_rule *rule, uint64_t address,
                  struct path path, uint64_t first_node)
{
    if (rule->kind == RULE_FRAME && !rule->type->is_described)
        catalog_describe(&descent->walker->catalog, rule->type);
    if (!descent->steps_left) {
        mark(descent, path, ASCOPE_MARK_INCOMPLETE);
        return;
    }
    descent->steps_left--;
    struct range part = needed_part(rule);
    uint64_t start = address + part.start, size = part.end - part.start, pointer;
    if (descent->depth > DEEPEST_RECURSION ||
        (size && (!range_contains(descent->window, start) || size > descent->window.end - start))) {
        defer(descent, rule, address, path, first_node);
        return;
    }

    descent->depth++;
    switch (rule->kind) {
    case RULE_FRAME:
        enter_frame(descent, rule->type, address + rule->offset, path);
        break;
    case RULE_POINTER:
        if (can_follow(descent, pointer = load(descent, start, WORD_SIZE), path, rule->inner))
            apply_shape(descent, rule->inner, pointer, path);
        break;
    case RULE_KEYED:
    case RULE_KEYED_POINTER:
        apply_keyed(descent, rule, address, path);
        break;
    case RULE_ARRAY:
        apply_to_each(descent, rule, address + rule->offset, path, rule->count);
        break;
    case RULE_SLICE:
        apply_slice(descent, rule, address, path);
        break;
    case RULE_LIST:
        apply_shape(descent, rule->inner, address + rule->offset, path);
        if ((pointer = load(descent, start, WORD_SIZE)) != first_node &&
            can_follow(descent, pointer, path, rule))
            apply(descent, rule, pointer, path, first_node);
        break;
    }
    descent->depth--;
}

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
    descent->window = window;
    descent->bytes = bytes;
    if (bytes)
        apply(descent, visit->rule, visit->address, visit->path, visit->first_node);
    else
        mark(descent, visit->path, ASCOPE_MARK_WILD_POINTER);
}

static void start_walk(struct descent *descent, uint32_t index, uint32_t hops)
{
    static const struct link_rule by_first_word = {RULE_KEYED, .other_size = WORD_SIZE};
    struct task_walk *walk = &descent->walks[index];
    walk->root = walk->resumed_frame = ASCOPE_NONE;
    walk->hops = hops;
    walk->has_missed = walk->has_cycle = false;
    defer(descent, walk->type ? &walk->type->itself : &by_first_word, walk->address,
          (struct path){ASCOPE_NONE, index}, 0);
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

void walker_descend(struct walker *walker, struct task_walk *walks, size_t count)
{
    enum { LEAST_STEPS = 1 << 20, TYPICAL_DEPTH = 4 };
    struct descent descent = {walker, walks, .steps_left = LEAST_STEPS};
    VECTOR_EACH (extent, &walker->target->extents)
        descent.steps_left += (extent->range.end - extent->range.start) / 2;
    frame_list *frames = &walker->table.frames;
    walker_check(walker, vector_reserve(&descent.next_level, count) &&
                             vector_reserve(frames, frames->count + TYPICAL_DEPTH * count));
    for (size_t i = 0; i < count; i++)
        start_walk(&descent, i, 0);
    finish_walks(&descent);

    // A cycle was gone round before it was noticed. Now it is noticed where it closes.
    for (size_t i = 0; i < count; i++) {
        if (walks[i].has_cycle && walks[i].root != ASCOPE_NONE) {
            frame_at(&descent, walks[i].root)->is_gone = true;
            start_walk(&descent, i, UNCHECKED_HOPS);
        }
    }
    finish_walks(&descent);

    for (struct task_walk *walk = walks; walk < walks + count; walk++)
        if (walk->root == ASCOPE_NONE)
            walk->root = walker_add_bare_frame(walker, walk->address,
                                               walk->type ? walk->type
                                                          : catalog_keyed_type(&walker->catalog, 0),
                                               ASCOPE_SITE_AWAIT, ASCOPE_MARK_WILD_POINTER);
    free(descent.level.items);
    free(descent.next_level.items);
}
