/// What a profile says that a task or a frame waits for, and holds.
#ifndef ENGINE_PROFILES_CLAIMS_H
#define ENGINE_PROFILES_CLAIMS_H

#include "profiles/binder.h"

/// A task is referred to by its address, or by its id with this bit set.
#define BY_ID (UINT64_C(1) << 63)

/// The value of a timer's claim is its rule's number above so many bits of milliseconds.
enum { DEADLINE_BITS = 48 };

struct claim {
    uint64_t task;   ///< the address of the one whose rule made it
    uint64_t value;  ///< an address, a descriptor, a task, a timer's, or a reason's text
    uint64_t holder; ///< a task, or 0 for a wait
    uint8_t kind;    ///< an enum ascope_wait_kind
    bool needs_all;
};

typedef VECTOR(struct claim) claim_list;

struct claim_rule {
    enum ascope_wait_kind kind; ///< ASCOPE_WAIT_UNKNOWN for a wait that does not fit the program
    bool is_hold;
    bool is_by_id; ///< the task that it waits for, or the holder
    bool needs_all;
    const struct expression *value, *where, *holder, *now;
    const struct profile_node *node;
    struct outcome *outcome;
    int unit; ///< of a timer's deadline, or -1
    uint64_t timer_number;
};

struct claim_rules {
    const struct claim_rule *items;
    size_t count;
};

typedef VECTOR(const struct claim_rule *) timer_list;

/// Binds a mapping's `wait` and `holds`, and numbers the timers among them.
struct claim_rules bind_claims(struct binder *binder, const struct profile_node *mapping,
                               const struct binding *bindings, timer_list *timers);

/// Appends. A wait that cannot be read is an unknown one, since it might free the task.
void claims_evaluate(struct evaluator *evaluator, struct claim_rules rules,
                     const uint64_t *variables, uint64_t task, claim_list *claims);

/// For the value of a timer's claim. May be ASCOPE_NO_TIME.
int64_t claim_time_left_ms(struct evaluator *evaluator, const timer_list *timers, uint64_t value);

#endif
