/// What descent.c, which orders the visits, shares with the files that make them and batch them.
#ifndef ENGINE_SNAPSHOT_DESCENT_STEPS_H
#define ENGINE_SNAPSHOT_DESCENT_STEPS_H

#include "snapshot/descent.h"

enum {
    UNCHECKED_HOPS = 32, // pointers that a task may follow before it is checked for cycles
    WALK_BITS = 24,
};

/// How an object was reached. It fits in a register, which halves the cost of a step.
struct path {
    uint32_t from; ///< the frame that led here, or ASCOPE_NONE
    uint32_t walk : WALK_BITS;
    bool is_owned : 1;
    bool is_upward : 1;
    bool is_branch : 1; ///< since that frame
    bool needs_all : 1;
    uint32_t wait : 4; ///< as in struct link_rule
};

/// A rule that is to be applied to an object.
struct visit {
    uint64_t address;
    const struct link_rule *rule;
    uint64_t kept; ///< by an earlier rule; for a list, its first node
    struct path path;
};

typedef VECTOR(struct visit) visit_list;

/// One thread's work. The indices in its walks are of its own frames and waits.
struct descent {
    struct walker *walker;
    struct task_walk *walks;
    frame_list frames;
    found_wait_list waits;
    struct word_map types_by_key; ///< those of the catalog's that can be had without the lock
    struct link_reader *reader;   ///< once a computed rule has been met
    size_t read_count;            ///< for the last walks
    visit_list level;
    visit_list next_level;
    visit_list postponed; ///< until all that is awaited has been found
    struct word_map seen;
    size_t first_frame;
    bool is_past_awaited;
    struct word_map entered;     ///< the frames so far, once a postponed visit has asked
    uint64_t steps_left;         ///< damaged links must not make more work than there is memory
    const struct extent *extent; ///< the last one used
    struct range window;         ///< what has been read for the visit at hand
    const uint8_t *bytes;
    int depth;
};

/// Walks many tasks at once, a level of pointers at a time, so that their frames are read in the
/// order of their addresses. Several threads may each call it. A walk may be left with no root.
void descent_walk(struct descent *descent, struct task_walk *walks, size_t count);

void descent_deinit(struct descent *descent);

/// Applies a rule now if what it reads is at hand, and otherwise with the next level.
void descent_apply(struct descent *descent, const struct link_rule *rule, uint64_t address,
                   struct path path, uint64_t kept);

/// Links a frame whose state has been read, and applies its rules. Returns the path that goes on
/// from it, or else `path`.
struct path descent_enter(struct descent *descent, struct frame_state *state, uint64_t address,
                          struct path path);

/// In descent_computed.c: applies a RULE_COMPUTED.
void descent_follow(struct descent *descent, const struct link_rule *rule, uint64_t address,
                    struct path path);

static inline struct found_frame *frame_at(const struct descent *descent, uint32_t index)
{
    return &descent->frames.items[index];
}

static inline uint32_t append_frame(struct walker *walker, frame_list *frames, uint64_t address,
                                    struct frame_state *state, uint8_t marks)
{
    struct found_frame *frame = state ? vector_append(frames) : NULL;
    if (!walker_check(walker, frame))
        return ASCOPE_NONE;
    frame->address = address;
    frame->state = state;
    frame->parent = ASCOPE_NONE;
    frame->marks = marks;
    return frames->count - 1;
}

static inline void mark(const struct descent *descent, struct path path, uint8_t marks)
{
    if (path.from != ASCOPE_NONE)
        frame_at(descent, path.from)->marks |= marks;
}

/// The bytes that a rule reads, from the object's start.
static inline struct range needed_part(const struct link_rule *rule)
{
    switch (rule->kind) {
    case RULE_FRAME:
        return (struct range){rule->offset + rule->type->state_offset,
                              rule->offset + rule->type->state_offset + rule->type->state_size};
    case RULE_POINTER:
        return (struct range){rule->offset, rule->offset + WORD_SIZE};
    case RULE_KEYED:
    case RULE_LIST:
    case RULE_IF:
    case RULE_KEEP:
        return (struct range){rule->other, rule->other + rule->other_size};
    case RULE_KEYED_POINTER:
    case RULE_SLICE:
        return (struct range){MIN(rule->offset, rule->other),
                              MAX(rule->offset + WORD_SIZE, rule->other + rule->other_size)};
    case RULE_KEEP_TIME:
        return (struct range){rule->other + MIN((int64_t)rule->count, 0),
                              rule->other +
                                  MAX((int64_t)(rule->count + sizeof(uint32_t)), WORD_SIZE)};
    default:
        return (struct range){0};
    }
}

static inline void defer(struct descent *descent, visit_list *visits, const struct link_rule *rule,
                         uint64_t address, struct path path, uint64_t kept)
{
    struct visit *visit = vector_append(visits);
    if (!walker_check(descent->walker, visit))
        return;
    visit->address = address;
    visit->rule = rule;
    visit->kept = kept;
    visit->path = path;
}

static inline void descent_add_wait(struct descent *descent, struct path path, uint64_t value)
{
    if (path.from == ASCOPE_NONE)
        return;
    descent->walks[path.walk].signature += mix_hash(path.wait, value);
    struct found_wait *wait = vector_append(&descent->waits);
    if (!walker_check(descent->walker, wait))
        return;
    wait->order = path.walk;
    wait->value = value;
    wait->frame = path.from;
    wait->kind = path.wait;
    wait->needs_all = path.needs_all;
}

#endif
