/// What a task waits for, in words.
#ifndef ENGINE_ANALYSIS_WAIT_LABELS_H
#define ENGINE_ANALYSIS_WAIT_LABELS_H

#include <awaitscope/snapshot.h>

/// Groups are told apart by a resource only if it is among the few with the most waiters. Ten
/// thousand tasks that each wait on a channel of their own are one group.
struct wait_labeller {
    const struct ascope_snapshot *snapshot;
    uint32_t least_waiters;
};

/// Not escaped. Empty where there is nothing to say.
struct label_text {
    char text[320];
    size_t length;
};

void wait_labeller_init(struct wait_labeller *labeller, const struct ascope_snapshot *snapshot);

/// The same for all tasks whose general labels are.
uint64_t waits_signature(const struct wait_labeller *labeller,
                         const struct ascope_task_details *details);

/// A general label leaves out descriptors, deadlines, ids and the less wanted resources.
void waits_label(const struct wait_labeller *labeller, const struct ascope_task_details *details,
                 bool is_general, struct label_text *label);

void wait_label(const struct wait_labeller *labeller, const struct ascope_wait *wait,
                bool is_general, struct label_text *label);

/// Such as `mutex "stock"`.
void resource_label(const struct ascope_resource *resource, enum ascope_wait_kind kind,
                    struct label_text *label);

/// Appends, and cuts what does not fit.
__attribute__((format(printf, 2, 3))) void label_append(struct label_text *label,
                                                        const char *format, ...);

/// Appends "1 task" or "10,003 tasks". `plural` may be NULL for a bare number.
void label_append_count(struct label_text *label, uint64_t count, const char *singular,
                        const char *plural);

/// Appends "350ms", "4m12s" or the like.
void label_append_duration(struct label_text *label, int64_t milliseconds);

const char *wait_kind_name(enum ascope_wait_kind kind);

#endif
