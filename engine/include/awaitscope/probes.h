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

/// The tables only grow.
struct ascope_layout_tables {
    const struct ascope_layout_type *types;
    size_t type_count;
    const struct ascope_layout_rule *rules;
    size_t rule_count;
    const struct ascope_layout_state *states;
    size_t state_count;
    const struct ascope_layout_key *keys;
    size_t key_count;
};

struct ascope_probe_plan {
    int pid;
    bool has_hooks;  ///< the sites are theirs
    bool aggregates; ///< events into time by tree, until the probes first come off
    bool streams;    ///< runs and wakes
    bool samples;    ///< CPU time
    bool has_resumed_types;
    uint64_t rings; ///< the address of the list of the recorder's, or 0
    /// The program's own memory, in which an object may have a name. No frame lies below its start.
    uint64_t program_start, program_end;
    const struct ascope_probed_file *files;
    size_t file_count;
    struct ascope_layout_tables tables;
};

struct ascope_probe_counts {
    uint64_t hits;
    uint64_t steps; ///< of the walks at those
    uint64_t lost;  ///< events for which a map or the stream had no room
    uint64_t lost_samples;
    uint64_t wanted; ///< the entries of ASCOPE_MAP_WANTED
};

enum ascope_probe_map {
    ASCOPE_MAP_TREES,  ///< from a hash to a struct ascope_probed_tree
    ASCOPE_MAP_TOTALS, ///< from a struct ascope_probed_place to nanoseconds
    ASCOPE_MAP_TASKS,  ///< from an id to a struct ascope_probed_task
    ASCOPE_MAP_WANTED, ///< its keys are what the tables have been found to lack
};

/// Everything in the kernel hangs on descriptors, so nothing outlasts the tracer's process.
struct ascope_probes;

/// Errors are the module's own, and last until its next call.
struct ascope_probe_operations {
    /// The plan must outlast the probes. Destroy them even if this fails.
    const struct ascope_error *(*load)(const struct ascope_probe_plan *plan,
                                       struct ascope_probes **probes);
    /// Passes on what the plan's tables have gained. What has no room stays unknown to the kernel.
    void (*update)(struct ascope_probes *probes);
    /// The probes all start to count at one moment, and stop likewise.
    const struct ascope_error *(*attach)(struct ascope_probes *probes);
    void (*detach)(struct ascope_probes *probes);
    /// Samples these threads and all that they start, in place of any earlier ones, once in each
    /// `period` of their CPU time.
    const struct ascope_error *(*sample)(struct ascope_probes *probes, const int *threads,
                                         size_t count, uint64_t period);
    struct ascope_probe_counts (*count)(const struct ascope_probes *probes);
    /// Gives the events that have been streamed, with CLOCK_MONOTONIC for their ticks.
    void (*drain)(struct ascope_probes *probes,
                  void (*take)(void *context, const struct ascope_ring_event *event),
                  void *context);
    void (*drain_samples)(struct ascope_probes *probes,
                          void (*take)(void *context, const struct ascope_cpu_sample *sample),
                          void *context);
    void (*read_map)(struct ascope_probes *probes, enum ascope_probe_map map,
                     void (*take)(void *context, const void *key, const void *value),
                     void *context);
    void (*destroy)(struct ascope_probes *probes); ///< accepts NULL
};

/// The one symbol that the module exports.
extern const struct ascope_probe_operations ascope_probe_operations;

#endif
