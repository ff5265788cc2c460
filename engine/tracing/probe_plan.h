/// Where probes go in a program, and the layout tables by which they walk its frames.
#ifndef ENGINE_TRACING_PROBE_PLAN_H
#define ENGINE_TRACING_PROBE_PLAN_H

#include "snapshot/walker.h"

#include <awaitscope/probes.h>

struct probe_plan {
    struct ascope_probe_plan plan; ///< made by probe_plan_finish()
    struct walker *walker;         ///< whose program's arena records a failed allocation
    VECTOR(struct ascope_probed_file) files;
    VECTOR(struct ascope_layout_type) types;
    VECTOR(struct ascope_layout_rule) rules;
    VECTOR(struct ascope_layout_state) states;
    VECTOR(struct ascope_layout_key) keys;
    VECTOR(struct frame_type *) frame_types; ///< for each of `types`
    struct word_map type_index;              ///< from those, plus one
    struct word_map shapes;                  ///< from a link_shape to its first rule, plus one
    struct word_map resumed_types;           ///< by resume function
    bool has_wakes;
};

/// In probe_sites.c. The first adds the hooks' USDT probes, and the second the functions that run
/// and wake the tasks of any other program.
void probe_plan_add_hooks(struct probe_plan *plan);
void probe_plan_add_functions(struct probe_plan *plan, bool needs_polls);
void probe_plan_finish(struct probe_plan *plan);
void probe_plan_deinit(struct probe_plan *plan);

/// In probe_layouts.c: compiles the ways down from every keyed type. False if the kernel side could
/// not follow them all.
bool probe_plan_add_keyed_layouts(struct probe_plan *plan);
/// Adds the way up from a type that is known by its resume function.
void probe_plan_add_resumed_type(struct probe_plan *plan, struct frame_type *type);

static inline bool probe_plan_check(struct probe_plan *plan, bool allocated)
{
    return walker_check(plan->walker, allocated);
}

#endif
