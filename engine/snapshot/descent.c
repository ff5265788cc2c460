#include "snapshot/descent.h"

#include "base/clock.h"
#include "dialects/opaque.h"
#include "target/gather.h"

enum {
    DEEPEST_RECURSION = 600, // of rules, on our own stack
    UNCHECKED_HOPS = 32,     // pointers that a task may follow before it is checked for cycles
    WHOLE_FRAME = 1024,      // of a larger frame, only this much is read at a time
    FEW_VISITS = 16,         // so few each read their surroundings too: deep chains lie together
    SURROUNDINGS = 16 << 10,
    WALK_BITS = 24,
};

/// How an object was reached. It fits in a register, which halves the cost of a step.
struct path {
    uint32_t from; ///< the frame that led here, or ASCOPE_NONE
    uint32_t walk : WALK_BITS;
    bool is_owned : 1;
    bool is_upward : 1;
    bool is_branch : 1; ///< since that frame
    bool needs_all : 1;
    uint32_t wait : 4; ///< as in struct link_rule
};

/// A rule that is to be applied to an object.
struct visit {
    uint64_t address;
    const struct link_rule *rule;
    uint64_t kept; ///< by an earlier rule; for a list, its first node
    struct path path;
};

typedef VECTOR(struct visit) visit_list;

struct descent {
    struct walker *walker;
    struct task_walk *walks;
    visit_list level;
    visit_list next_level;
    visit_list postponed; ///< until all that is awaited has been found
    struct word_map seen;
    size_t first_frame;
    bool is_past_awaited;
    struct word_map entered;     ///< the frames so far, once a postponed visit has asked
    uint64_t steps_left;         ///< damaged links must not make more work than there is memory
    const struct extent *extent; ///< the last one used
    struct range window;         ///< what has been read for the visit at hand
    const uint8_t *bytes;
    int depth;
};

static void apply(struct descent *descent, const struct link_rule *rule, uint64_t address,
                  struct path path, uint64_t kept);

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
    case RULE_IF:
    case RULE_KEEP:
        return (struct range){rule->other, rule->other + rule->other_size};
    case RULE_KEYED_POINTER:
    case RULE_SLICE:
        return (struct range){MIN(rule->offset, rule->other),
                              MAX(rule->offset + WORD_SIZE, rule->other + rule->other_size)};
    case RULE_KEEP_TIME:
        return (struct range){rule->other + MIN((int64_t)rule->count, 0),
                              rule->other +
                                  MAX((int64_t)(rule->count + sizeof(uint32_t)), WORD_SIZE)};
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

static inline void defer(struct descent *descent, visit_list *visits, const struct link_rule *rule,
                         uint64_t address, struct path path, uint64_t kept)
{
    struct visit *visit = vector_append(visits);
    if (!walker_check(descent->walker, visit))
        return;
    visit->address = address;
    visit->rule = rule;
    visit->kept = kept;
    visit->path = path;
}

/// Returns the path that goes on from the new frame.
__attribute__((always_inline)) static inline struct path
link_frame(struct descent *descent, struct frame_state *state, uint64_t address, struct path path)
{
    // What an opaque frame awaits, and what awaits it, cannot be known.
    uint32_t index = add_frame(descent->walker, address, state,
                               type_is_opaque(state->type) ? ASCOPE_MARK_INCOMPLETE : 0);
    struct task_walk *walk = &descent->walks[path.walk];
    if (index != ASCOPE_NONE && (path.from == ASCOPE_NONE || path.is_upward))
        walk->root = index;
    if (index != ASCOPE_NONE && path.from != ASCOPE_NONE) {
        struct found_frame *child = frame_at(descent, path.is_upward ? path.from : index);
        child->parent = path.is_upward ? index : path.from;
        // A lazy coroutine starts as soon as it is awaited.
        bool is_unpolled = state->kind == ASCOPE_SITE_START && state->type->is_lazy;
        child->link = path.is_owned || is_unpolled ? LINK_OWNED : LINK_CERTAIN;
    }
    path.from = index;
    path.is_owned = path.is_upward = path.is_branch = false;
    return path;
}

/// A plain type at the start of a task becomes its root when the way forks, or ends in a wait.
static struct path with_root(struct descent *descent, struct path path)
{
    struct task_walk *walk = &descent->walks[path.walk];
    if (path.from == ASCOPE_NONE && walk->root == ASCOPE_NONE) {
        struct frame_state *state = catalog_state(&descent->walker->catalog, walk->type, 0, false);
        if (state)
            link_frame(descent, state, walk->address, path);
    }
    path.from = path.from == ASCOPE_NONE ? walk->root : path.from;
    return path;
}

static void apply_with_meaning(struct descent *descent, const struct link_rule *rule,
                               uint64_t address, struct path path, uint64_t kept)
{
    if (rule->is_branch || rule->kind == RULE_WAIT)
        path = with_root(descent, path);
    // A socket can be read and written, but a read waits for only one of those.
    bool is_other_way = rule->wait != path.wait && wait_is_on_descriptor(rule->wait) &&
                        wait_is_on_descriptor(path.wait);
    if (is_other_way)
        return;
    path.is_owned |= rule->is_owned;
    path.is_branch |= rule->is_branch;
    path.needs_all = rule->join ? rule->join == JOIN_ALL : path.needs_all;
    // A hint is about the objects that are waited on, not about timers and tasks.
    bool is_unlike = rule->kind == RULE_WAIT && rule->wait &&
                     (rule->wait < ASCOPE_WAIT_MUTEX || path.wait < ASCOPE_WAIT_MUTEX);
    path.wait = path.wait && !is_unlike ? path.wait : rule->wait;
    if (rule->may_be_awaited)
        defer(descent, &descent->postponed, rule, address, path, kept);
    else
        apply(descent, rule, address, path, kept);
}

static inline void apply_shape(struct descent *descent, const struct link_shape *shape,
                               uint64_t address, struct path path, uint64_t kept)
{
    for (const struct link_rule *rule = shape->items; rule < shape->items + shape->count; rule++) {
        uint64_t own = rule->kind == RULE_LIST ? address : kept;
        if (rule->is_owned | rule->is_branch | rule->join | rule->wait | (rule->kind == RULE_WAIT))
            apply_with_meaning(descent, rule, address, path, own);
        else
            apply(descent, rule, address, path, own);
    }
}

/// Whether a pointer leads somewhere, and somewhere new unless `kind` is NULL.
static inline bool can_follow(struct descent *descent, uint64_t pointer, struct path path,
                              const void *kind)
{
    descent->walks[path.walk].hops += pointer != 0;
    return pointer && (!kind || is_first_meeting(descent, pointer, path, kind));
}

static uint64_t frame_key(uint64_t address, const struct frame_type *type)
{
    return mix_hash(type->identity, address);
}

/// A future that one frame owns may be awaited by that frame or another, through a reference.
static bool is_entered(struct descent *descent, uint64_t address, const struct frame_type *type)
{
    const frame_list *frames = &descent->walker->table.frames;
    for (; descent->first_frame < frames->count; descent->first_frame++) {
        const struct found_frame *frame = &frames->items[descent->first_frame];
        walker_check(
            descent->walker,
            word_map_set(&descent->entered, frame_key(frame->address, frame->state->type), 1));
    }
    return word_map_get(&descent->entered, frame_key(address, type));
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
    // A running frame stores its last state before it returns.
    bool is_over = state && state->kind == ASCOPE_SITE_DONE && !is_first &&
                   (address != walk->resumed || walk->resumed_frame != ASCOPE_NONE);
    walk->has_ended_child |= is_over && !path.is_branch && !path.is_owned;
    if (!state || is_over || (path.is_upward && frame_at(descent, path.from)->link) ||
        (descent->is_past_awaited && !type->is_plain && is_entered(descent, address, type)) ||
        !is_first_meeting(descent, address, path, type))
        return;
    walk->is_ambiguous |= type->is_ambiguous;
    if (type->is_plain && !(type->is_plain_leaf && path.is_branch)) {
        apply_shape(descent, &state->children, address, path, 0);
        return;
    }
    struct path below = link_frame(descent, state, address, path);
    if (below.from == ASCOPE_NONE)
        return;
    walk->signature += mix_hash(address, (uintptr_t)state);
    walk->has_bad_state |= state->is_past_last;
    // What a library says of its waits does not hold for the program's futures that it polls.
    below.wait = type->is_library ? below.wait : 0;

    bool is_resumed = address == walk->resumed && walk->resumed_frame == ASCOPE_NONE;
    if (is_resumed)
        walk->resumed_frame = below.from;
    if (!path.is_upward && !is_resumed)
        apply_shape(descent, &state->children, address, below, 0);
    below.is_upward = true;
    if (path.is_upward || is_first)
        apply_shape(descent, &state->parent, address, below, 0);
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
        apply_shape(descent, rule->inner, address, path, 0);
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

static void add_wait(struct descent *descent, struct path path, uint64_t value)
{
    if (!path.wait || path.from == ASCOPE_NONE)
        return;
    descent->walks[path.walk].signature += mix_hash(path.wait, value);
    walker_check(descent->walker,
                 vector_push(&descent->walker->waits,
                             {path.walk, value, path.from, path.wait, path.needs_all}));
}

static uint64_t load_kept(const struct descent *descent, const struct link_rule *rule,
                          uint64_t address)
{
    uint64_t place = address + rule->other;
    uint64_t number = rule->other_size ? load(descent, place, rule->other_size) : place;
    return rule->kind == RULE_KEEP
               ? number
               : milliseconds_of(number, load(descent, place + rule->count, sizeof(uint32_t)));
}

/// Applies a rule now if what it reads is at hand, and otherwise with the next level.
static void apply(struct descent *descent, const struct link_rule *rule, uint64_t address,
                  struct path path, uint64_t kept)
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
        defer(descent, &descent->next_level, rule, address, path, kept);
        return;
    }

    descent->depth++;
    switch (rule->kind) {
    case RULE_FRAME:
        enter_frame(descent, rule->type, address + rule->offset, path);
        break;
    case RULE_POINTER:
        if (can_follow(descent, pointer = load(descent, start, WORD_SIZE), path, rule->inner))
            apply_shape(descent, rule->inner, pointer, path, kept);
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
        apply_shape(descent, rule->inner, address + rule->offset, path, 0);
        if ((pointer = load(descent, start, WORD_SIZE)) != kept &&
            can_follow(descent, pointer, path, rule))
            apply(descent, rule, pointer, path, kept);
        break;
    case RULE_IF:
        if (number_passes(rule->test, load(descent, start, size)))
            apply_shape(descent, rule->inner, address + rule->offset, path, kept);
        break;
    case RULE_KEEP:
    case RULE_KEEP_TIME:
        apply_shape(descent, rule->inner, address + rule->offset, path,
                    load_kept(descent, rule, address));
        break;
    case RULE_KEPT:
        apply_shape(descent, rule->inner, kept, path, 0);
        break;
    case RULE_WAIT:
        add_wait(descent, path, kept);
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
        apply(descent, visit->rule, visit->address, visit->path, visit->kept);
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
    walk->signature = 0;
    walk->waits = (struct ascope_span){0};
    defer(descent, &descent->next_level, walk->type ? &walk->type->itself : &by_first_word,
          walk->address, (struct path){ASCOPE_NONE, index}, 0);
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
    found_wait_list *waits = &descent->walker->waits;
    found_wait_list own = {waits->items + first, waits->count - first};
    walker_check(descent->walker, !own.count || vector_sort_by_key(&own));
    for (size_t i = waits->count; i-- > first;) {
        struct ascope_span *span = &descent->walks[waits->items[i].order].waits;
        *span = (struct ascope_span){i, span->count + 1};
    }
}

static void walk_to_the_end(struct descent *descent)
{
    size_t first_wait = descent->walker->waits.count;
    descent->first_frame = descent->walker->table.frames.count;
    descent->is_past_awaited = false;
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
    assign_waits(descent, first_wait);
}

void walker_descend(struct walker *walker, struct task_walk *walks, size_t count)
{
    enum { LEAST_STEPS = 1 << 20, TYPICAL_DEPTH = 4, MOST_WALKS = 1 << WALK_BITS };
    for (; count > MOST_WALKS; walks += MOST_WALKS, count -= MOST_WALKS)
        walker_descend(walker, walks, MOST_WALKS);
    struct descent descent = {walker, walks, .steps_left = LEAST_STEPS};
    VECTOR_EACH (extent, &walker->target->extents)
        descent.steps_left += (extent->range.end - extent->range.start) / 2;
    frame_list *frames = &walker->table.frames;
    walker_check(walker, vector_reserve(&descent.next_level, count) &&
                             vector_reserve(frames, frames->count + TYPICAL_DEPTH * count));
    for (size_t i = 0; i < count; i++)
        start_walk(&descent, i, 0);
    walk_to_the_end(&descent);

    // A cycle was gone round before it was noticed. Now it is noticed where it closes.
    for (size_t i = 0; i < count; i++) {
        if (walks[i].has_cycle && walks[i].root != ASCOPE_NONE) {
            frame_at(&descent, walks[i].root)->is_gone = true;
            start_walk(&descent, i, UNCHECKED_HOPS);
        }
    }
    walk_to_the_end(&descent);

    for (struct task_walk *walk = walks; walk < walks + count; walk++) {
        if (walk->root != ASCOPE_NONE)
            continue;
        struct frame_type *type = walk->type ? walk->type : catalog_keyed_type(&walker->catalog, 0);
        bool is_read = type && type->is_plain && !walk->has_missed;
        walk->root = walker_add_bare_frame(walker, walk->address, type, ASCOPE_SITE_AWAIT,
                                           is_read ? 0 : ASCOPE_MARK_WILD_POINTER);
    }
    free(descent.level.items);
    free(descent.next_level.items);
    free(descent.postponed.items);
}
