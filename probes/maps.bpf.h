/// The kernel side's maps, settings and counts.
#ifndef PROBES_MAPS_BPF_H
#define PROBES_MAPS_BPF_H

#include <awaitscope/probes.h>
#include <linux/bpf.h>
#include <stdbool.h>
#include <stddef.h>

#include <bpf/bpf_helpers.h>

#define MAP_WITH(flags, name, kind, key_type, value_type, size)                                    \
    struct {                                                                                       \
        __uint(type, BPF_MAP_TYPE_##kind);                                                         \
        __uint(map_flags, flags);                                                                  \
        __uint(max_entries, size);                                                                 \
        __type(key, key_type);                                                                     \
        __type(value, value_type);                                                                 \
    } name SEC(".maps")
#define MAP(...) MAP_WITH(0, __VA_ARGS__)
#define GROWING_MAP(name, ...) MAP_WITH(BPF_F_NO_PREALLOC, name, HASH, __VA_ARGS__)

GROWING_MAP(types, uint32_t, struct ascope_layout_type, 1 << 16);
GROWING_MAP(rules, uint32_t, struct ascope_layout_rule, 1 << 17);
GROWING_MAP(states, uint64_t, struct ascope_layout_shape, 1 << 17);
GROWING_MAP(keys, uint64_t, uint64_t, 1 << 16);
GROWING_MAP(wanted, uint64_t, uint64_t, 1 << 12);

GROWING_MAP(trees, uint64_t, struct ascope_probed_tree, 1 << 14);
GROWING_MAP(totals, struct ascope_probed_place, uint64_t, 1 << 16);
GROWING_MAP(tasks, uint64_t, struct ascope_probed_task, 1 << 18);

struct {
    __uint(type, BPF_MAP_TYPE_RINGBUF);
    __uint(max_entries, 1 << 22);
} events SEC(".maps");

// As the plan has them.
const volatile bool has_hooks, aggregates, streams, has_resumed_types;
const volatile uint64_t rings, program_start, program_end;
const volatile struct ascope_namespace own_namespace, target_namespace;

struct ascope_probe_counts counts;

static __always_inline void count_loss(void)
{
    __sync_fetch_and_add(&counts.lost, 1);
}

static __noinline void want(uint64_t what)
{
    if (!bpf_map_update_elem(&wanted, &what, &what, BPF_NOEXIST))
        __sync_fetch_and_add(&counts.wanted, 1);
}

/// 0 if it cannot be read.
static __always_inline uint64_t peek(uint64_t address)
{
    uint64_t word;
    bpf_probe_read_user(&word, sizeof word, (void *)address);
    return word;
}

static __always_inline uint32_t thread_in(const volatile struct ascope_namespace *namespace)
{
    struct bpf_pidns_info ids;
    return bpf_get_ns_current_pid_tgid(namespace->device, namespace->inode, &ids, sizeof ids)
               ? (uint32_t)bpf_get_current_pid_tgid()
               : ids.pid;
}

#endif
