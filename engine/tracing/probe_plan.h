/// Where probes go in a program, and the layout tables by which they walk its frames.
#ifndef ENGINE_TRACING_PROBE_PLAN_H
#define ENGINE_TRACING_PROBE_PLAN_H

#include "snapshot/walker.h"

#include <awaitscope/probes.h>

struct probe_plan {
    struct ascope_probe_plan plan; ///< its files and tables are set by probe_plan_publish()
    struct walker *walker;         ///< whose program's arena records a failed allocation
    VECTOR(struct ascope_probed_file) files;
    VECTOR(struct ascope_layout_type) types;
    VECTOR(struct ascope_layout_rule) rules;
    VECTOR(struct ascope_layout_state) states;
    VECTOR(struct ascope_layout_key) keys;
    VECTOR(struct frame_type *) frame_types; ///< for each of `types`
    struct word_map type_index;              ///< from those, plus one
    struct word_map shapes;                  ///< from a link_shape to its first rule, plus one
    struct word_map types_by_key;
    struct word_map compiled; ///< the indices of the types whose states are
    struct word_map supplied; ///< what the kernel has asked for
    bool has_wakes;
};

/// In probe_sites.c. The first adds the hooks' USDT probes, and the second the functions that run
/// and wake the tasks of any other program.
void probe_plan_add_hooks(struct probe_plan *plan);
void probe_plan_add_functions(struct probe_plan *plan, bool has_resumes);
/// Makes all that has been added part of the plan for the kernel.
void probe_plan_publish(struct probe_plan *plan);
void probe_plan_deinit(struct probe_plan *plan);

/// In probe_layouts.c: compiles the ways down from every described type. False if the kernel side
/// could not follow them all.
bool probe_plan_add_keyed_layouts(struct probe_plan *plan);
/// Compiles the ways down from the tasks with headers that have been seen, as far as is quick.
void probe_plan_add_polled_layouts(struct probe_plan *plan);
/// Adds the ways up from the types that are known by their resume functions: from all of them if
/// `takes_all` or they are few, or else from those that have been seen. Returns whether there are
/// any.
bool probe_plan_add_resumed_layouts(struct probe_plan *plan, bool takes_all);
/// Adds what the kernel has asked for.
void probe_plan_supply(struct probe_plan *plan, uint64_t wanted);
/// Whether the kernel's way up from each C++ frame of the last capture leads where the capture's
/// did.
bool probe_plan_ascends_rightly(const struct probe_plan *plan);

static inline bool probe_plan_check(struct probe_plan *plan, bool allocated)
{
    return walker_check(plan->walker, allocated);
}

#endif
