/// Walks a suspended task's frames by the engine's layout tables, and files the tree by its hash.
#ifndef PROBES_TREE_WALK_BPF_H
#define PROBES_TREE_WALK_BPF_H

#include "maps.bpf.h"

enum { DEEPEST_WALK = 128, MOST_STEPS = 4096 };

/// The rules that are still to be applied to one object, or to each of an array's.
struct visit {
    uint64_t address;
    uint64_t stride;
    uint64_t count;
    uint64_t kept;
    struct ascope_layout_shape shape;
    uint32_t next;
    uint16_t parent;
    uint16_t is_in_list; ///< `kept` is then the list's first node
};

struct walk {
    struct ascope_probed_tree tree;
    struct visit visits[DEEPEST_WALK];
    uint64_t depth;
    uint64_t hash;
    uint64_t wait_list;
    uint64_t resumed;       ///< the address of a frame to end at, or 0
    uint64_t resumed_index; ///< plus one, once it has been reached
    uint64_t has_found;     ///< a frame with states, or a wait
    uint64_t is_leaf_a_library;
};

// Too large for the stack. A uprobe's program can be preempted, so a processor's own would not do.
MAP(walks, LRU_HASH, uint32_t, struct walk, 256);
static struct walk empty_walk;

/// The thread's own, or NULL.
static __noinline struct walk *own_walk(void)
{
    uint32_t thread = bpf_get_current_pid_tgid();
    struct walk *walk = bpf_map_lookup_elem(&walks, &thread);
    if (walk)
        return walk;
    bpf_map_update_elem(&walks, &thread, &empty_walk, BPF_ANY);
    return bpf_map_lookup_elem(&walks, &thread);
}

static __always_inline void begin_walk(struct walk *walk, enum ascope_tree_kind kind,
                                       uint64_t address, uint64_t key)
{
    walk->depth = walk->resumed = walk->resumed_index = walk->has_found = 0;
    walk->tree.count = walk->tree.wait_count = 0;
    walk->tree.is_incomplete = walk->tree.waits_for_all = false;
    walk->hash = walk->tree.root_key = key;
    walk->tree.address = address;
    walk->tree.kind = kind;
}

static __always_inline void mix(struct walk *walk, uint64_t word)
{
    walk->hash = (walk->hash ^ walk->hash >> 29 ^ word) * 0x9e3779b97f4a7c15 + 1;
}

static __always_inline void give_up(struct walk *walk)
{
    walk->tree.is_incomplete = true;
    walk->depth = 0;
}

// The verifier goes through a global function once, and not for each call.
uint64_t load(struct walk *walk, uint64_t address, uint64_t size);
int push(struct walk *walk, const struct visit *visit);
int enter_frame(struct walk *walk, uint32_t index, uint64_t address, uint32_t parent);

__noinline uint64_t load(struct walk *walk, uint64_t address, uint64_t size)
{
    uint64_t number = 0;
    if (!walk)
        return 0;
    if (size > sizeof number || bpf_probe_read_user(&number, size, (void *)address))
        walk->tree.is_incomplete = true;
    if (walk->tree.kind != ASCOPE_TREE_READING)
        return number;
    uint64_t count = walk->tree.count;
    barrier_var(count);
    if (count >= ASCOPE_TREE_READS) {
        give_up(walk);
        return 0;
    }
    walk->tree.reads[count] =
        (struct ascope_probed_read){address | size << ASCOPE_READ_SIZE_SHIFT, number};
    walk->tree.count = count + 1;
    return number;
}

__noinline int push(struct walk *walk, const struct visit *visit)
{
    if (!walk || !visit || !visit->address || !visit->count ||
        visit->shape.first == visit->shape.end)
        return 0;
    uint64_t depth = walk->depth;
    if (depth >= DEEPEST_WALK) {
        give_up(walk);
        return 0;
    }
    walk->visits[depth] = *visit;
    walk->visits[depth].next = visit->shape.first;
    walk->depth = depth + 1;
    return 0;
}

/// Returns the frame's index, or ASCOPE_TREE_ROOT if there is no room.
static __always_inline uint32_t list_frame(struct walk *walk, struct ascope_probed_frame frame)
{
    uint64_t count = walk->tree.count;
    barrier_var(count);
    if (count >= ASCOPE_TREE_FRAMES) {
        give_up(walk);
        return ASCOPE_TREE_ROOT;
    }
    walk->tree.frames[count] = frame;
    walk->tree.count = count + 1;
    return count;
}

__noinline int enter_frame(struct walk *walk, uint32_t index, uint64_t address, uint32_t parent)
{
    const struct ascope_layout_type *type = bpf_map_lookup_elem(&types, &index);
    if (!walk)
        return 0;
    walk->tree.is_incomplete |= !type;
    if (!type)
        return 0;
    uint32_t number =
        type->state_size ? load(walk, address + type->state_offset, type->state_size) : 0;
    uint64_t key = (uint64_t)index << 32 | number, last = key | ASCOPE_LAST_STATE;
    const struct ascope_layout_shape *children = bpf_map_lookup_elem(&states, &key);
    bool is_resumed = address == walk->resumed;
    // A state that is not listed is that of a finished frame.
    if (!children && !is_resumed) {
        if (!bpf_map_lookup_elem(&states, &last)) {
            walk->tree.is_incomplete = true;
            want(ASCOPE_WANTS_STATES | index);
        }
        return 0;
    }
    mix(walk, key | (uint64_t)parent << 48);
    walk->has_found |= type->state_size;
    if (walk->tree.kind != ASCOPE_TREE_READING &&
        (parent = list_frame(walk, (struct ascope_probed_frame){parent, index, number})) ==
            ASCOPE_TREE_ROOT)
        return 0;
    if (is_resumed) {
        walk->resumed_index = parent + 1;
        walk->depth = 0;
    } else if (children) {
        push(walk, &(struct visit){address, .count = 1, .shape = *children, .parent = parent});
    }
    return 0;
}

/// The index of a key's type, or one that no type has.
static __always_inline uint32_t find_key(uint64_t key)
{
    const uint64_t *type = bpf_map_lookup_elem(&keys, &key);
    if (!type)
        want(key);
    return type ? *type : ASCOPE_TYPE_TO_COME;
}

static __always_inline void enter_keyed(struct walk *walk, uint64_t key, uint64_t address,
                                        uint32_t parent)
{
    if (address && key)
        enter_frame(walk, find_key(key), address, parent);
}

/// `visit` is of the one object that the rule is for.
int apply(struct walk *walk, struct visit *visit, const struct ascope_layout_rule *rule);

__noinline int apply(struct walk *walk, struct visit *visit, const struct ascope_layout_rule *rule)
{
    if (!walk || !visit || !rule)
        return 0;
    uint8_t step = rule->step;
    uint64_t object = visit->address, address = object + rule->offset;
    if (step == ASCOPE_STEP_POINTER || step == ASCOPE_STEP_KEYED_POINTER ||
        step == ASCOPE_STEP_SLICE)
        address = load(walk, address, sizeof address);
    uint64_t other = rule->other_size ? load(walk, object + rule->other, rule->other_size)
                                      : object + rule->other;
    if (step == ASCOPE_STEP_FRAME)
        return enter_frame(walk, rule->type, address, visit->parent);
    if (step == ASCOPE_STEP_KEYED || step == ASCOPE_STEP_KEYED_POINTER) {
        enter_keyed(walk, other, address, visit->parent);
        return 0;
    }
    if (step == ASCOPE_STEP_WAIT) {
        // Any other object would make a tree of its own, and be shown like all the rest.
        mix(walk, visit->kept - program_start < program_end - program_start ? visit->kept : 0);
        walk->has_found = true;
        return 0;
    }
    if (step == ASCOPE_STEP_IF &&
        (((other - rule->low) & rule->mask) <= rule->span) == rule->is_negated)
        return 0;
    if (step == ASCOPE_STEP_LIST) {
        visit->kept = visit->is_in_list ? visit->kept : object;
        visit->address = other == visit->kept ? 0 : other;
        visit->is_in_list = true;
        push(walk, visit);
    }
    *visit = (struct visit){step == ASCOPE_STEP_KEPT ? visit->kept : address,
                            rule->stride,
                            step == ASCOPE_STEP_SLICE ? other : rule->count,
                            step == ASCOPE_STEP_KEEP ? other : visit->kept,
                            rule->inner,
                            .parent = visit->parent};
    return push(walk, visit);
}

static long take_step(uint32_t step __attribute__((unused)), struct walk **context)
{
    struct walk *walk = *context;
    uint64_t top = walk->depth - 1;
    barrier_var(top);
    if (top >= DEEPEST_WALK)
        return 1;
    struct visit *visit = &walk->visits[top];
    uint32_t index = visit->next++;
    struct visit one = {visit->address,          .count = 1,
                        .kept = visit->kept,     .shape = {index, index + 1},
                        .parent = visit->parent, .is_in_list = visit->is_in_list};
    if (visit->next == visit->shape.end) {
        visit->next = visit->shape.first;
        visit->address += visit->stride;
        walk->depth -= !--visit->count;
    }
    const struct ascope_layout_rule *rule = bpf_map_lookup_elem(&rules, &index);
    if (!rule) {
        give_up(walk);
        return 1;
    }
    if (walk->tree.kind == ASCOPE_TREE_READING)
        mix(walk, index);
    apply(walk, &one, rule);
    return 0;
}

/// Returns the number of steps.
static __noinline uint64_t descend(struct walk *walk)
{
    enter_keyed(walk, walk->tree.root_key, walk->tree.address, ASCOPE_TREE_ROOT);
    uint64_t steps = bpf_loop(MOST_STEPS, take_step, &walk, 0);
    walk->tree.is_incomplete |= walk->depth != 0;
    return steps;
}

/// Returns the tree's hash, or 0 if there is no room for it.
static __noinline uint64_t file_tree(struct walk *walk, uint64_t steps)
{
    __sync_fetch_and_add(&counts.steps, steps);
    mix(walk, walk->tree.is_incomplete << 1 | walk->tree.waits_for_all);
    uint64_t hash = walk->hash;
    if (bpf_map_lookup_elem(&trees, &hash))
        return hash;
    bpf_map_update_elem(&trees, &hash, &walk->tree, BPF_NOEXIST);
    if (bpf_map_lookup_elem(&trees, &hash))
        return hash;
    count_loss();
    return 0;
}

#endif
