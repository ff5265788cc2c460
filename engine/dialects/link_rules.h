/// The closed set of ways in which an object leads to frames, as plain data.
#ifndef ENGINE_DIALECTS_LINK_RULES_H
#define ENGINE_DIALECTS_LINK_RULES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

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
};

struct link_rule {
    enum rule_kind kind;
    bool is_owned;      ///< the frames that it leads to are held, but not awaited
    uint8_t other_size; ///< of the number at `other`
    int64_t offset;     ///< from the object
    int64_t other;
    uint64_t count;
    uint64_t stride;
    struct frame_type *type;
    const struct link_shape *inner;
};

#endif
