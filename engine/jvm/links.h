/// The way from a continuation to the one that gets its result, also through those of the program's
/// own that only pass it on.
#ifndef ENGINE_JVM_LINKS_H
#define ENGINE_JVM_LINKS_H

#include "jvm/reader.h"

/// What the object itself says, or 0 at a root.
static inline uint32_t own_link(struct heap *heap, uint32_t object)
{
    struct shape shape = class_of(heap, object)->shape;
    if (!shape.link || shape.role == ROLE_RUN_QUEUE)
        return 0;
    struct java_value link = member_value(heap, object, shape.link);
    return link.bytes ? value_object(heap, link) : MEMBER(heap, object, completion);
}

/// What gets the result that `object` gives to `relay`. That is `relay` itself if it is not known.
uint32_t link_beyond(struct jvm_reader *reader, uint32_t object, uint32_t relay);

/// The continuation that gets this one's result, or 0 at a root.
static inline uint32_t next_link(struct jvm_reader *reader, uint32_t object)
{
    uint32_t next = own_link(reader->heap, object);
    enum role role = role_of(reader->heap, next);
    return next && (!role || role == ROLE_PIPELINE) ? link_beyond(reader, object, next) : next;
}

/// The next frame or job of a chain, or 0.
uint32_t next_part(struct jvm_reader *reader, uint32_t object);

/// Whether its own code has ended, and it only waits for its children.
static inline bool job_is_completing(struct heap *heap, uint32_t job)
{
    return NUMBER(heap, MEMBER(heap, job, state), isCompleting);
}

static inline bool has_ended(struct heap *heap, uint32_t object, bool is_leaf)
{
    if (role_of(heap, object) == ROLE_FRAME)
        return role_of(heap, MEMBER(heap, object, intercepted)) == ROLE_COMPLETED;
    if (!is_job(heap, object))
        return false;
    uint32_t state = MEMBER(heap, object, state);
    return !state_is_incomplete(heap, state) || (!is_leaf && NUMBER(heap, state, isCompleting));
}

/// Whether the function of a cancellable continuation has given up the thread.
bool has_suspended(struct heap *heap, uint32_t cancellable);

/// Whether a cancellable continuation, or that of suspendCoroutine(), waits to be resumed.
bool is_pending(struct heap *heap, uint32_t continuation);

#endif
