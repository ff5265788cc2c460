/// Profiles: what is known about libraries and runtimes, as YAML. docs/reference/profiles.md gives
/// the format.
#ifndef AWAITSCOPE_PROFILE_H
#define AWAITSCOPE_PROFILE_H

#include <awaitscope/error.h>
#include <awaitscope/target.h>
#include <stdint.h>

struct ascope_profiles;

/// Creates a set that holds the built-in profiles.
ASCOPE_MUST_CHECK struct ascope_error *ascope_profiles_create(struct ascope_profiles **profiles);

/// Adds a profile, whose rules come before all that the set already has.
ASCOPE_MUST_CHECK struct ascope_error *ascope_profiles_add_file(struct ascope_profiles *profiles,
                                                                const char *path);

enum ascope_rule_outcome { ASCOPE_RULE_MATCHED, ASCOPE_RULE_UNUSED, ASCOPE_RULE_FAILED };

/// What one rule of a profile does on a target. The texts may quote either: escape them.
struct ascope_rule_report {
    const char *file;
    uint32_t line;
    uint32_t depth;   ///< 0 for a rule at the top of the file, 1 for one inside that, and so on
    const char *rule; ///< as in "list: scheduler.ready"
    enum ascope_rule_outcome outcome;
    uint64_t matches;
    const char *matched; ///< as in "3 tasks"
    const char *failure; ///< where and why it first failed, or NULL
    const char *remedy;  ///< may be NULL
};

/// Tries the rules of the files that were added on a target, and reports each in the files' order.
/// A rule that fails is no error. A report lasts until `report` returns.
ASCOPE_MUST_CHECK struct ascope_error *
ascope_profiles_check(const struct ascope_profiles *profiles, struct ascope_target *target,
                      void (*report)(void *context, const struct ascope_rule_report *rule),
                      void *context);

/// Accepts NULL.
void ascope_profiles_destroy(struct ascope_profiles *profiles);

#endif
