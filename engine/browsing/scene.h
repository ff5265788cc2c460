/// A snapshot's indexes. They are made once, so that no key has to walk the frames of all tasks.
#ifndef ENGINE_BROWSING_SCENE_H
#define ENGINE_BROWSING_SCENE_H

#include "browsing/listing.h"
#include "export/text_writer.h"

/// The branches that look alike once library frames are folded away.
struct scene_group {
    uint64_t key; ///< the same in every snapshot
    uint32_t total;
    enum section section;
    /// Only some of them have an inferred wait, or they differ in it.
    bool has_mixed_waits;
    uint64_t inferred_waits; ///< their signature
};

/// A task's name, or a value of its context.
struct own_text {
    const char *text;
    uint32_t task;
};

struct ascope_scene {
    struct ascope_snapshot *snapshot;
    struct arena arena; ///< records a failed allocation for all
    struct ascope_report_options options;
    struct report report; ///< its tree is of families
    branch_list branches;
    uint32_t *first_branches; ///< by task; its others follow
    uint64_t *site_keys;      ///< the same in every snapshot
    int64_t *ages;            ///< by task, in milliseconds, or -1
    uint32_t *cohort_groups;  ///< by cohort
    VECTOR(struct scene_group) groups;
    VECTOR(struct own_text) own_texts;

    entry_list tasks;          ///< by id
    entry_list inferred_waits; ///< by the index of a task that has no details
    entry_list waiters;        ///< tasks, by a resource's index
    entry_list holdings;       ///< holds, by a task's id
    entry_list queued;         ///< tasks, by their queue's index and then their position
    entry_list resources;      ///< the most wanted first

    size_t state_counts[ASCOPE_TASK_WAITING + 1]; ///< of the tasks that are not unverified
    bool has_ages, has_history;
    uint64_t locals_task; ///< whose locals the capture was asked for

    struct listing listing;
    /// The pieces of the text reports are written to `scratch`, and taken from there.
    struct text_writer writer;
    char scratch[4096];
};

/// Where the entries with keys from `low` to `high` are.
struct ascope_span entries_between(const entry_list *list, uint64_t low, uint64_t high);

/// An index, or ASCOPE_NONE.
uint32_t scene_find_task(const struct ascope_scene *scene, uint64_t id);

/// What a task waits for, or with a `leaf` other than ASCOPE_NONE one branch. At most `most` are
/// listed, and the result is how many.
size_t scene_list_waits(const struct ascope_scene *scene, uint32_t task, uint32_t leaf,
                        const struct ascope_wait **waits, size_t most);

/// What the branches wait for, or else the type of their awaiter. May be empty.
void scene_wait_label(struct ascope_scene *scene, struct branches branches, bool has_mixed_waits,
                      struct label_text *label);

/// Those that a tally counts.
struct branches scene_branches(const struct ascope_scene *scene, const struct tally *tally);

/// The leaf of the branch that runs, or else of the first.
uint32_t scene_main_leaf(const struct ascope_scene *scene, const struct ascope_task *task);

/// Sets the flag of each task that has a branch in a flagged cohort.
void scene_mark_tasks(const struct ascope_scene *scene, const bool *cohorts, bool *tasks);

/// Takes what has been written through `writer`. It is valid until more is written.
const char *scene_take_text(struct ascope_scene *scene);

#endif
