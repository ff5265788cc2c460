/// The faults that a runtime's reader has seen for itself.
#include "diagnosis/findings.h"

#include <libiberty/hashtab.h>

void find_symptoms(struct findings *findings)
{
    const struct ascope_snapshot *snapshot = findings->snapshot;
    for (size_t i = 0; i < snapshot->symptom_count; i++) {
        const struct ascope_symptom *symptom = &snapshot->symptoms[i];
        if (symptom->kind == ASCOPE_FINDING_TASK_LEAK)
            continue;
        struct cause *cause = findings_begin(findings, symptom->kind, symptom->is_proven);
        label_append(&cause->summary, "%s", symptom->summary);
        cause->distinction = htab_hash_string(symptom->summary);
        cause->evidence = symptom->evidence;
        cause->to_settle = "ask again later, to see whether it is still so";
        uint32_t task =
            symptom->frame == ASCOPE_NONE ? ASCOPE_NONE : task_of_frame(snapshot, symptom->frame);
        if (task != ASCOPE_NONE)
            findings_involve(findings, (struct involvement){task, symptom->frame});
        if (task == ASCOPE_NONE || symptom->site != ASCOPE_NONE)
            findings_involve(findings,
                             (struct involvement){ASCOPE_NONE, ASCOPE_NONE, symptom->site});
        if (findings->graph.symptom_nodes[i] != ASCOPE_NONE)
            arena_check(findings->arena,
                        vector_push(&cause->nodes, findings->graph.symptom_nodes[i]));
        findings_end(findings);
    }
}
