/// Collecting causes, and merging those that are alike into findings.
#ifndef ENGINE_DIAGNOSIS_FINDINGS_H
#define ENGINE_DIAGNOSIS_FINDINGS_H

#include "analysis/wait_labels.h"
#include "diagnosis/diagnosis.h"
#include "diagnosis/wait_graph.h"

/// One fact about a task or a thread in a cause.
struct involvement {
    uint64_t node; ///< of the wait graph; ASCOPE_NONE for a coroutine that is gone
    uint32_t leaf; ///< if not ASCOPE_NONE, the only branch that matters
    uint32_t site; ///< of a coroutine that is gone
    bool has_relation;
    bool is_witness; ///< it must hold still for the cause to stand, but is no part of it
    struct ascope_relation relation;
};

struct cause {
    enum ascope_finding_kind kind;
    bool is_proven;
    uint32_t sightings_needed; ///< before this capture
    struct label_text summary;
    const char *evidence; ///< these two outlive the snapshot's findings
    const char *to_settle;
    uint64_t distinction; ///< causes that differ in it are never one finding
    VECTOR(struct involvement) involvements;
    VECTOR(uint32_t) nodes; ///< those that wait for these are behind it
};

struct findings {
    const struct ascope_snapshot *snapshot;
    struct wait_graph graph;
    struct wait_labeller labeller;
    struct arena *arena; ///< the snapshot's; records a failed allocation for all
    struct inquiry *inquiry;
    struct cause cause; ///< the one at hand
    VECTOR(struct draft) drafts;
    struct word_map draft_by_signature;
    VECTOR(uint64_t) path_hashes;
};

/// For each party in turn, the first of its involvements. They must be sorted.
#define EACH_PARTY(first, cause)                                                                   \
    VECTOR_EACH (first, &(cause)->involvements)                                                    \
        if ((first) == (cause)->involvements.items || (first)[-1].node != (first)->node)

/// NULL unless the node is a thread's.
static inline const struct ascope_thread *thread_of_node(const struct findings *findings,
                                                         uint64_t node)
{
    const struct ascope_snapshot *snapshot = findings->snapshot;
    return node - snapshot->task_count < snapshot->thread_count
               ? &snapshot->threads[node - snapshot->task_count]
               : NULL;
}

/// Starts `findings->cause` afresh. A proof that rests on absence needs one instant, or two
/// captures.
struct cause *findings_begin(struct findings *findings, enum ascope_finding_kind kind,
                             bool is_proven);

/// A thread that runs a task is involved as that task.
void findings_involve(struct findings *findings, struct involvement involvement);

/// How many tasks and how many other threads the cause at hand involves.
void findings_count_parties(struct findings *findings, size_t *tasks, size_t *threads);

/// Adds the cause at hand to the findings, or else its parties to the inquiry's suspects.
void findings_end(struct findings *findings);

/// In sightings.c, for findings_end(): whether the cause at hand has been seen often enough. Its
/// parties become suspects, unless one capture will do.
bool findings_establish(struct findings *findings);

/// Each of these adds one family of causes. They are in files of their names.
void find_stuck_tasks(struct findings *findings);
void find_symptoms(struct findings *findings);
void find_blocked_workers(struct findings *findings);

#endif
