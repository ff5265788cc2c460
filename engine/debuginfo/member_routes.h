/// Finding a member by name through whatever wraps it, since exact paths drift between versions.
#ifndef ENGINE_DEBUGINFO_MEMBER_ROUTES_H
#define ENGINE_DEBUGINFO_MEMBER_ROUTES_H

#include "debuginfo/types.h"

enum { LONGEST_ROUTE = 12 };

/// The way from an object to a part of it, or of what it points at.
struct route {
    const struct type *type;   ///< of the part
    uint64_t offset;           ///< of the part, in the object that the last pointer leads to
    const struct type *object; ///< the type of that, or NULL if there is no pointer
    size_t step_count;
    struct route_step {
        uint64_t offset;
        /// With a size, the enum's tag that is there must pass. With none, a pointer is followed.
        struct number_test test;
    } steps[LONGEST_ROUTE];
};

// Those that return false leave the route as it was.

/// Goes on to the member or variant that `path` names, such as "inner.waker". Each name may lie at
/// any depth in members and variants, or behind one pointer. "a|b" tries one path after the other.
bool route_find(struct route *route, const char *path);

/// Goes on through wrappers, such as `Option`, `Arc` and atomics, to a number or a pointer.
bool route_find_scalar(struct route *route);

/// Both of those in turn.
bool route_find_number(struct route *route, const char *path);

/// Goes into a variant of the enum that the route has reached.
bool route_enter(struct route *route, const struct variant *variant);

/// Where the part is in the target. 0 if the way is barred, or cannot be read.
uint64_t route_locate(const struct route *route, const struct program *program, uint64_t object);

/// The part as a number, or 0 likewise.
uint64_t route_read(const struct route *route, const struct program *program, uint64_t object);

#endif
