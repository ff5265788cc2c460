/// What a query selects of a scene, and in what order. Each part is redone only when it is stale.
#ifndef ENGINE_BROWSING_LISTING_H
#define ENGINE_BROWSING_LISTING_H

#include "browsing/call_tree.h"

struct entry {
    uint64_t key;
    uint32_t item;
};

typedef VECTOR(struct entry) entry_list;

/// Some branches that the filter lets through.
struct tally {
    uint32_t count;
    uint32_t branch; ///< of the oldest task
    int64_t age_ms;  ///< that task's
};

enum scope_kind { SCOPE_ALL, SCOPE_GROUP, SCOPE_TREE, SCOPE_FLAME, SCOPE_WAITERS, SCOPE_QUEUE };

/// The part of the tasks that the user has opened.
struct scope {
    enum scope_kind kind;
    uint64_t key;
};

struct listing {
    bool is_current;
    struct ascope_query query;
    struct scope scope;

    bool *is_matched; ///< by task
    bool *is_in_scope;
    size_t matched_count;
    struct tally *cohorts, *groups;
    uint32_t *forks; ///< by node, how many branches part there from another of their task

    entry_list group_rows;
    struct call_tree tree, flame;
    entry_list sorted;        ///< all tasks
    struct rows matched_rows; ///< those of them that the filter lets through
    struct rows task_rows;    ///< the same, or those in the scope, which are in `scoped_rows`
    uint32_t *scoped_rows;
    struct rows resource_rows;
};

/// These two are false if out of memory.
bool listing_init(struct ascope_scene *scene);
bool listing_update(struct ascope_scene *scene, const struct ascope_query *query,
                    struct scope scope);

void listing_deinit(struct listing *listing);

/// In matching.c: sets `is_matched` and `resource_rows`. False if out of memory.
bool listing_match(struct ascope_scene *scene, const char *filter);

#endif
