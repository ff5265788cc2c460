/// What a Rust frame has that others may be waiting for: guards, permits and the ends of channels.
#ifndef ENGINE_DIALECTS_RUSTC_GUARDS_H
#define ENGINE_DIALECTS_RUSTC_GUARDS_H

#include "dialects/rustc/rustc.h"

enum guard_role {
    GUARD_OF_LOCK,
    GUARD_GRANTED,  ///< a queued request that needs no more permits, and so has them
    GUARD_COUNTED,  ///< a sending end of a channel that counts them, with its one receiver
    GUARD_REPLY,    ///< the only sending end of a channel for one message
    GUARD_RECEIVER, ///< the only receiving end, which has the messages that are queued
};

/// Its routes start where the frame or the message that has it does.
struct guard {
    enum guard_role role;
    enum ascope_wait_kind kind;
    struct route object;
    struct route resource; ///< as a wait has it
    bool is_address;       ///< that is the part's address, and not the number in it
    struct route count;    ///< of ends, of the permits that a request still needs, or of room
    struct route queued;   ///< whether a request is; for a receiver, how many messages ever were
    struct route taken;    ///< how many of those it has received
    bool is_bounded;
    struct value_place place;
    struct position declared;
};

typedef VECTOR(struct guard) guard_list;

// These record a failed allocation in the program's arena.

/// Appends nothing for a state of another dialect.
void rustc_list_guards(const struct frame_state *state, guard_list *guards);

/// Where the variable is declared in which a frame keeps a future, or a box of it. It may have no
/// line.
struct position rustc_keeper_declaration(const struct frame_state *state, uint64_t frame,
                                         uint64_t future);

/// Calls `visit` with the guards of each message that is queued for a receiver.
void rustc_visit_messages(const struct guard *receiver, uint64_t frame,
                          void (*visit)(void *context, const guard_list *guards, uint64_t message),
                          void *context);

/// 0 if the guard is not there, as in an `Option` that is empty, or if a receiver is not
/// alone in keeping senders waiting.
uint64_t guard_resource(const struct guard *guard, const struct program *program, uint64_t holder);

#endif
