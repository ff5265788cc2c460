/// What a frame looks like, as plain data: all that the rest of the engine knows of a compiler.
#ifndef ENGINE_DIALECTS_FRAME_TYPE_H
#define ENGINE_DIALECTS_FRAME_TYPE_H

#include "debuginfo/values.h"
#include "dialects/link_rules.h"

enum slot_role {
    SLOT_UPWARD = 1 << 0,  ///< in the promise: may lead to the frame that awaits this one
    SLOT_HANDLE = 1 << 1,  ///< an upward one that is a coroutine handle, and so null or valid
    SLOT_PARENT = 1 << 2,  ///< an upward one that a profile names as the link
    SLOT_AWAITED = 1 << 3, ///< used by the await at which the frame stands
    SLOT_HELD = 1 << 4,    ///< any other that the coroutine will still read
    /// An upward one that the coroutine sets itself, as when it joins a list. A parent sets its
    /// link.
    SLOT_SELF_SET = 1 << 5,
};

/// A word of the frame that may be a link.
struct frame_slot {
    uint32_t offset;
    int32_t addend; ///< the await used the word plus this
    uint8_t roles;
    uint16_t reach; ///< the size of what it points at, or 0 where unknown
};

enum { QUICK_STATES = 128, MAX_SLOTS = 20, MAX_AWAITER_PARTS = 3 };

/// One suspension point.
struct frame_state {
    struct frame_type *type;
    uint32_t number;
    enum ascope_site_kind kind;
    bool is_destroyed;
    bool is_bare;      ///< only its kind is known
    bool is_past_last; ///< no store of this number was found, nor of a higher one
    struct position position;
    const char *name;    ///< the compiler's, or NULL
    const char *awaiter; ///< its type, or NULL

    struct frame_slot slots[MAX_SLOTS];
    uint32_t slot_count;
    uint32_t span; ///< how much of the frame must be read for the state and the slots

    /// Whether the code showed what the await uses. If not, the slots that are only held stand in.
    bool knows_awaited;
    /// The parts of the frame that the await uses in place.
    struct range awaiter_parts[MAX_AWAITER_PARTS];
    uint32_t awaiter_part_count;
    /// If the await put the frame's handle in one place only, and kept no pointer to that object,
    /// the handle's offset in the object; otherwise -1.
    int32_t handed_over_at;

    /// For a keyed type, which has no slots.
    struct link_shape children;
    struct link_shape parent;

    uint32_t site; ///< the snapshot's, once it has one; else ASCOPE_NONE
};

/// Where a local is while the frame is in some state.
struct frame_local {
    const char *name;
    const struct type *type;
    struct value_place place; ///< relative to the frame
    bool is_generic;          ///< its type differs between instances of the coroutine
    /// If set, `place` is relative to what this gives for the frame's address.
    uint64_t (*locate)(const void *locator, uint64_t frame);
    const void *locator;
};

static inline uint64_t frame_local_base(const struct frame_local *local, uint64_t frame)
{
    return local->locate ? local->locate(local->locator, frame) : frame;
}

typedef VECTOR(struct frame_local) frame_locals;

/// Where a running coroutine keeps its frame's address at one instruction.
struct frame_whereabouts {
    uint32_t registers; ///< a bit for each that holds it
    bool is_on_stack;
    int32_t stack_offset; ///< from the stack pointer at the function's entry
    /// It has recorded its next state, so it is suspended though its code is still on a stack.
    bool has_suspended;
    uint32_t state; ///< that state, or ASCOPE_NONE
    /// Where the instruction is in the source, if the line table is wrong about that.
    struct position position;
};

enum frame_release {
    RELEASE_UNKNOWN,
    RELEASE_TO_HEAP,       ///< destroying a frame frees the block that it starts
    RELEASE_TO_TAGGED_POOL ///< or else caches it, with a size tag copied over its first byte
};

struct frame_type {
    const struct dialect *dialect;
    struct module *module; ///< NULL only for a keyed type with no description
    const char *symbol;    ///< of the function as the programmer wrote it
    struct range resume;
    /// Its frames are reached from a task by link rules, and not found by their first two words.
    bool is_keyed;
    /// It only leads to frames, or waits. It is a frame itself only if a branch or a task needs
    /// one.
    bool is_plain;
    bool is_plain_leaf; ///< a plain type that a branch may end in
    bool is_ambiguous;  ///< its key is also that of other instances of the same generic code
    bool is_described;  ///< the rest is filled in when the first frame is found

    const char *function;
    struct position declared;
    struct position end;       ///< the closing brace, where known
    const struct type *layout; ///< DWARF's struct for the whole frame, or NULL
    bool has_debug_info;
    bool is_library;
    uint32_t size;   ///< 0 where unknown
    uint32_t extent; ///< the least that the size can be
    uint32_t state_offset;
    uint32_t state_size;     ///< 0 where there is only one state
    bool has_computed_state; ///< or where a profile works it out from more than one field
    struct range promise;    ///< offsets; frames point at each other's start, or into this
    /// Frames with the same promise type have the same number here, and link in the same way.
    uint64_t promise_kind;
    /// The same for copies of one type in several compilation units.
    uint64_t identity;
    bool has_named_parent;
    bool can_yield;
    bool is_lazy;          ///< creating a frame runs none of the body
    bool outlives_its_end; ///< it may suspend when it finishes, instead of destroying itself
    bool marks_its_end;    ///< a frame that is gone never looks suspended, whatever frees it
    bool marks_its_owner;  ///< nor does it look finished: one that does is still owned
    enum frame_release release;
    bool may_be_freed;  ///< some way of destroying a frame is seen to give it to free()
    bool may_be_padded; ///< its operator new may ask for alignment, and so get part of a block

    struct link_rule itself; ///< the rule for a frame of this type that starts the object
    struct word_map states;
    /// Some of those again, to be read without a lock: by the number's low bits, and then by being
    /// finished.
    struct frame_state *(*quick_states)[2];
};

/// A generator between pulls goes on pointing at whoever pulled it last.
static inline bool may_be_between_pulls(const struct frame_state *state)
{
    return state->type->can_yield && (state->kind != ASCOPE_SITE_AWAIT || !state->position.line);
}

/// Whether a function of the same module creates frames of the type.
bool frame_type_is_created_by(const struct frame_type *type, struct range code);

/// Whether a symbol, which may be NULL, is of code that runs the coroutine's body.
bool frame_type_has_symbol(const struct frame_type *type, const char *symbol);

/// Whether a scope is such code, inlined or not.
bool frame_type_is_scope(const struct frame_type *type, const struct function *function,
                         uint32_t scope);

struct catalog;

/// One compiler's way with coroutines.
struct dialect {
    void (*describe_type)(struct frame_type *type);
    /// Fills in a state whose type and number are set. A finished frame has ASCOPE_SITE_DONE.
    void (*describe_state)(struct frame_state *state);
    /// Appends the locals that are in scope.
    void (*list_locals)(const struct frame_state *state, frame_locals *locals);

    // How its types are found, if catalog.c lists it. Any may be NULL.

    /// Adds a module's types that a scan finds, with their signatures. It is called for every
    /// module, so it must be quick. False if out of memory.
    bool (*find_signatures)(struct catalog *catalog, struct module *module);
    /// The type that one key stands for, or NULL.
    struct frame_type *(*find_key)(struct catalog *catalog, struct module *module, uint64_t key);
    /// Adds all of a module's keys, once one of them is wanted.
    void (*find_keys)(struct catalog *catalog, struct module *module);
    const char
        *jit_producer; ///< how DW_AT_producer starts in those of a JIT's images that have keys

    // The rest are NULL in a dialect whose types are keyed.

    /// Whether the coroutine creates frames of another type, which it may keep inside its own.
    bool (*creates)(const struct frame_type *type, const struct frame_type *other);
    /// Whether the coroutine, once resumed or destroyed, would use a part of its frame as it is.
    bool (*will_use)(const struct frame_state *state, struct range part);
    /// `code` is an address in the instruction. False if that is not the coroutine's own code.
    bool (*locate_frame)(struct frame_type *type, uint64_t code, struct frame_whereabouts *where);
    void (*deinit_type)(struct frame_type *type);
};

#endif
