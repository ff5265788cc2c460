/// How a trace reaches eBPF. The engine makes a plan; a module that links libbpf carries it out.
#ifndef AWAITSCOPE_PROBES_H
#define AWAITSCOPE_PROBES_H

#include <awaitscope/error.h>
#include <awaitscope/probe_tables.h>
#include <stdbool.h>
#include <stddef.h>

/// The instructions to probe in one file.
struct ascope_probed_file {
    int descriptor;
    uint64_t *offsets;
    uint64_t *cookies;
    size_t count;
};

struct ascope_probe_plan {
    int pid;
    bool aggregates; ///< the hooks' events, into time by tree
    bool streams;    ///< the hooks' events; all others always are
    const struct ascope_probed_file *files;
    size_t file_count;
    const struct ascope_layout_type *types;
    size_t type_count;
    const struct ascope_layout_rule *rules;
    size_t rule_count;
    const struct ascope_layout_state *states;
    size_t state_count;
    const struct ascope_layout_key *keys;
    size_t key_count;
};

struct ascope_probe_counts {
    uint64_t hits;
    uint64_t lost; ///< events for which a map or the stream had no room
};

enum ascope_probe_map {
    ASCOPE_MAP_TREES,  ///< from a hash to a struct ascope_probed_tree
    ASCOPE_MAP_TOTALS, ///< from a struct ascope_probed_place to nanoseconds
    ASCOPE_MAP_TASKS,  ///< from an id to a struct ascope_probed_task
};

/// Everything in the kernel hangs on descriptors, so nothing outlasts the tracer's process.
struct ascope_probes;

/// Errors are the module's own, and last until its next call.
struct ascope_probe_operations {
    /// The plan must outlast the probes. Destroy them even if this fails.
    const struct ascope_error *(*load)(const struct ascope_probe_plan *plan,
                                       struct ascope_probes **probes);
    /// The probes all start to count at one moment, and stop likewise.
    const struct ascope_error *(*attach)(struct ascope_probes *probes);
    void (*detach)(struct ascope_probes *probes);
    struct ascope_probe_counts (*count)(const struct ascope_probes *probes);
    /// Gives the events that have been streamed, with CLOCK_MONOTONIC for their ticks.
    void (*drain)(struct ascope_probes *probes,
                  void (*take)(void *context, const struct ascope_ring_event *event),
                  void *context);
    void (*read_map)(struct ascope_probes *probes, enum ascope_probe_map map,
                     void (*take)(void *context, const void *key, const void *value),
                     void *context);
    void (*destroy)(struct ascope_probes *probes); ///< accepts NULL
};

/// The one symbol that the module exports.
extern const struct ascope_probe_operations ascope_probe_operations;

#endif
