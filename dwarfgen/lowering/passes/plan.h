/// An async function as a list of steps. Written out in order they are its resume function, and
/// with their targets they are its control flow graph. No step's text suspends or jumps halfway.
#ifndef LOWERING_PASSES_PLAN_H
#define LOWERING_PASSES_PLAN_H

#include "front/marks.h"
#include "passes/text.h"

#include <awaitscope/coroutine.h>

typedef VECTOR(struct variable *) variable_list;

/// A block of the code that is written.
struct scope {
    struct scope *outer;
    struct binding *bindings_outside;
    uint64_t *variables; ///< as a set, with those of the scopes around it
};

/// A name that is in scope, or else a cleanup that is due. They form a list from the latest.
struct binding {
    const struct token *name;
    struct variable *variable; ///< NULL for the name of anything else
    struct span cleanup_range; ///< a goto to outside this runs the cleanup
    struct binding *earlier;
    struct step *arming; ///< of a cleanup
};

struct label {
    const char *name;
    size_t step;
};

enum suspension_kind {
    SUSPENSION_START,
    SUSPENSION_EMBEDDED,
    SUSPENSION_HEAP,
    SUSPENSION_OPERATION,
    SUSPENSION_STREAM, ///< for the next value of `source`
    SUSPENSION_YIELD,
};

struct suspension {
    enum suspension_kind kind;
    size_t state;
    const struct token *at;
    const struct awaitable *awaitable;
    struct variable *source;
    const struct binding *bindings;
    variable_list kept;    ///< in the frame while it stands here
    variable_list changed; ///< those that the frame may not have yet
    size_t offset;         ///< of what it awaits
    size_t size;
};

/// The name goes between `before` and `after`.
struct declaration {
    struct variable *variable;
    text specifiers, before, after, initializer;
};

struct step {
    const struct token *at;
    struct scope *scope;
    unsigned depth;
    text code;
    text uses; ///< the tokens that are evaluated here; nearly always those of `code`
    struct declaration *declaration;
    struct suspension *suspension;
    VECTOR(struct label *) targets;
    bool ends_flow;
    bool may_reach_any_label;
};

struct plan {
    struct function *function;
    VECTOR(struct step *) steps;
    variable_list variables;
    VECTOR(struct suspension *) suspensions; ///< by state, from the start
    VECTOR(struct label *) user_labels;
    bool takes_label_addresses;
    unsigned height; ///< of the tree of frames that it embeds

    uint64_t **conflicts; ///< for each variable in the frame, the set that it may not overlap
    size_t size;
    size_t alignment;
    size_t state_size;
    size_t result_offset;
    size_t result_size;
};

static inline size_t done_state(const struct plan *plan)
{
    return plan->suspensions.count;
}

/// Where a child on the heap leaves its result, from the start of the call in its parent.
size_t heap_result_offset(const struct function *callee);

struct loop_exit {
    struct label *label;
    const struct binding *bindings;
    bool needs_goto;
};

struct builder {
    struct unit *unit;
    struct plan *plan;
    const struct token *at; ///< whose line the next steps get
    struct scope *scope;
    struct binding *bindings;
    unsigned depth;
    unsigned embedding_depth;
    size_t name_count;
    struct loop_exit on_break, on_continue;
    struct step *current_switch;
};

/// These take the conversions of make_text(). What add_uses() is given is not written.
struct step *add_step(struct builder *builder, const char *pattern, ...);
struct step *add_uses(struct builder *builder, text uses);

struct label *new_label(struct builder *builder, const char *purpose);

/// Makes the next step the label's. A label that `is_written` can be the target of a goto.
void place_label(struct builder *builder, struct label *label, bool is_written);

/// Records that the step always goes to the label.
void jump_to(struct step *step, struct label *label);

/// Goes to the label: always, or unless the condition holds.
void add_goto(struct builder *builder, struct label *label);
void add_goto_unless(struct builder *builder, text condition, struct label *label);

/// Writes the braces. Closing runs the cleanups.
void open_block(struct builder *builder);
void close_block(struct builder *builder);

void bind_name_in_scope(struct builder *builder, const struct token *name);

/// Whether its name stands for this variable, under these bindings.
bool is_visible(const struct binding *bindings, const struct variable *variable);

void add_declaration(struct builder *builder, struct declaration declaration);

/// The initializer may be empty. `type` gives the size and alignment, and may be larger than real.
struct variable *add_temporary(struct builder *builder, text specifiers, CXType type,
                               text initializer);

/// From now on, leaving the scope calls the variable's cleanup.
void arm_cleanup(struct builder *builder, struct variable *variable, struct span range);

/// Runs those armed since `kept`, except where `destination`, if any, is in their range.
void add_cleanups(struct builder *builder, const struct binding *kept,
                  const struct token *destination);

/// The state that the next suspension will have.
static inline size_t next_state(const struct builder *builder)
{
    return builder->plan->suspensions.count;
}

struct suspension *add_suspension(struct builder *builder, enum suspension_kind kind,
                                  const struct awaitable *awaitable);

#endif
