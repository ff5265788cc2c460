/// What is known of libraries' futures, by the names of types and members alone.
#ifndef ENGINE_DIALECTS_RUSTC_KNOWN_FUTURES_H
#define ENGINE_DIALECTS_RUSTC_KNOWN_FUTURES_H

#include "dialects/link_rules.h"

enum known_role {
    KNOWN_HINT,    ///< its members lead on as any struct's do, and it says what their waits are for
    KNOWN_LEAF,    ///< a future that waits for `member`, and may be a branch of its own
    KNOWN_SOURCE,  ///< an object that another future waits on, for `member`
    KNOWN_METHOD,  ///< an async function that waits for `member`, whatever it awaits to do so
    KNOWN_WRAPPER, ///< it leads on through `member` alone, or with none nowhere
    KNOWN_TIMEOUT, ///< its members are all one branch
    KNOWN_VECTOR,  ///< `member` points at as many of its first argument as `other` says
    KNOWN_LIST,    ///< `member` points at the first node, `other` at the next, and `item` leads on
};

struct known_future {
    const char *pattern; ///< for fnmatch(), of a type's path or an async function's name
    enum known_role role;
    enum ascope_wait_kind wait;
    /// These are for route_find(). A wait's value is the number there; with "&" before it, the
    /// address.
    const char *member;
    /// For a wait, a waker that must be there, from the last object on the way to `member`.
    const char *other;
    const char *item;
    enum rule_join join;
};

/// The next entry for a name after `last`, which starts as NULL; or NULL.
const struct known_future *known_futures_next(const char *name, const struct known_future *last);

#endif
