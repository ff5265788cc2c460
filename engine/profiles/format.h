/// The parts of the format's tables that give meaning to a checked profile.
#ifndef ENGINE_PROFILES_FORMAT_H
#define ENGINE_PROFILES_FORMAT_H

#include "profiles/document.h"

// The enums are in the order of their keys or words.

enum collection_kind {
    COLLECTION_OBJECT,
    COLLECTION_ARRAY,
    COLLECTION_HEAP,
    COLLECTION_RING,
    COLLECTION_LIST,
    COLLECTION_TREE,
};

/// A collection has one of these keys.
extern const struct format_key collection_kinds[];

/// A wait has one of these, and a hold one of the last seven: as enum ascope_wait_kind has them
/// from ASCOPE_WAIT_MUTEX on.
extern const struct format_key wait_kinds[], lock_kinds[];

enum { ORDER_INNERMOST_FIRST, ORDER_OUTERMOST_FIRST };
enum { NEEDS_ANY, NEEDS_ALL };
enum { TIMER_MONOTONIC, TIMER_REALTIME };
enum { UNIT_SECONDS, UNIT_MILLISECONDS, UNIT_MICROSECONDS, UNIT_NANOSECONDS };

/// The entry of `frames` that a root, a link or `task` leads to. NULL if it names none, and the
/// profile has several and none encloses it.
const struct profile_node *format_frame_of(const struct profile_node *mapping);

/// The `start`, `calls` or `packed` that a root has, or else `task`; or NULL.
const struct profile_node *format_way_of(const struct profile_node *root);

/// Whether an entry of `frames` is that of a packed stack, which has the keys of its frames.
bool format_is_packed(const struct profile_node *frame);

static inline const struct profile_node *format_top(const struct profile_node *node)
{
    while (node->parent)
        node = node->parent;
    return node;
}

#endif
