/// The kernel side: one program for every site, whose cookie says what has happened there.
#include "tree_walk.bpf.h"

#include <asm/ptrace.h>

char licence[] SEC("license") = "Dual MIT/GPL";

const volatile bool aggregates, streams;
const volatile uint64_t namespace_device, namespace_inode; // the tracer's, for threads' ids

uint64_t attachment; // counts them; 0 while the probes are to do nothing
uint64_t hits, lost;

/// The outermost resume that a thread is in, or the innermost poll.
struct run {
    uint64_t task; ///< 0 for none
    uint64_t stack;
    uint64_t attachment;
};

MAP(runs, LRU_HASH, uint32_t, struct run, 4096);

static __always_inline void count_loss(void)
{
    __sync_fetch_and_add(&lost, 1);
}

static __always_inline struct run *own_run(void)
{
    uint32_t thread = bpf_get_current_pid_tgid();
    struct run *run = bpf_map_lookup_elem(&runs, &thread);
    if (run && run->attachment == attachment)
        return run;
    bpf_map_update_elem(&runs, &thread, &(struct run){.attachment = attachment}, BPF_ANY);
    return bpf_map_lookup_elem(&runs, &thread);
}

static __noinline void stream(enum ascope_event_kind kind, uint64_t task, uint64_t detail)
{
    struct bpf_pidns_info ids;
    if (bpf_get_ns_current_pid_tgid(namespace_device, namespace_inode, &ids, sizeof ids))
        ids.pid = bpf_get_current_pid_tgid();
    struct ascope_ring_event event = {bpf_ktime_get_ns(), task, detail, ids.pid, kind, 0};
    if (bpf_ringbuf_output(&events, &event, sizeof event, BPF_RB_NO_WAKEUP))
        count_loss();
}

/// Adds the time that the task has spent where it is, and puts it elsewhere.
static __noinline void move(struct ascope_probed_task *task, uint64_t now, uint64_t where,
                            enum ascope_probed_activity activity)
{
    struct ascope_probed_place place = task->place;
    uint64_t since = task->since;
    task->place = (struct ascope_probed_place){where, activity};
    task->since = now;
    if (place.activity == ASCOPE_PROBED_GONE || now <= since)
        return;
    uint64_t *total = bpf_map_lookup_elem(&totals, &place);
    if (!total) {
        bpf_map_update_elem(&totals, &place, &(uint64_t){0}, BPF_NOEXIST);
        total = bpf_map_lookup_elem(&totals, &place);
    }
    if (total)
        __sync_fetch_and_add(total, now - since);
    else
        count_loss();
}

static __always_inline void suspend(struct ascope_probed_task *task, uint64_t now, uint64_t record,
                                    uint64_t wait, enum ascope_probed_activity activity)
{
    struct ascope_task_record copy;
    uint64_t tree = 0;
    if (!bpf_probe_read_user(&copy, offsetof(struct ascope_task_record, spawner), (void *)record)) {
        bool is_second = copy.status & ASCOPE_STATUS_SECOND_FRAME;
        tree = is_second ? file_tree(copy.frames[1].address, copy.frames[1].type, wait)
                         : file_tree(copy.frames[0].address, copy.frames[0].type, wait);
    }
    if (!tree)
        count_loss();
    move(task, now, tree, tree ? activity : ASCOPE_PROBED_GONE);
}

static __always_inline bool is_parked(uint64_t record)
{
    uint64_t status = 0;
    bpf_probe_read_user(&status, sizeof status, (void *)record);
    return (status & ASCOPE_STATUS_STATE_MASK) == ASCOPE_RECORD_PARKED;
}

static __always_inline void aggregate(enum ascope_event_kind kind, uint64_t id, uint64_t detail,
                                      uint64_t record)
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

struct ascent {
    uint64_t root;  ///< the outermost frame so far
    uint64_t key;   ///< of the outermost that is not a library's
    uint64_t words; ///< of the root, which are still to be tried
    uint64_t next;  ///< the address of the first of those
};

static __always_inline void try_as_root(struct ascent *ascent, uint64_t frame)
{
    uint64_t resume;
    if (!frame || bpf_probe_read_user(&resume, sizeof resume, (void *)frame))
        return;
    const uint64_t *known = bpf_map_lookup_elem(&keys, &resume);
    uint32_t index = known ? *known : UINT32_MAX;
    const struct ascope_layout_type *type = bpf_map_lookup_elem(&types, &index);
    if (type)
        *ascent = (struct ascent){frame, type->is_library && ascent->key ? ascent->key : resume,
                                  type->parent_words, frame};
}

static long ascend(uint32_t step __attribute__((unused)), struct ascent *ascent)
{
    uint64_t address = ascent->next, frame;
    bool is_link = ascent->words & 1;
    ascent->words >>= 1;
    ascent->next += sizeof frame;
    if (is_link && !bpf_probe_read_user(&frame, sizeof frame, (void *)address) &&
        frame != ascent->root)
        try_as_root(ascent, frame);
    return !ascent->words;
}

/// Return addresses are left alone, so a run ends where the stack is as high as at its start.
static __always_inline void follow_call(enum ascope_probe_role role, uint64_t argument,
                                        uint64_t stack, uint64_t key)
{
    struct run *run = own_run();
    if (!run)
        return;
    if (role == ASCOPE_PROBE_SCHEDULE) {
        stream(ASCOPE_EVENT_WAKE, argument, run->task);
    } else if (role == ASCOPE_PROBE_RETURN) {
        if (!run->task || stack != run->stack)
            return;
        stream(ASCOPE_EVENT_PARK, run->task, 0);
        run->task = 0;
    } else if (!run->task || stack >= run->stack || role == ASCOPE_PROBE_POLL) {
        struct ascent ascent = {argument, key, 0, 0};
        if (role == ASCOPE_PROBE_RESUME) {
            try_as_root(&ascent, argument);
            bpf_loop(MOST_STEPS, ascend, &ascent, 0);
        }
        run->task = ascent.root;
        run->stack = stack;
        stream(ASCOPE_EVENT_RUN, ascent.root, ascent.key);
    }
}

int on_site(struct pt_regs *registers);

SEC("uprobe")
int on_site(struct pt_regs *registers)
{
    if (!attachment)
        return 0;
    __sync_fetch_and_add(&hits, 1);
    uint64_t cookie = bpf_get_attach_cookie(registers);
    uint8_t role = cookie;
    if (role >= ASCOPE_PROBE_RESUME) {
        follow_call(role, registers->rdi, registers->rsp, cookie >> ASCOPE_PROBE_ROLE_BITS);
        return 0;
    }
    if (streams)
        stream(role, registers->rdi, registers->rsi);
    if (aggregates)
        aggregate(role, registers->rdi, registers->rsi, registers->rdx);
    return 0;
}
