/// The closed set of ways in which an object leads to frames, as plain data.
#ifndef ENGINE_DIALECTS_LINK_RULES_H
#define ENGINE_DIALECTS_LINK_RULES_H

#include "debuginfo/types.h"

/// All the ways in which one kind of object does, in the order of the source. Shapes may lead to
/// each other in a cycle.
struct link_shape {
    const struct link_rule *items;
    size_t count;
};

enum rule_kind {
    RULE_FRAME,         ///< a frame of `type` is at `offset`
    RULE_POINTER,       ///< at `offset` is null, or a pointer to an `inner`
    RULE_KEYED,         ///< at `other` is the key of the type of the frame at `offset`
    RULE_KEYED_POINTER, ///< the same, with null or a pointer to the frame at `offset`
    RULE_ARRAY,         ///< `count` of `inner` start at `offset`, `stride` apart
    RULE_SLICE,         ///< the same, with a pointer to them at `offset` and their count at `other`
    RULE_LIST,          ///< an `inner` is at `offset`, and at `other` a pointer to the next object
    RULE_IF,            ///< an `inner` is at `offset` if the number at `other` passes `test`
    /// An `inner` is at `offset`. The number at `other`, or with no size that place's address, is
    /// kept for its rules.
    RULE_KEEP,
    RULE_KEEP_TIME, ///< the same for a time: seconds at `other`, and nanoseconds `count` further on
    RULE_KEPT,      ///< an `inner` is at the address that was kept
    RULE_WAIT,      ///< the frame waits for what was kept
    RULE_COMPUTED,  ///< `follow` works out a profile's expressions, and tells where they lead
};

struct frame_state;

/// The walker's side of a computed rule.
struct link_follower {
    /// With `is_caller`, what comes next is about this frame, and not the one that has the rule.
    void (*enter)(struct link_follower *follower, struct frame_state *state, uint64_t address,
                  bool is_caller);
    void (*wait)(struct link_follower *follower, uint8_t kind, uint64_t value, bool needs_all);
    void (*mark)(struct link_follower *follower, uint8_t marks);
    struct link_reader *reader;
    uint64_t task; ///< where the walk began
    uint32_t thread;
};

typedef void link_function(const void *link, uint64_t address, struct link_follower *follower);

/// When a frame with several branches goes on.
enum rule_join { JOIN_AS_BEFORE, JOIN_ANY, JOIN_ALL };

struct link_rule {
    enum rule_kind kind;
    bool is_owned;       ///< the frames that it leads to are held, but not awaited
    bool may_be_awaited; ///< unless another rule leads to them too, which then comes first
    bool is_branch;      ///< it is one of several ways on from a frame
    uint8_t join;        ///< an enum rule_join
    /// An enum ascope_wait_kind for the waits that it leads to. The first on the way decides: a
    /// mutex waits on a semaphore.
    uint8_t wait;
    uint8_t other_size; ///< of the number at `other`
    int64_t offset;     ///< from the object
    int64_t other;
    uint64_t count;
    uint64_t stride;
    struct number_test test;
    struct frame_type *type;
    const struct link_shape *inner;
    link_function *follow;
    const void *link;
};

static inline bool wait_is_on_descriptor(unsigned kind)
{
    return kind == ASCOPE_WAIT_READABLE || kind == ASCOPE_WAIT_WRITABLE;
}

#endif
