/// The accounts of tasks whose runtime calls the hooks.
#ifndef PROBES_HOOK_EVENTS_BPF_H
#define PROBES_HOOK_EVENTS_BPF_H

#include "accounts.bpf.h"
#include "tree_walk.bpf.h"

enum { MOST_WAITS_READ = 32 };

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

static __always_inline void add_waits(struct walk *walk, uint64_t wait)
{
    uint64_t kind = wait >> ASCOPE_WAIT_KIND_SHIFT;
    walk->tree.waits_for_all = kind == ASCOPE_WAIT_ALL_OF;
    if (kind < ASCOPE_WAIT_ANY_OF) {
        add_wait(walk, wait);
        return;
    }
    walk->wait_list = wait - (kind << ASCOPE_WAIT_KIND_SHIFT);
    uint32_t count =
        load(walk, walk->wait_list + offsetof(struct ascope_wait_list, count), sizeof count);
    bpf_loop(count < MOST_WAITS_READ ? count : MOST_WAITS_READ, add_listed_wait, &walk, 0);
}

static __always_inline void begin_recorded_walk(struct walk *walk, uint64_t record)
{
    uint64_t frame = record + offsetof(struct ascope_task_record, frames);
    if (peek(record) & ASCOPE_STATUS_SECOND_FRAME)
        frame += sizeof(struct ascope_frame_reference);
    begin_walk(walk, ASCOPE_TREE_DESCENT, peek(frame),
               peek(frame + offsetof(struct ascope_frame_reference, type)));
}

static __always_inline void suspend(struct ascope_probed_task *task, uint64_t now, uint64_t record,
                                    uint64_t wait, enum ascope_probed_activity activity)
{
    struct walk *walk = own_walk();
    uint64_t tree = 0;
    if (walk) {
        begin_recorded_walk(walk, record);
        uint64_t steps = descend(walk);
        add_waits(walk, wait);
        tree = file_tree(walk, steps);
    } else {
        count_loss();
    }
    move(task, now, tree, tree ? activity : ASCOPE_PROBED_GONE);
}

static __always_inline bool is_parked(uint64_t record)
{
    return (peek(record) & ASCOPE_STATUS_STATE_MASK) == ASCOPE_RECORD_PARKED;
}

static __always_inline void account_for_hook(enum ascope_event_kind kind, uint64_t id,
                                             uint64_t detail, uint64_t record)
{
    uint64_t now = bpf_ktime_get_ns();
    struct ascope_probed_task *task = bpf_map_lookup_elem(&tasks, &id);
    bool is_new = !task;
    if (is_new) {
        if (kind == ASCOPE_EVENT_WAKE && !is_parked(record))
            return;
        struct ascope_probed_task first = {.first_event = kind == ASCOPE_EVENT_SPAWN ? 0 : now};
        bpf_map_update_elem(&tasks, &id, &first, BPF_NOEXIST);
        if (!(task = bpf_map_lookup_elem(&tasks, &id))) {
            count_loss();
            return;
        }
    }
    if (kind == ASCOPE_EVENT_SPAWN || kind == ASCOPE_EVENT_RUN) {
        task->is_woken = false;
        move(task, now, detail,
             kind == ASCOPE_EVENT_RUN ? ASCOPE_PROBED_RUNNING : ASCOPE_PROBED_NEW);
    } else if (kind == ASCOPE_EVENT_FINISH) {
        move(task, now, 0, ASCOPE_PROBED_GONE);
        if (!task->first_event)
            bpf_map_delete_elem(&tasks, &id);
    } else if (kind != ASCOPE_EVENT_WAKE || is_new) {
        bool waits = kind == ASCOPE_EVENT_PARK && !task->is_woken;
        suspend(task, now, record, waits ? detail : 0,
                waits ? ASCOPE_PROBED_WAITING : ASCOPE_PROBED_READY);
    } else if (task->place.activity == ASCOPE_PROBED_WAITING) {
        move(task, now, task->place.where, ASCOPE_PROBED_READY);
    } else {
        task->is_woken = true;
    }
}

#endif
