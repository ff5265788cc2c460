/// What every output format is given.
#ifndef ENGINE_EXPORT_FORMATS_H
#define ENGINE_EXPORT_FORMATS_H

#include "analysis/changes.h"
#include "analysis/stack_tree.h"

#include <awaitscope/finding.h>

struct report {
    const struct ascope_snapshot *snapshot;
    const struct ascope_report_options *options;
    task_list tasks;
    struct stack_tree tree;
    /// The most frames to list of one stack. Stacks that share a long stem would otherwise make
    /// the output grow with the square of the input.
    size_t longest_stack;
    FILE *out;
};

/// Two snapshots compared. Their reports have no tasks and no groups.
struct change_report {
    struct changes changes;
    struct report sides[SIDES];
};

struct ascope_trace;
struct stack_profile;

/// A format has the functions for what it can show, and NULL for the rest. Each is false if out of
/// memory.
struct ascope_format {
    const char *name;
    bool (*write)(const struct report *report);
    bool (*write_changes)(const struct change_report *report);
    bool (*write_trace)(const struct ascope_trace *trace, FILE *out);
    /// Stands in for `write` and `write_trace`, and is given their stacks with weights.
    bool (*write_profile)(const struct stack_profile *profile, FILE *out);
    bool is_for_findings; ///< `write` shows nothing else
    bool folds_libraries; ///< so groups that differ only in those are compared as one
    bool needs_timeline;  ///< every run of every task in a trace
};

/// In formats.c: fails unless the format can show such content.
ASCOPE_MUST_CHECK struct ascope_error *format_check(const struct ascope_format *format,
                                                    enum ascope_content content);

bool text_write_changes(const struct change_report *report);
bool json_write_changes(const struct change_report *report);
bool text_write_trace(const struct ascope_trace *trace, FILE *out);
bool json_write_trace(const struct ascope_trace *trace, FILE *out);

/// In finding_labels.c.
const char *finding_certainty(const struct ascope_finding *finding);
void party_label(const struct ascope_snapshot *snapshot, const struct ascope_party *party,
                 struct label_text *label);
void relation_label(const struct report *report, const struct ascope_relation *relation,
                    struct label_text *label);

/// The rows of the tree view in pre-order: merged, or with `each_task` one for each frame. A root's
/// frames are followed by the tasks that it spawned.
struct outline_row {
    uint32_t frame;
    uint32_t depth;
    uint32_t count;
    uint16_t marks;                       ///< its own and those of all above it
    uint8_t state;                        ///< an enum ascope_task_state
    uint8_t generation;                   ///< as in struct descendant
    const struct ascope_task *task;       ///< one that stands for all that the row does, or NULL
    const struct ascope_task *first_task; ///< they all have its spawn site
};

typedef VECTOR(struct outline_row) outline;

/// False if out of memory.
bool report_outline(const struct report *report, outline *rows);

/// "SIGSEGV" and the like, in `buffer`.
const char *report_signal_name(int signal, char buffer[32]);

/// The innermost frame of a thread's native stack, or ASCOPE_NONE.
static inline uint32_t report_native_top(const struct ascope_thread *thread)
{
    return thread->frames.count ? thread->frames.first + thread->frames.count - 1 : ASCOPE_NONE;
}

const char *report_state_name(enum ascope_task_state state);

enum { TASK_ID_SIZE = 24 };

/// A runtime's number in decimal, or else an address, in `buffer`.
const char *report_task_id(const struct ascope_task *task, char buffer[TASK_ID_SIZE]);
/// The same for a holder or a spawner, which need not be listed.
const char *report_task_reference(const struct ascope_snapshot *snapshot, uint64_t id,
                                  char buffer[TASK_ID_SIZE]);

void report_queue_label(const struct ascope_snapshot *snapshot, uint32_t queue,
                        struct label_text *label);

/// Some branches that are alike, or the one.
struct branches {
    const struct ascope_task *task; ///< one that stands for them all, or NULL
    uint32_t count;
    uint32_t leaf;  ///< may be ASCOPE_NONE
    uint16_t marks; ///< of all frames down to the leaf
};

static inline struct branches branches_of_finding(const struct ascope_snapshot *snapshot,
                                                  const struct ascope_finding_stack *stack)
{
    bool is_told = stack->task != ASCOPE_NONE && !stack->has_mixed_waits;
    return (struct branches){is_told ? &snapshot->tasks[stack->task] : NULL, stack->count,
                             stack->leaf};
}

static inline struct branches branches_of_change(const struct group_change *group)
{
    return (struct branches){group->has_mixed_waits ? NULL : group->shape->task,
                             group->counts[group->side], group->leaf, group->marks};
}

/// What the branches wait for, by their runtime or else by a profile; or NULL. It may be in
/// `label`.
const char *report_wait_reason(const struct report *report, struct branches branches,
                               struct label_text *label);

#endif
