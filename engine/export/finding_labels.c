/// The words for a finding's parts that all formats share.
#include "export/formats.h"

#include <inttypes.h>

const char *finding_certainty(const struct ascope_finding *finding)
{
    return finding->is_proven ? "proven" : "suspected";
}

void party_label(const struct ascope_snapshot *snapshot, const struct ascope_party *party,
                 struct label_text *label)
{
    if (party->task == ASCOPE_NONE)
        label_append(label, "thread %d", snapshot->threads[party->thread].id);
    else
        label_append(label, "task %s",
                     report_task_id(&snapshot->tasks[party->task], (char[TASK_ID_SIZE]){0}));
    if (party->count > 1) {
        label_append(label, ", like ");
        label_append_count(label, party->count - 1, "other,", "others,");
    }
}

void relation_label(const struct report *report, const struct ascope_relation *relation,
                    struct label_text *label)
{
    const struct ascope_hold *hold = relation->hold;
    label_append(label, !hold                ? "wants "
                        : hold->is_unclaimed ? "was granted "
                        : hold->is_doubtful  ? "may hold "
                                             : "holds ");
    if (hold)
        hold_label(report->snapshot, hold, label);
    else
        wait_label(&report->tree.labeller, &relation->wait, false, label);
}
