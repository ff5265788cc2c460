/// The questions that the engine asks of a set of profiles. The set may be NULL in each.
#ifndef ENGINE_PROFILES_PROFILES_H
#define ENGINE_PROFILES_PROFILES_H

#include <awaitscope/profile.h>
#include <stdbool.h>

enum pool_kind { POOL_NONE, POOL_SIZE_TAG };

struct promise_rule {
    char **types;
    unsigned types_count;
    char *parent; ///< may be NULL
    enum pool_kind pool;
};

/// The rule for a promise type by its qualified name, or NULL.
const struct promise_rule *profiles_find_promise(const struct ascope_profiles *profiles,
                                                 const char *type);

/// Whether a function is library code. `file` may be NULL.
bool profiles_call_library(const struct ascope_profiles *profiles, const char *function,
                           const char *file);

/// The reason for waiting in a function on an awaiter, which may be NULL. NULL if none is known.
const char *profiles_wait_reason(const struct ascope_profiles *profiles, const char *function,
                                 const char *awaiter);

#endif
