/// Stacks with weights, gathered from any number of snapshots. A zeroed profile is empty.
#ifndef ENGINE_EXPORT_STACK_PROFILE_H
#define ENGINE_EXPORT_STACK_PROFILE_H

#include "analysis/stack_tree.h"
#include "base/arena.h"
#include "base/word_map.h"

/// A frame with all its callers. Nodes go by their index, and ASCOPE_NONE is the empty stack.
struct profile_node {
    uint32_t parent;
    uint32_t site;
    uint32_t depth; ///< 1 for a root
};

/// What a stack does. The texts are the profile's own, so their addresses tell them apart.
struct profile_activity {
    const char *state; ///< NULL where all stacks do the same
    const char *wait;  ///< may be NULL
};

struct profile_entry {
    uint32_t node;
    struct profile_activity activity;
    uint64_t weight;
};

enum profile_unit { PROFILE_TASKS, PROFILE_WALL_TIME, PROFILE_CPU_TIME };

/// Frames further from the root than this are one frame that says so.
enum { DEEPEST_PROFILE_STACK = 512 };

struct stack_profile {
    enum profile_unit unit; ///< times are in nanoseconds
    bool keeps_libraries;   ///< their coroutines; their ordinary functions always stay
    bool is_like_go;        ///< pprof calls its tasks goroutines
    const char *program;
    int pid;
    uint64_t duration_ns;
    VECTOR(struct ascope_site) sites;
    VECTOR(struct profile_node) nodes; ///< each after its parent
    VECTOR(struct profile_entry) entries;
    struct word_map texts, site_index, node_index, entry_index;
    struct arena arena; ///< records a failed allocation for all
};

void stack_profile_deinit(struct stack_profile *profile);

/// The profile's one copy of a text. NULL gives NULL.
const char *stack_profile_text(struct stack_profile *profile, const char *text);

/// The stack of a site that `parent` awaits or calls.
uint32_t stack_profile_push(struct stack_profile *profile, uint32_t parent,
                            const struct ascope_site *site);

/// The stack that ends in a snapshot's frame, or else in its innermost coroutine.
uint32_t stack_profile_stack(struct stack_profile *profile, const struct ascope_snapshot *snapshot,
                             uint32_t frame, bool keeps_native_end);

/// Adds to a stack's weight, and returns its entry; or ASCOPE_NONE if out of memory. The activity's
/// texts are copied.
uint32_t stack_profile_add(struct stack_profile *profile, uint32_t node,
                           struct profile_activity activity, uint64_t weight);

/// The same for a task's branch that ends in `leaf`, with the marks of all its frames; and for the
/// branches of a cohort, with the weight of each.
uint32_t stack_profile_add_branch(struct stack_profile *profile,
                                  const struct wait_labeller *labeller,
                                  const struct ascope_task *task, uint32_t leaf, uint16_t marks,
                                  uint64_t weight);
uint32_t stack_profile_add_cohort(struct stack_profile *profile, const struct stack_tree *tree,
                                  const struct cohort *cohort, uint64_t weight);

/// Puts the heaviest entries first and drops those without weight. Nothing may be added afterwards.
void stack_profile_finish(struct stack_profile *profile);

uint64_t stack_profile_total(const struct stack_profile *profile);

/// Fills in a stack's sites, innermost first, and returns their number.
size_t stack_profile_sites(const struct stack_profile *profile, uint32_t node,
                           uint32_t sites[DEEPEST_PROFILE_STACK]);

/// "function (file:line)", and "[state: wait]". Neither is escaped; the second may be empty.
void stack_profile_site_label(const struct stack_profile *profile, uint32_t index,
                              struct label_text *label);
void stack_profile_activity_label(struct profile_activity activity, struct label_text *label);

#endif
