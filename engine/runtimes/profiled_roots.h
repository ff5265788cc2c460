/// The tasks that the roots of users' profiles lead to.
#ifndef ENGINE_RUNTIMES_PROFILED_ROOTS_H
#define ENGINE_RUNTIMES_PROFILED_ROOTS_H

#include "dialects/profiled/frames.h"

/// What a root, or `task`, says of a task. Any expression may be NULL.
struct task_rules {
    const struct expression *id, *name, *spawner;
    bool is_spawner_by_id;
    enum ascope_task_state state;
    const struct expression *state_tests[ASCOPE_TASK_WAITING + 1];
    struct claim_rules claims;
};

struct profiled_root {
    const struct collection *objects;
    const struct link_rule *start;
    struct task_rules own, shared;
    const char *queue; ///< its name, or NULL if it is none
    bool has_shared;
    bool is_thread_local;
};

struct profiled_task {
    uint64_t address;
    uint64_t id;      ///< with BY_ID set, or 0 if it has none
    uint64_t spawner; ///< as in struct claim
    const char *name;
    uint32_t origin; ///< its root
    uint32_t thread; ///< of the evaluator's, or ASCOPE_NONE
    uint32_t queue;  ///< a root, or ASCOPE_NONE
    uint32_t queue_position;
    uint8_t state; ///< an enum ascope_task_state

    // The walker's.
    bool has_moved;
    bool has_callers; ///< it runs, and its stack of them can be believed
    uint32_t root;
    uint32_t shape;
    struct ascope_span waits, claims;
    uint64_t signature;
};

struct task_listing {
    VECTOR(struct profiled_task) tasks; ///< by address
    claim_list claims;
    struct arena names;
};

// These record a failed allocation in the program's arena.

/// NULL if no profile has roots. Those that do not fit the program are left out.
struct profiled_program *profiled_bind_roots(struct catalog *catalog);

/// Whether any rule tells which task is running.
bool profiled_knows_running(const struct profiled_program *program);

/// Reads the target afresh, and replaces the tasks and the claims.
void profiled_list_tasks(struct profiled_program *program, struct task_listing *listing);

void task_listing_deinit(struct task_listing *listing);

/// Warns of the rules that do not fit the program, and of roots that were damaged at every reading.
void profiled_warn(struct profiled_program *program, uint32_t readings);

#endif
