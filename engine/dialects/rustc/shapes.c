/// From the type of a future to link rules. What a future holds or has borrowed mutably, it polls.
#include "base/error.h"
#include "base/text.h"
#include "debuginfo/rust_entries.h"
#include "dialects/rustc/coroutine.h"
#include "dialects/rustc/known_futures.h"

enum { DEEPEST_TYPE = 200 };

struct shaper {
    struct catalog *catalog;
    bool is_owned; ///< only coroutines count, and not through references
    int depth;
};

typedef VECTOR(struct link_rule) rule_list;

static const struct link_shape nothing;

static const struct link_shape *shape_of(struct shaper shaper, const struct type *type);

static void add_rule(struct shaper shaper, rule_list *rules, struct link_rule rule)
{
    if ((rule.inner && !rule.inner->count) || (rule.kind == RULE_FRAME && !rule.type))
        return;
    arena_check(&shaper.catalog->program->arena, vector_push(rules, rule));
}

/// Adds the rules of a part of the object.
static void add_shape(struct shaper shaper, rule_list *rules, const struct link_shape *shape,
                      uint64_t offset)
{
    VECTOR_EACH (inner, shape) {
        struct link_rule rule = *inner;
        rule.offset += (int64_t)offset;
        rule.other += (int64_t)offset;
        add_rule(shaper, rules, rule);
    }
}

static const struct link_shape *keep_rules(struct shaper shaper, rule_list *rules)
{
    struct arena *arena = &shaper.catalog->program->arena;
    AUTO_FREE struct link_rule *items = rules->items;
    struct link_shape shape = {
        rules->count ? arena_copy(arena, items, rules->count * sizeof *items) : NULL, rules->count};
    const struct link_shape *kept = shape.items ? arena_copy(arena, &shape, sizeof shape) : NULL;
    return kept ? kept : &nothing;
}

static const struct link_shape *only_rule(struct shaper shaper, struct link_rule rule)
{
    rule_list rules = {0};
    add_rule(shaper, &rules, rule);
    return keep_rules(shaper, &rules);
}

static const struct link_shape *shifted(struct shaper shaper, const struct link_shape *shape,
                                        uint64_t offset)
{
    rule_list rules = {0};
    add_shape(shaper, &rules, shape, offset);
    return keep_rules(shaper, &rules);
}

/// `inner` is for the last object on the route, not for its part.
static const struct link_shape *take_steps(struct shaper shaper, const struct route *route,
                                           const struct link_shape *inner)
{
    for (size_t i = route->step_count; i--;) {
        const struct route_step *step = &route->steps[i];
        inner = only_rule(shaper, step->test.size
                                      ? (struct link_rule){RULE_IF, .other = (int64_t)step->offset,
                                                           .other_size = step->test.size,
                                                           .test = step->test, .inner = inner}
                                      : (struct link_rule){RULE_POINTER, .inner = inner,
                                                           .offset = (int64_t)step->offset});
    }
    return inner;
}

const struct link_shape *rustc_shape_along(struct catalog *catalog, const struct route *route,
                                           const struct link_shape *inner)
{
    struct shaper shaper = {catalog};
    return take_steps(shaper, route, shifted(shaper, inner, route->offset));
}

static bool leads_to_frames(const struct link_shape *shape)
{
    VECTOR_EACH (rule, shape)
        if (rule->kind == RULE_FRAME || rule->kind == RULE_KEYED_POINTER ||
            (rule->inner && leads_to_frames(rule->inner)))
            return true;
    return false;
}

/// A shape whose waits get a frame of their own where they are a branch.
static const struct link_shape *as_leaf(struct shaper shaper, const struct type *type,
                                        const struct link_shape *children)
{
    struct frame_type *leaf = rustc_plain_type(shaper.catalog, type, children);
    if (leaf)
        leaf->is_plain_leaf = true;
    return only_rule(shaper, (struct link_rule){RULE_FRAME, .type = leaf});
}

static void add_missing(struct shaper shaper, const struct type *type, const char *member)
{
    program_warn(shaper.catalog->program,
                 error_format(ASCOPE_UNSUPPORTED, "use a newer awaitscope",
                              "%s has no member %s, so what it waits for is not shown",
                              rust_type_path(type), member));
}

static bool find_time(struct route *route, struct link_rule *keep)
{
    struct route fraction = *route;
    if (!route_find_number(route, "tv_sec") || !route_find_number(&fraction, "tv_nsec"))
        return false;
    keep->kind = RULE_KEEP_TIME;
    keep->count = fraction.offset - route->offset;
    return true;
}

/// Returns the name of a member that is missing, or NULL.
static const char *add_wait(struct shaper shaper, rule_list *rules, const struct type *type,
                            const struct known_future *known)
{
    bool is_address = *known->member == '&';
    struct route value = {type};
    struct link_rule keep = {RULE_KEEP};
    if (!route_find(&value, known->member + is_address) ||
        !(known->wait == ASCOPE_WAIT_TIMER ? find_time(&value, &keep)
                                           : is_address || route_find_scalar(&value)))
        return known->member + is_address;
    struct route waker = {value.object ? value.object : type};
    if (known->other && !route_find(&waker, known->other))
        return known->other;
    keep.other = (int64_t)value.offset;
    keep.other_size = is_address ? 0 : value.type->size;
    keep.inner = take_steps(shaper, &waker,
                            only_rule(shaper, (struct link_rule){RULE_WAIT, .wait = known->wait}));
    add_shape(shaper, rules, take_steps(shaper, &value, only_rule(shaper, keep)), 0);
    return NULL;
}

static const char *add_list(struct shaper shaper, rule_list *rules, const struct type *type,
                            const struct known_future *known)
{
    struct route head = {type};
    if (!route_find_number(&head, known->member) || head.type->kind != TYPE_POINTER)
        return known->member;
    struct route next = {type_target(head.type)}, item = next;
    if (!route_find_number(&next, known->other))
        return known->other;
    if (!route_find(&item, known->item) || item.step_count)
        return known->item;
    const struct link_shape *inner = shape_of(shaper, item.type);
    const struct link_shape *node = only_rule(
        shaper, (struct link_rule){RULE_LIST, .is_branch = leads_to_frames(inner),
                                   .offset = (int64_t)item.offset, .other = (int64_t)next.offset,
                                   .other_size = WORD_SIZE, .inner = inner});
    struct link_rule first = {RULE_POINTER, .offset = (int64_t)head.offset, .inner = node};
    add_shape(shaper, rules, take_steps(shaper, &head, only_rule(shaper, first)), 0);
    return NULL;
}

/// `element` may be NULL for what the pointer points at.
static void add_slice(struct shaper shaper, rule_list *rules, const struct type *type,
                      const char *pointer, const char *length, const struct type *element)
{
    struct route items = {type}, count = {type};
    if (!route_find_number(&items, pointer) || !route_find_number(&count, length) ||
        items.type->kind != TYPE_POINTER)
        return;
    element = element ? element : type_target(items.type);
    const struct link_shape *inner = shape_of(shaper, element);
    add_rule(shaper, rules,
             (struct link_rule){RULE_SLICE, .is_branch = leads_to_frames(inner),
                                .offset = (int64_t)items.offset, .other = (int64_t)count.offset,
                                .other_size = WORD_SIZE, .stride = element->size, .inner = inner});
}

/// tokio's select! polls a tuple of futures, but for those whose bit is set in a mask. The closure
/// points at both. The coroutine has them too, but a select! inside another shadows their names.
static bool add_selection(struct shaper shaper, rule_list *rules, const struct type *closure)
{
    struct member mask, futures;
    if (!type_find_member(closure, "_ref__disabled", &mask) || mask.type->kind != TYPE_POINTER ||
        !type_find_member(closure, "_ref__futures", &futures) || futures.type->kind != TYPE_POINTER)
        return false;
    const struct type *tuple = type_target(futures.type);
    bool is_twice_removed = tuple->kind == TYPE_POINTER;
    struct member_list members = type_members(is_twice_removed ? type_target(tuple) : tuple);
    uint8_t size = MIN(type_target(mask.type)->size, WORD_SIZE);
    rule_list branches = {0};
    for (size_t i = 0; i < MIN(members.count, 8UL * size); i++) {
        const struct link_shape *inner = shape_of(shaper, members.items[i].type);
        inner = leads_to_frames(inner) ? inner : as_leaf(shaper, members.items[i].type, inner);
        inner = shifted(shaper, inner, members.items[i].offset);
        if (is_twice_removed)
            inner = only_rule(shaper, (struct link_rule){RULE_POINTER, .inner = inner});
        add_rule(shaper, &branches,
                 (struct link_rule){
                     RULE_IF, .is_branch = true, .join = JOIN_ANY, .other_size = size,
                     .test = {size, .mask = UINT64_C(1) << i},
                     .inner = only_rule(shaper, (struct link_rule){RULE_KEPT, .inner = inner})});
    }
    struct link_rule to_mask = {RULE_POINTER, .offset = (int64_t)mask.offset,
                                .inner = keep_rules(shaper, &branches)};
    add_rule(shaper, rules,
             (struct link_rule){RULE_KEEP, .other = (int64_t)futures.offset,
                                .other_size = WORD_SIZE, .inner = only_rule(shaper, to_mask)});
    return true;
}

static void add_members(struct shaper shaper, rule_list *rules, const struct type *type,
                        bool may_branch)
{
    struct member_list members = type_members(type);
    size_t first = rules->count, branches = 0;
    VECTOR_EACH (member, &members) {
        // Any other closure is only to be called later.
        if (text_starts_with(member->type->name, "{closure_env") &&
            !text_starts_with(type->name, "PollFn<"))
            continue;
        const struct link_shape *shape = shape_of(shaper, member->type);
        branches += leads_to_frames(shape);
        add_shape(shaper, rules, shape, member->offset);
    }
    for (size_t i = first; may_branch && branches > 1 && i < rules->count; i++)
        rules->items[i].is_branch = true;

    VECTOR_EACH (variant, type_variants(type)) {
        struct route route = {type};
        // The result of a branch that has finished is not polled, whatever it is.
        if (text_equals(variant->member.name, "Done") || !route_enter(&route, variant))
            continue;
        rule_list fields = {0};
        add_members(shaper, &fields, route.type, may_branch);
        add_shape(shaper, rules,
                  rustc_shape_along(shaper.catalog, &route, keep_rules(shaper, &fields)), 0);
    }
}

static bool may_follow(struct shaper shaper, const struct type *pointer)
{
    return text_starts_with(pointer->name, "alloc::boxed::Box<") ||
           (!shaper.is_owned && (text_starts_with(pointer->name, "&mut ") ||
                                 text_starts_with(pointer->name, "&tokio::net::")));
}

/// A pointer with a length or a vtable is a struct that goes by the pointer's name.
static bool add_wide_pointer(struct shaper shaper, rule_list *rules, const struct type *type)
{
    static const char *const pollable[] = {"Future", "Stream", "Sink", "Async", "Body", NULL};
    struct member data, vtable;
    if (type_find_member(type, "data_ptr", &data)) {
        if (may_follow(shaper, type))
            add_slice(shaper, rules, type, "data_ptr", "length", NULL);
        return true;
    }
    if (!type_find_member(type, "pointer", &data) || !type_find_member(type, "vtable", &vtable))
        return false;
    const char *traits = data.type->kind == TYPE_POINTER ? type_target(data.type)->name : NULL;
    if ((may_follow(shaper, type) || text_starts_with(type->name, "*")) &&
        text_matches_any(text_contains, traits, pollable) &&
        !text_contains(traits, "dyn core::ops::function::"))
        add_rule(shaper, rules,
                 (struct link_rule){RULE_KEYED_POINTER, .offset = (int64_t)data.offset,
                                    .other = (int64_t)vtable.offset, .other_size = WORD_SIZE});
    return true;
}

static void add_hints(rule_list *rules, const char *name)
{
    for (const struct known_future *known = NULL; (known = known_futures_next(name, known));) {
        VECTOR_EACH (rule, rules) {
            if (known->wait && (known->role == KNOWN_HINT || known->role == KNOWN_WRAPPER))
                rule->wait = known->wait;
            rule->join = rule->join ? rule->join : known->join;
        }
    }
}

/// Returns the name of a member that is missing, or NULL.
static const char *add_known(struct shaper shaper, rule_list *rules, const struct type *type,
                             const struct known_future *known)
{
    struct route route = {type};
    rule_list children = {0};
    const char *missing = NULL;
    switch (known->role) {
    case KNOWN_SOURCE:
        return shaper.is_owned ? NULL : add_wait(shaper, rules, type, known);
    case KNOWN_LIST:
        return add_list(shaper, rules, type, known);
    case KNOWN_VECTOR:
        add_slice(shaper, rules, type, known->member, known->other,
                  rust_generic_argument(type->module, type->entry, "T"));
        return NULL;
    case KNOWN_WRAPPER:
        if (!known->member || !route_find(&route, known->member))
            return known->member;
        add_shape(shaper, rules,
                  rustc_shape_along(shaper.catalog, &route, shape_of(shaper, route.type)), 0);
        return NULL;
    case KNOWN_TIMEOUT:
        add_members(shaper, shaper.is_owned ? rules : &children, type, false);
        break;
    default:
        missing = shaper.is_owned ? NULL : add_wait(shaper, &children, type, known);
    }
    if (!shaper.is_owned)
        add_shape(shaper, rules, as_leaf(shaper, type, keep_rules(shaper, &children)), 0);
    return missing;
}

static void add_struct(struct shaper shaper, rule_list *rules, const struct type *type)
{
    if (add_wide_pointer(shaper, rules, type) || add_selection(shaper, rules, type))
        return;
    const char *path = rust_type_path(type);
    bool is_known = false;
    for (const struct known_future *known = NULL; (known = known_futures_next(path, known));) {
        if (known->role == KNOWN_HINT || known->role == KNOWN_METHOD)
            continue;
        is_known = true;
        const char *missing = add_known(shaper, rules, type, known);
        if (missing)
            add_missing(shaper, type, missing);
    }
    if (is_known || !rust_type_is_coroutine(type)) {
        if (!is_known)
            add_members(shaper, rules, type, true);
        add_hints(rules, path);
        return;
    }
    add_rule(shaper, rules,
             (struct link_rule){RULE_FRAME, .type = rustc_future_type(shaper.catalog, type)});
}

static const struct link_shape *shape_of(struct shaper shaper, const struct type *type)
{
    struct catalog *catalog = shaper.catalog;
    struct arena *arena = &catalog->program->arena;
    uint64_t key = (uintptr_t)type | shaper.is_owned;
    const struct link_shape *shape = word_map_get_pointer(&catalog->shapes, key);
    // A type that leads back to itself other than through a coroutine is data, such as a tree.
    if (shape || !type->size || shaper.depth++ > DEEPEST_TYPE ||
        !arena_check(arena, word_map_set(&catalog->shapes, key, (uintptr_t)&nothing)))
        return shape ? shape : &nothing;

    rule_list rules = {0};
    if (type->kind == TYPE_STRUCT) {
        add_struct(shaper, &rules, type);
    } else if (type->kind == TYPE_POINTER && may_follow(shaper, type)) {
        add_rule(shaper, &rules,
                 (struct link_rule){RULE_POINTER, .inner = shape_of(shaper, type_target(type))});
    } else if (type->kind == TYPE_ARRAY) {
        const struct link_shape *inner = shape_of(shaper, type->target);
        add_rule(shaper, &rules,
                 (struct link_rule){RULE_ARRAY, .is_branch = leads_to_frames(inner),
                                    .count = type->size / MAX(type->target->size, 1),
                                    .stride = type->target->size, .inner = inner});
    }
    shape = keep_rules(shaper, &rules);
    arena_check(arena, word_map_set(&catalog->shapes, key, (uintptr_t)shape));
    return shape;
}

const struct link_shape *rustc_awaited_shape(struct catalog *catalog, const struct type *future)
{
    return shape_of((struct shaper){catalog}, future);
}

/// The tuples of join! and select! hold what the await polls, and what it has finished with.
static bool is_polled_tuple(const struct member *member)
{
    return text_starts_with(member->name, "futures") && text_starts_with(member->type->name, "(");
}

/// A coroutine that has started is pinned, so it is where it seems to be.
static const struct link_shape *only_started(struct shaper shaper, const struct link_shape *shape)
{
    rule_list rules = {0};
    VECTOR_EACH (rule, shape) {
        struct link_rule guard = *rule;
        if (rule->kind == RULE_FRAME) {
            const struct variant_part *part = type_variants(rule->type->layout);
            guard = (struct link_rule){
                RULE_IF, .other = rule->offset + (int64_t)part->tag.offset, .other_size = 1,
                .test = {1, true, UINT8_MAX, STATE_UNRESUMED}, .inner = only_rule(shaper, *rule)};
        } else {
            guard.inner = rule->kind == RULE_IF ? only_started(shaper, rule->inner) : &nothing;
        }
        add_rule(shaper, &rules, guard);
    }
    return keep_rules(shaper, &rules);
}

static void add_as_owned(struct shaper shaper, rule_list *rules, const struct link_shape *shape)
{
    add_rule(shaper, rules,
             (struct link_rule){RULE_ARRAY, .is_owned = true, .may_be_awaited = true, .count = 1,
                                .inner = shape});
}

static void add_owned(struct shaper shaper, rule_list *rules, const struct frame_state *state,
                      const struct saved_value *value)
{
    const struct member *member = value->member;
    const struct link_shape *shape =
        is_polled_tuple(member) ? &nothing : shape_of(shaper, member->type);
    if (!shape->count)
        return;
    struct value_place place = rustc_place_of(state, value);
    shape = shifted(shaper, shape, member->offset);
    // One with nothing to drop may seem to have been moved.
    if (place.doubt && !value->is_captured)
        add_as_owned(shaper, rules, only_started(shaper, shape));
    for (uint32_t i = 0; i < place.flag_count; i++)
        shape = only_rule(
            shaper, (struct link_rule){RULE_IF, .other = place.flags[i], .other_size = 1,
                                       .test = {1, .mask = UINT8_MAX, .low = 1}, .inner = shape});
    if (!place.doubt || place.flag_count)
        add_as_owned(shaper, rules, shape);
}

struct link_shape rustc_state_children(const struct frame_state *state,
                                       const struct member *awaited)
{
    struct shaper shaper = {((struct rust_type *)state->type)->catalog};
    const char *name = state->type->function;
    rule_list rules = {0};
    if (awaited)
        add_shape(shaper, &rules, shape_of(shaper, awaited->type), awaited->offset);
    add_hints(&rules, name);
    for (const struct known_future *known = NULL; (known = known_futures_next(name, known));)
        if (known->role == KNOWN_METHOD)
            add_wait(shaper, &rules, rustc_variant(state->type, STATE_UNRESUMED)->type, known);

    shaper.is_owned = true;
    AUTO_VECTOR saved_values values = {0};
    rustc_list_saved(state, &values);
    VECTOR_EACH (value, &values)
        add_owned(shaper, &rules, state, value);
    return *keep_rules(shaper, &rules);
}
