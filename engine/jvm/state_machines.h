/// The suspensions of a method, from its code. @DebugMetadata has lines too, but for inlined code
/// a compiler may number them within the method, where the source map is the whole class's.
#ifndef ENGINE_JVM_STATE_MACHINES_H
#define ENGINE_JVM_STATE_MACHINES_H

#include "jvm/constant_pool.h"

enum { MOST_ROUTE_FIELDS = 4, MOST_HELD = 8 };

/// How the code comes by an object: from a variable or a class, through fields.
struct object_route {
    const char *class_name; ///< the first field is a static one of this, unless it is NULL
    uint32_t variable;      ///< else this, plus one; 0 if the route is not known
    uint32_t length;
    const char *fields[MOST_ROUTE_FIELDS];
};

/// A mutex or a semaphore that the code has taken on every path to here, and not given back.
struct taken_lock {
    struct object_route route;
    uint32_t label; ///< of the suspension that took it
    bool is_paired; ///< the method gives it back further on
};

struct stored_variable {
    const char *field;
    uint32_t variable; ///< plus one, or 0
    bool is_cleared;   ///< the code has no more use for it, and stores null
};

struct suspension_code {
    const char *frame_class;
    uint32_t label;
    uint32_t line; ///< in the class's own numbering, or 0
    bool has_this; ///< as its first variable
    uint32_t store_count, lock_count;
    const struct stored_variable *stores;
    struct taken_lock *locks;
};

typedef VECTOR(struct suspension_code) suspension_codes;

/// Appends those of a Code attribute. They need only the pool's arena.
void state_machine_read(const struct constant_pool *pool, struct byte_reader attribute,
                        bool has_this, suspension_codes *found);

#endif
