/// What becomes of an event: it is streamed, and it moves a task's account from place to place.
#ifndef PROBES_ACCOUNTS_BPF_H
#define PROBES_ACCOUNTS_BPF_H

#include "maps.bpf.h"

uint64_t attachment; // counts them; 0 while the probes are to do nothing

/// An account that has missed events is of no use.
static __always_inline bool keeps_accounts(void)
{
    return aggregates && attachment == 1;
}

static __noinline void stream(uint16_t kind, uint64_t task, uint64_t detail)
{
    struct ascope_ring_event event = {bpf_ktime_get_ns(), task, detail, thread_in(&own_namespace),
                                      .kind = kind};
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

#endif
