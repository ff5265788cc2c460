/// What types and declarations tell of guards, and of the awaits that hand them out.
#ifndef ENGINE_DIALECTS_CPP_GUARDS_H
#define ENGINE_DIALECTS_CPP_GUARDS_H

#include "dialects/frame_type.h"

enum { MOST_POINTEES = 6 };

/// A class, as something that may guard the objects that it points at.
struct guard_class {
    const struct type *type;
    const struct type *pointees[MOST_POINTEES];
    size_t pointee_count;
    bool has_destructor;
    bool has_handle; ///< of a coroutine: it is a task, or an awaiter
    bool has_deadline;
};

/// What is known of the await at which a frame stands.
struct await_shape {
    const char *name;                  ///< the awaiter's, or NULL
    const struct guard_class *awaiter; ///< may be NULL
    const struct guard_class *grant;   ///< the guard that the coroutine has afterwards, or NULL
    bool is_adopted;                   ///< that guard is only declared near the await
    bool may_give_up;                  ///< it has a timeout, or can fail
    bool limits_child;                 ///< it may end before the coroutine that it awaits does
    bool drops_handle;                 ///< its code gives the handle to nothing
    uint64_t globals[MOST_POINTEES];   ///< variables that its code names
    size_t global_count;
};

/// The answers so far. It starts zeroed but for the program, whose arena they are in.
struct guard_catalog {
    struct program *program;
    struct arena *arena; ///< for the answers: that of one capture, since each asks afresh
    struct word_map answers;
};

bool frame_type_is_cpp(const struct frame_type *type);

/// These two are NULL only if memory runs out.
const struct guard_class *guard_class_of(struct guard_catalog *catalog, const struct type *type);
const struct await_shape *await_shape_of(struct guard_catalog *catalog,
                                         const struct frame_state *state);

bool guard_is_same(const struct guard_class *guard, const struct guard_class *other);

/// What both point at, or NULL. `other` may be NULL.
const struct type *guard_common_pointee(const struct guard_class *guard,
                                        const struct guard_class *other);

/// The pointee of the guard that an awaiter is, points at, or is declared in; or NULL.
const struct type *guard_awaited_pointee(const struct guard_class *guard,
                                         const struct await_shape *await);

/// Whether the coroutine gets such a guard from some await of an awaiter with this name.
bool coroutine_acquires(struct guard_catalog *catalog, const struct frame_type *type,
                        const struct guard_class *guard, const char *awaiter);

/// The class of a variable of the coroutine that may guard an object of a type, or NULL.
const struct guard_class *coroutine_guard_for(struct guard_catalog *catalog,
                                              const struct frame_type *type,
                                              const struct type *object);

/// Where the guard of an object is declared. Where values do not tell, it is the one that is
/// destroyed after `earlier` others of its class. The line is 0 if that is not known.
struct position guard_declaration(struct guard_catalog *catalog, const struct frame_state *state,
                                  uint64_t frame, const struct guard_class *guard, uint64_t object,
                                  size_t earlier);

#endif
