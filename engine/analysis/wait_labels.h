/// What a task waits for, in words.
#ifndef ENGINE_ANALYSIS_WAIT_LABELS_H
#define ENGINE_ANALYSIS_WAIT_LABELS_H

#include <awaitscope/snapshot.h>

/// Groups are told apart by a resource only if it is among the few with the most waiters. Ten
/// thousand tasks that each wait on a channel of their own are one group.
struct wait_labeller {
    const struct ascope_snapshot *snapshot;
    uint32_t least_waiters;
    bool omits_addresses; ///< and then only if it has a name
};

/// Not escaped. Empty where there is nothing to say.
struct label_text {
    char text[320];
    size_t length;
};

void wait_labeller_init(struct wait_labeller *labeller, const struct ascope_snapshot *snapshot);

static inline bool may_be_notable(const struct ascope_resource *resource)
{
    return resource->waiter_count > !resource->name;
}

/// What a general label says of a wait besides its kind, as a number; 0 for nothing.
static inline uint64_t general_detail(const struct wait_labeller *labeller,
                                      const struct ascope_wait *wait)
{
    if (wait->resource == ASCOPE_NONE)
        return wait->kind == ASCOPE_WAIT_REASON ? (uintptr_t)wait->reason : 0;
    const struct ascope_resource *resource = &labeller->snapshot->resources[wait->resource];
    return resource->waiter_count >= labeller->least_waiters && may_be_notable(resource) &&
                   (resource->name || !labeller->omits_addresses)
               ? wait->resource + 1
               : 0;
}

struct wait_set {
    struct ascope_span span;
    bool needs_all;
};

static inline struct wait_set waits_of_task(const struct ascope_task_details *details)
{
    return (struct wait_set){details->waits, details->waits_for_all};
}

/// The task's own waits, unless its runtime tells them by branch. `marks` are those of all frames
/// down to the leaf, which may be ASCOPE_NONE for the whole task.
struct wait_set waits_of_branch(const struct ascope_snapshot *snapshot,
                                const struct ascope_task_details *details, uint32_t leaf,
                                uint16_t marks);

/// Whether a task's id is a runtime's number for it, and not an address.
static inline bool task_has_number(const struct ascope_task *task)
{
    return task->details && task->id != task->details->record;
}

/// The same for all waits whose general labels are.
uint64_t waits_signature(const struct wait_labeller *labeller, struct wait_set waits);

/// A general label leaves out descriptors, deadlines, ids and the less wanted resources.
void waits_label(const struct wait_labeller *labeller, struct wait_set waits, bool is_general,
                 struct label_text *label);

void wait_label(const struct wait_labeller *labeller, const struct ascope_wait *wait,
                bool is_general, struct label_text *label);

/// Such as `mutex "stock"`.
void resource_label(const struct ascope_resource *resource, enum ascope_wait_kind kind,
                    struct label_text *label);

/// Likewise, or such as `a sender of channel "jobs"`.
void hold_label(const struct ascope_snapshot *snapshot, const struct ascope_hold *hold,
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
