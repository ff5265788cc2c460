/// Walks a suspended task's frames by the engine's layout tables, and files the tree by its hash.
#ifndef PROBES_TREE_WALK_BPF_H
#define PROBES_TREE_WALK_BPF_H

#include "maps.bpf.h"

enum { DEEPEST_WALK = 128, MOST_STEPS = 4096, MOST_WAITS_READ = 32 };

/// The rules that are still to be applied to one object, or to each of an array's.
struct visit {
    uint64_t address;
    uint64_t stride;
    uint64_t count;
    struct ascope_layout_shape shape;
    uint32_t next;
    uint32_t parent;
};

struct walk {
    struct ascope_probed_tree tree;
    struct visit visits[DEEPEST_WALK];
    uint64_t depth;
    uint64_t hash;
    uint64_t wait_list;
};

// Too large for the stack. A uprobe's program can be preempted, so a processor's own would not do.
MAP(walks, LRU_HASH, uint32_t, struct walk, 256);
static struct walk empty_walk;

static __always_inline void mix(struct walk *walk, uint64_t word)
{
    walk->hash = (walk->hash ^ walk->hash >> 29 ^ word) * 0x9e3779b97f4a7c15 + 1;
}

static __always_inline uint64_t load(struct walk *walk, uint64_t address, uint64_t size)
{
    uint64_t number = 0;
    barrier_var(size);
    if (size > sizeof number || bpf_probe_read_user(&number, size, (void *)address))
        walk->tree.is_incomplete = true;
    return number;
}

static __always_inline void push(struct walk *walk, struct visit visit)
{
    uint64_t depth = walk->depth;
    if (!visit.address || !visit.count || visit.shape.first == visit.shape.end)
        return;
    if (depth >= DEEPEST_WALK) {
        walk->tree.is_incomplete = true;
        return;
    }
    visit.next = visit.shape.first;
    walk->visits[depth] = visit;
    walk->depth = depth + 1;
}

static __noinline void enter_frame(struct walk *walk, uint32_t index, uint64_t address,
                                   uint32_t parent)
{
    const struct ascope_layout_type *type = bpf_map_lookup_elem(&types, &index);
    if (!type) {
        walk->tree.is_incomplete = true;
        return;
    }
    uint32_t number =
        type->state_size ? load(walk, address + type->state_offset, type->state_size) : 0;
    uint64_t key = (uint64_t)index << 32 | number;
    // A state that is not listed is that of a finished frame.
    const struct ascope_layout_shape *children = bpf_map_lookup_elem(&states, &key);
    if (!children)
        return;
    uint64_t count = walk->tree.frame_count;
    barrier_var(count);
    if (count >= ASCOPE_TREE_FRAMES) {
        walk->tree.is_incomplete = true;
        walk->depth = 0;
        return;
    }
    walk->tree.frames[count] = (struct ascope_probed_frame){parent, index, number};
    walk->tree.frame_count = count + 1;
    mix(walk, key | (uint64_t)parent << 48);
    push(walk, (struct visit){address, 0, 1, *children, 0, count});
}

static __always_inline void enter_keyed(struct walk *walk, uint64_t key, uint64_t address,
                                        uint32_t parent)
{
    const uint64_t *type = bpf_map_lookup_elem(&keys, &key);
    if (address && key)
        enter_frame(walk, type ? *type : UINT32_MAX, address, parent);
}

static long take_step(uint32_t step __attribute__((unused)), struct walk **context)
{
    struct walk *walk = *context;
    uint64_t top = walk->depth - 1;
    barrier_var(top);
    if (top >= DEEPEST_WALK)
        return 1;
    struct visit *visit = &walk->visits[top];
    uint32_t index = visit->next++, parent = visit->parent;
    uint64_t object = visit->address;
    if (visit->next == visit->shape.end) {
        visit->next = visit->shape.first;
        visit->address += visit->stride;
        walk->depth -= !--visit->count;
    }
    const struct ascope_layout_rule *rule = bpf_map_lookup_elem(&rules, &index);
    if (!rule)
        return 1;
    uint64_t address = object + rule->offset;
    if (rule->step == ASCOPE_STEP_POINTER || rule->step == ASCOPE_STEP_KEYED_POINTER ||
        rule->step == ASCOPE_STEP_SLICE)
        address = load(walk, address, sizeof address);
    uint64_t other = rule->other_size ? load(walk, object + rule->other, rule->other_size) : 0;
    if (rule->step == ASCOPE_STEP_FRAME)
        enter_frame(walk, rule->type, address, parent);
    else if (rule->step == ASCOPE_STEP_KEYED || rule->step == ASCOPE_STEP_KEYED_POINTER)
        enter_keyed(walk, other, address, parent);
    else
        push(walk, (struct visit){address, rule->stride,
                                  rule->step == ASCOPE_STEP_SLICE ? other : rule->count,
                                  rule->inner, 0, parent});
    return 0;
}

/// Leaves out what would make a tree of its own for every descriptor and deadline.
static __always_inline void add_wait(struct walk *walk, uint64_t wait)
{
    uint64_t kind = wait >> ASCOPE_WAIT_KIND_SHIFT, count = walk->tree.wait_count;
    if (kind >= ASCOPE_WAIT_TASK && kind <= ASCOPE_WAIT_WRITABLE)
        wait = kind << ASCOPE_WAIT_KIND_SHIFT;
    barrier_var(count);
    if (!kind || count >= ASCOPE_TREE_WAITS ||
        (count && walk->tree.waits[(count - 1) % ASCOPE_TREE_WAITS] == wait))
        return;
    walk->tree.waits[count] = wait;
    walk->tree.wait_count = count + 1;
    mix(walk, wait);
}

static long add_listed_wait(uint32_t index, struct walk **context)
{
    struct walk *walk = *context;
    uint64_t first = walk->wait_list + sizeof(struct ascope_wait_list);
    add_wait(walk, load(walk, first + index * sizeof(uint64_t), sizeof(uint64_t)));
    return 0;
}

/// Returns the tree's hash, or 0 if there is no room for it.
static __noinline uint64_t file_tree(uint64_t frame, uint64_t key, uint64_t wait)
{
    uint32_t thread = bpf_get_current_pid_tgid();
    struct walk *walk = bpf_map_lookup_elem(&walks, &thread);
    if (!walk) {
        bpf_map_update_elem(&walks, &thread, &empty_walk, BPF_ANY);
        if (!(walk = bpf_map_lookup_elem(&walks, &thread)))
            return 0;
    }
    uint64_t kind = wait >> ASCOPE_WAIT_KIND_SHIFT;
    walk->depth = walk->tree.frame_count = walk->tree.wait_count = walk->tree.is_incomplete = 0;
    walk->hash = walk->tree.root_key = key;
    walk->tree.waits_for_all = kind == ASCOPE_WAIT_ALL_OF;
    enter_keyed(walk, key, frame, ASCOPE_TREE_ROOT);
    bpf_loop(MOST_STEPS, take_step, &walk, 0);
    walk->tree.is_incomplete |= walk->depth != 0;
    if (kind >= ASCOPE_WAIT_ANY_OF) {
        walk->wait_list = wait - (kind << ASCOPE_WAIT_KIND_SHIFT);
        uint32_t count =
            load(walk, walk->wait_list + offsetof(struct ascope_wait_list, count), sizeof count);
        bpf_loop(count < MOST_WAITS_READ ? count : MOST_WAITS_READ, add_listed_wait, &walk, 0);
    } else {
        add_wait(walk, wait);
    }
    mix(walk, walk->tree.is_incomplete << 1 | walk->tree.waits_for_all);
    uint64_t hash = walk->hash;
    if (!bpf_map_lookup_elem(&trees, &hash))
        bpf_map_update_elem(&trees, &hash, &walk->tree, BPF_NOEXIST);
    return bpf_map_lookup_elem(&trees, &hash) ? hash : 0;
}

#endif
