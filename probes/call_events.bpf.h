/// Events and accounts from the calls of a program that knows nothing of us. Return addresses are
/// left alone, so a call ends where the stack is as high as at its start.
#ifndef PROBES_CALL_EVENTS_BPF_H
#define PROBES_CALL_EVENTS_BPF_H

#include "accounts.bpf.h"
#include "ascent.bpf.h"
#include "tree_walk.bpf.h"

/// A call that runs a task.
struct run {
    uint64_t task; ///< 0 for none
    uint64_t stack;
    uint64_t frame; ///< the one that it resumes; 0 for a poll
    uint64_t attachment;
};

/// By thread, the outermost resume or the innermost poll, which is what its events tell of.
MAP(runs, LRU_HASH, uint32_t, struct run, 4096);
/// By their place on a stack, all of them.
MAP(calls, LRU_HASH, uint64_t, struct run, 8192);

static __always_inline struct run *own_run(void)
{
    uint32_t thread = bpf_get_current_pid_tgid();
    struct run *run = bpf_map_lookup_elem(&runs, &thread);
    if (run && run->attachment == attachment)
        return run;
    bpf_map_update_elem(&runs, &thread, &(struct run){.attachment = attachment}, BPF_ANY);
    return bpf_map_lookup_elem(&runs, &thread);
}

static __noinline struct ascope_probed_task *open_account(uint64_t id)
{
    static const struct ascope_probed_task empty;
    struct ascope_probed_task *task = bpf_map_lookup_elem(&tasks, &id);
    if (task)
        return task;
    if (!bpf_map_update_elem(&tasks, &id, &empty, BPF_NOEXIST))
        stream(ASCOPE_EVENT_ACCOUNT_OPENED, id, 0);
    if (!(task = bpf_map_lookup_elem(&tasks, &id)))
        count_loss();
    return task;
}

static __noinline void close_account(uint64_t id)
{
    struct ascope_probed_task *task = bpf_map_lookup_elem(&tasks, &id);
    if (task) {
        move(task, bpf_ktime_get_ns(), 0, ASCOPE_PROBED_GONE);
        bpf_map_delete_elem(&tasks, &id);
    }
    stream(ASCOPE_EVENT_ACCOUNT_CLOSED, id, 0);
}

struct ascent {
    struct walk *walk;
    uint64_t next;
};

/// Leaves the root as the tree's address, and as its key the outermost function that is no
/// library's.
static long ascend_once(uint32_t step, struct ascent *ascent)
{
    struct walk *walk = ascent->walk;
    struct link link = {};
    if (!read_link(&link, ascent->next))
        return 1;
    // An eager coroutine is a task until it is awaited. From then on its parent has the time.
    uint64_t child = walk->tree.address;
    if (step && keeps_accounts() && bpf_map_lookup_elem(&tasks, &child) &&
        !bpf_map_delete_elem(&tasks, &child))
        stream(ASCOPE_EVENT_ACCOUNT_CLOSED, child, 0);
    walk->tree.address = link.frame;
    walk->has_found = true;
    if (!step)
        walk->is_leaf_a_library = link.is_library;
    if (!link.is_library || !step)
        walk->tree.root_key = link.resume;
    if (link.type == ASCOPE_TYPE_TO_COME)
        walk->tree.is_incomplete = true;
    else
        list_frame(walk, (struct ascope_probed_frame){0, link.type, link.state});
    mix(walk, (uint64_t)link.type << 32 | link.state);
    ascent->next = link.parent;
    return !link.parent;
}

/// Returns the number of steps. The tree has no address if there is no frame.
static __noinline uint64_t ascend(struct walk *walk, uint64_t frame)
{
    enum { STEPS_A_FRAME = 4 };
    begin_walk(walk, ASCOPE_TREE_ASCENT, 0, 0);
    struct ascent ascent = {walk, frame};
    return STEPS_A_FRAME * bpf_loop(MOST_STEPS / STEPS_A_FRAME, ascend_once, &ascent, 0);
}

/// Returns the tree's hash, or 0 if snapshots must stand in for the walk.
static __always_inline uint64_t file_whole_tree(struct walk *walk, uint64_t steps)
{
    if (walk->has_found && !walk->tree.is_incomplete)
        return file_tree(walk, steps);
    __sync_fetch_and_add(&counts.steps, steps);
    return 0;
}

static __always_inline bool is_suspended(const struct ascope_probed_task *task)
{
    return task->place.activity >= ASCOPE_PROBED_WAITING;
}

static __always_inline void account_for_run(struct walk *walk, const struct run *call, uint64_t key,
                                            uint64_t steps)
{
    struct ascope_probed_task *task = open_account(call->task);
    if (!task)
        return;
    task->key = key;
    // Only now is it known which frame was the leaf: the optimizer may have inlined its start.
    // But a library may end a frame of its own without resuming it, as Asio does an operation's.
    bool is_news =
        call->frame && is_suspended(task) && task->library_depth != walk->tree.count + 1U;
    uint64_t tree = is_news ? file_whole_tree(walk, steps) : 0;
    if (tree)
        task->place.where = tree;
    move(task, bpf_ktime_get_ns(), key, ASCOPE_PROBED_RUNNING);
    task->thread = bpf_get_current_pid_tgid();
    task->leaf = call->frame;
    bpf_map_update_elem(&calls, &call->stack, call, BPF_ANY);
}

/// The place of a task whose poll has ended.
static __always_inline struct ascope_probed_place
place_polled(struct walk *walk, struct ascope_probed_task *task, uint64_t id)
{
    uint32_t index = find_key(task->key);
    const struct ascope_layout_type *type = bpf_map_lookup_elem(&types, &index);
    uint64_t flags = type ? peek(id + type->flags_offset) : 0;
    if (!type || flags & type->busy_flags)
        return (struct ascope_probed_place){};
    begin_walk(walk, ASCOPE_TREE_READING, id, task->key);
    return (struct ascope_probed_place){file_whole_tree(walk, descend(walk)),
                                        flags & type->ready_flags ? ASCOPE_PROBED_READY
                                                                  : ASCOPE_PROBED_WAITING};
}

/// The same after a resume. This stands only if no other comes.
static __always_inline struct ascope_probed_place
place_resumed(struct walk *walk, struct ascope_probed_task *task, uint64_t id)
{
    uint64_t steps = ascend(walk, task->leaf);
    if (walk->tree.address != id)
        steps += ascend(walk, id);
    task->library_depth = walk->is_leaf_a_library ? walk->tree.count : 0;
    return (struct ascope_probed_place){file_whole_tree(walk, steps), ASCOPE_PROBED_WAITING};
}

/// `passed` is the first argument of a tail call, or 0.
static __always_inline void account_for_return(struct walk *walk, uint64_t stack, uint64_t passed)
{
    const struct run *call = bpf_map_lookup_elem(&calls, &stack);
    if (!call)
        return;
    uint64_t id = call->task, frame = call->frame;
    bpf_map_delete_elem(&calls, &stack);
    struct ascope_probed_task *task = bpf_map_lookup_elem(&tasks, &id);
    // Another thread may have gone on with the task before this one has returned.
    if (!task || task->thread != bpf_get_current_pid_tgid())
        return;
    struct ascope_probed_place place = {};
    // A frame that is passed to a function of another kind is being freed.
    if (frame != id || passed != frame)
        place = frame ? place_resumed(walk, task, id) : place_polled(walk, task, id);
    // An inner call that has returned was not the end of the run.
    task->place = (struct ascope_probed_place){task->key, ASCOPE_PROBED_RUNNING};
    if (place.where)
        move(task, bpf_ktime_get_ns(), place.where, place.activity);
    else
        close_account(id);
}

static __always_inline void account_for_wake(uint64_t id)
{
    struct ascope_probed_task *task = bpf_map_lookup_elem(&tasks, &id);
    if (task && task->place.activity == ASCOPE_PROBED_WAITING)
        move(task, bpf_ktime_get_ns(), task->place.where, ASCOPE_PROBED_READY);
}

static __always_inline void account_for_destruction(uint64_t frame)
{
    struct link link = {};
    const struct ascope_probed_task *task = bpf_map_lookup_elem(&tasks, &frame);
    if (task ? is_suspended(task) : read_link(&link, frame) && !link.parent)
        close_account(frame);
}

static __always_inline void begin_call(struct walk *walk, struct run *run, struct run call,
                                       uint64_t vtable_offset)
{
    uint64_t steps = call.frame ? ascend(walk, call.frame) : 0;
    uint64_t key = call.frame ? walk->tree.root_key : peek(call.task + vtable_offset);
    if (call.frame && walk->tree.address)
        call.task = walk->tree.address;
    if (keeps_accounts())
        account_for_run(walk, &call, key, steps);
    if (run->task && call.stack < run->stack && call.frame)
        return;
    *run = call;
    if (streams)
        stream(ASCOPE_EVENT_RUN, call.task, key);
}

static __always_inline void follow_call(enum ascope_probe_role role, uint64_t argument,
                                        uint64_t stack, uint64_t vtable_offset)
{
    struct run *run = own_run();
    struct walk *walk = own_walk();
    if (!run || !walk) {
        count_loss();
    } else if (role == ASCOPE_PROBE_RESUME || role == ASCOPE_PROBE_POLL) {
        uint64_t frame = role == ASCOPE_PROBE_RESUME ? argument : 0;
        begin_call(walk, run, (struct run){argument, stack, frame, attachment}, vtable_offset);
    } else if (role == ASCOPE_PROBE_SCHEDULE) {
        stream(ASCOPE_EVENT_WAKE, argument, run->task);
        if (keeps_accounts())
            account_for_wake(argument);
    } else if (role == ASCOPE_PROBE_RETURN || role == ASCOPE_PROBE_TAIL_CALL) {
        if (keeps_accounts())
            account_for_return(walk, stack, role == ASCOPE_PROBE_TAIL_CALL ? argument : 0);
        if (!run->task || stack != run->stack)
            return;
        if (streams)
            stream(ASCOPE_EVENT_PARK, run->task, 0);
        run->task = 0;
    } else if (keeps_accounts() && role == ASCOPE_PROBE_DESTROY) {
        account_for_destruction(argument);
    } else if (keeps_accounts()) {
        close_account(argument);
    }
}

#endif
