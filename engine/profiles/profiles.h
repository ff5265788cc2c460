/// The questions that the engine asks of a set of profiles. The set may be NULL in each.
#ifndef ENGINE_PROFILES_PROFILES_H
#define ENGINE_PROFILES_PROFILES_H

#include <awaitscope/profile.h>
#include <stdbool.h>
#include <stddef.h>

struct profile_node;

/// Like ascope_profiles_add_file(). `name` stands for the file in messages.
ASCOPE_MUST_CHECK struct ascope_error *profiles_add_text(struct ascope_profiles *profiles,
                                                         const char *name, const char *text,
                                                         size_t size);

/// The profiles that are not built in, in the order in which they were added; then NULL.
const struct profile_node *profiles_added(const struct ascope_profiles *profiles, size_t index);

enum pool_kind { POOL_NONE, POOL_SIZE_TAG };

struct promise_rule {
    const char **types;
    unsigned types_count;
    const char *parent; ///< may be NULL
    enum pool_kind pool;
};

/// The rule for a promise type by its qualified name, or NULL.
const struct promise_rule *profiles_find_promise(const struct ascope_profiles *profiles,
                                                 const char *type);

enum lock_kind { LOCK_MUTEX, LOCK_SEMAPHORE, LOCK_GATE };

struct lock_rule {
    const char **types;
    unsigned types_count;
    enum lock_kind kind;
    const char **guards;
    unsigned guards_count;
    const char *owner; ///< may be NULL
};

/// The rule that has a qualified name, which may be NULL, among its types or its guards; or NULL.
const struct lock_rule *profiles_find_lock(const struct ascope_profiles *profiles,
                                           const char *type);
const struct lock_rule *profiles_find_guard(const struct ascope_profiles *profiles,
                                            const char *type);

bool profiles_name_owners(const struct ascope_profiles *profiles);

/// Whether a function is library code. `file` may be NULL.
bool profiles_call_library(const struct ascope_profiles *profiles, const char *function,
                           const char *file);

/// The reason for waiting in a function on an awaiter, which may be NULL. NULL if none is known.
const char *profiles_wait_reason(const struct ascope_profiles *profiles, const char *function,
                                 const char *awaiter);

#endif
