/// Why tasks are stuck: what a capture with the option `causes` adds to its snapshot.
#ifndef AWAITSCOPE_FINDING_H
#define AWAITSCOPE_FINDING_H

#include <awaitscope/snapshot.h>

/// What one party to a finding holds or wants.
struct ascope_relation {
    struct ascope_wait wait;        ///< what it wants
    const struct ascope_hold *hold; ///< NULL if it wants
};

/// A task, or a thread that runs none, and any others that are like it.
struct ascope_party {
    uint32_t task;   ///< an index, or ASCOPE_NONE
    uint32_t thread; ///< likewise
    uint32_t count;
    const struct ascope_relation *relations;
    size_t relation_count;
};

struct ascope_finding_stack {
    uint32_t leaf; ///< ASCOPE_NONE for a coroutine that is gone, of which only `site` is left
    uint32_t site;
    uint32_t task; ///< one of those that have the stack, or ASCOPE_NONE
    uint32_t count;
    bool has_siblings;    ///< `count` is of branches, some of which are of one task
    bool has_mixed_waits; ///< they differ in their waits or states, so `task` does not tell those
};

/// One cause. Causes that have the same stacks are one finding, whose parties are the first's.
struct ascope_finding {
    enum ascope_finding_kind kind;
    bool is_proven;        ///< no schedule frees its tasks
    const char *summary;   ///< these three may quote the target
    const char *evidence;  ///< may be NULL
    const char *to_settle; ///< what would settle a suspicion, or NULL
    uint64_t instances;
    uint64_t tasks_behind; ///< stuck only because of it
    const struct ascope_party *parties;
    size_t party_count;
    const struct ascope_finding_stack *stacks;
    size_t stack_count;
    /// Of a task leak: how many more such tasks there are than at first, and the size of the frames
    /// of them all, or 0 where that is unknown.
    uint64_t growth;
    uint64_t bytes_retained;
};

/// "deadlock", "lost-wakeup" and so on.
const char *ascope_finding_kind_name(enum ascope_finding_kind kind);

#endif
