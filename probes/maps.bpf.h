/// The kernel side's maps. The loader sizes the layout tables to the plan.
#ifndef PROBES_MAPS_BPF_H
#define PROBES_MAPS_BPF_H

#include <awaitscope/probe_tables.h>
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

MAP(types, ARRAY, uint32_t, struct ascope_layout_type, 1);
MAP(rules, ARRAY, uint32_t, struct ascope_layout_rule, 1);
MAP(states, HASH, uint64_t, struct ascope_layout_shape, 1);
MAP(keys, HASH, uint64_t, uint64_t, 1);

GROWING_MAP(trees, uint64_t, struct ascope_probed_tree, 1 << 15);
GROWING_MAP(totals, struct ascope_probed_place, uint64_t, 1 << 16);
GROWING_MAP(tasks, uint64_t, struct ascope_probed_task, 1 << 18);

struct {
    __uint(type, BPF_MAP_TYPE_RINGBUF);
    __uint(max_entries, 1 << 22);
} events SEC(".maps");

#endif
