/// What each link rule does.
#include "base/clock.h"
#include "dialects/opaque.h"
#include "snapshot/descent_steps.h"

enum { DEEPEST_RECURSION = 600 }; // of rules, on our own stack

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

/// Returns the path that goes on from the new frame.
__attribute__((always_inline)) static inline struct path
link_frame(struct descent *descent, struct frame_state *state, uint64_t address, struct path path)
{
    // What an opaque frame awaits, and what awaits it, cannot be known.
    uint32_t index = append_frame(descent->walker, &descent->frames, address, state,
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
    // What a library says of its waits does not hold for the program's futures that it polls.
    return (struct path){index, path.walk, .needs_all = path.needs_all,
                         .wait = state->type->is_library ? path.wait : 0};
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

/// Inlined, it would have every shape's path taken apart, which few need.
__attribute__((noinline)) static void apply_with_meaning(struct descent *descent,
                                                         const struct link_rule *rule,
                                                         uint64_t address, struct path path,
                                                         uint64_t kept)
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
        descent_apply(descent, rule, address, path, kept);
}

static inline void apply_shape(struct descent *descent, const struct link_shape *shape,
                               uint64_t address, struct path path, uint64_t kept)
{
    for (const struct link_rule *rule = shape->items; rule < shape->items + shape->count; rule++) {
        uint64_t own = rule->kind == RULE_LIST ? address : kept;
        if (rule->is_owned | rule->is_branch | rule->join | rule->wait | (rule->kind == RULE_WAIT))
            apply_with_meaning(descent, rule, address, path, own);
        else
            descent_apply(descent, rule, address, path, own);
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
    const frame_list *frames = &descent->frames;
    for (; descent->first_frame < frames->count; descent->first_frame++) {
        const struct found_frame *frame = &frames->items[descent->first_frame];
        walker_check(
            descent->walker,
            word_map_set(&descent->entered, frame_key(frame->address, frame->state->type), 1));
    }
    return word_map_get(&descent->entered, frame_key(address, type));
}

__attribute__((always_inline)) inline struct path descent_enter(struct descent *descent,
                                                                struct frame_state *state,
                                                                uint64_t address, struct path path)
{
    const struct frame_type *type = state->type;
    struct task_walk *walk = &descent->walks[path.walk];
    bool is_first = path.from == ASCOPE_NONE;
    // A running frame stores its last state before it returns.
    bool is_over = state->kind == ASCOPE_SITE_DONE && !is_first &&
                   (address != walk->resumed || walk->resumed_frame != ASCOPE_NONE);
    walk->has_ended_child |= is_over && !path.is_branch && !path.is_owned;
    if (is_over || (path.is_upward && frame_at(descent, path.from)->link) ||
        (descent->is_past_awaited && !type->is_plain && is_entered(descent, address, type)) ||
        !is_first_meeting(descent, address, path, type))
        return path;
    walk->is_ambiguous |= type->is_ambiguous;
    if (type->is_plain && !(type->is_plain_leaf && path.is_branch)) {
        apply_shape(descent, &state->children, address, path, 0);
        return path;
    }
    struct path below = link_frame(descent, state, address, path);
    if (below.from == ASCOPE_NONE)
        return path;
    walk->signature += mix_hash(address, (uintptr_t)state);
    walk->shape += mix_hash(0, (uintptr_t)state) >> 32;
    walk->has_bad_state |= state->is_past_last;

    bool is_resumed = (address == walk->resumed || walk->resumed == FIRST_FRAME) &&
                      walk->resumed_frame == ASCOPE_NONE;
    if (is_resumed)
        walk->resumed_frame = below.from;
    if (!path.is_upward && !is_resumed)
        apply_shape(descent, &state->children, address, below, 0);
    if ((path.is_upward || is_first) && state->parent.count) {
        struct path above = below;
        above.is_upward = true;
        apply_shape(descent, &state->parent, address, above, 0);
    }
    return below;
}

static inline void enter_frame(struct descent *descent, struct frame_type *type, uint64_t address,
                               struct path path)
{
    struct frame_state *state = catalog_state(
        &descent->walker->catalog, type,
        type->state_size ? load(descent, address + type->state_offset, type->state_size) : 0,
        false);
    if (state)
        descent_enter(descent, state, address, path);
}

static struct frame_type *keyed_type(struct descent *descent, uint64_t key)
{
    struct catalog *catalog = &descent->walker->catalog;
    struct frame_type *type = word_map_get_pointer(&descent->types_by_key, key);
    if (type)
        return type;
    pthread_mutex_lock(&catalog->program->lock);
    type = catalog_keyed_type(catalog, key);
    pthread_mutex_unlock(&catalog->program->lock);
    walker_check(descent->walker,
                 type && word_map_set(&descent->types_by_key, key, (uintptr_t)type));
    return type;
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
    struct frame_type *type = keyed_type(descent, key);
    if (type && type_is_opaque(type) && !type->module && !target_mapping_at(walker->target, key))
        mark(descent, path, ASCOPE_MARK_WILD_POINTER);
    else if (type)
        descent_apply(descent, &type->itself, address, path, 0);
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

static uint64_t load_kept(const struct descent *descent, const struct link_rule *rule,
                          uint64_t address)
{
    uint64_t place = address + rule->other;
    uint64_t number = rule->other_size ? load(descent, place, rule->other_size) : place;
    return rule->kind == RULE_KEEP
               ? number
               : milliseconds_of(number, load(descent, place + rule->count, sizeof(uint32_t)));
}

void descent_apply(struct descent *descent, const struct link_rule *rule, uint64_t address,
                   struct path path, uint64_t kept)
{
    if (rule->kind == RULE_FRAME && !__atomic_load_n(&rule->type->is_described, __ATOMIC_ACQUIRE))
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
            descent_apply(descent, rule, pointer, path, kept);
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
        if (path.wait)
            descent_add_wait(descent, path, kept);
        break;
    case RULE_COMPUTED:
        descent_follow(descent, rule, address, path);
        break;
    }
    descent->depth--;
}
