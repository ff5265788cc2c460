/// The frames that a user's profile describes.
#ifndef ENGINE_DIALECTS_PROFILED_FRAMES_H
#define ENGINE_DIALECTS_PROFILED_FRAMES_H

#include "dialects/catalog.h"
#include "profiles/claims.h"
#include "profiles/collections.h"

/// The variables of a frame's expressions.
enum { TASK_VARIABLE, FRAME_VARIABLE };

/// All profiles, as they apply to one program. The catalog owns it.
struct profiled_program {
    struct catalog *catalog;
    struct binder binder;
    struct evaluator evaluator;
    struct word_map family_of; ///< by node
    VECTOR(struct frame_family *) families;
    timer_list timers;
    claim_list holds;            ///< of the frames that have been walked
    frame_locals tried_locals;   ///< so that a faulty rule shows before locals are asked for
    struct profiled_root *roots; ///< these are the runtime's
    size_t root_count;
};

/// An entry of `frames`.
struct frame_family {
    struct profiled_program *owner;
    const struct profile_node *node;
    struct binding task, object;
    const struct expression *key, *at;
    bool is_broken;
    struct frame_type *only; ///< if it has no keys
    struct word_map types;   ///< by key
};

struct profiled_type {
    struct frame_type type;
    struct frame_family *family;
    const struct profile_node *node; ///< its entry of `coroutines`, or NULL
    struct outcome *outcome;
    struct binding frame;
    const struct expression *at, *state;
    uint32_t state_mask;
    bool has_size;
    bool is_by_line;
    bool is_broken;                ///< its state cannot be read
    struct word_map listed_states; ///< by number
    struct profiled_state {
        const struct profile_node *node;
        struct link_shape children;
    } other_states;
    struct link_shape parent;
};

// All record a failed allocation in the program's arena.

/// The catalog's, which is made if need be. NULL if out of memory.
struct profiled_program *profiled_program_of(struct catalog *catalog);

/// Accepts NULL.
void profiled_program_deinit(struct profiled_program *program);

/// An entry that has no `type` takes `usual`, from the first rule that leads to it. NULL if out of
/// memory.
struct frame_family *profiled_family(struct profiled_program *program,
                                     const struct profile_node *node, const struct type *usual);

/// The family's own type for a key, else one that the program describes, else one that has what is
/// common to the family. NULL if the key is no coroutine's.
struct frame_type *family_type(struct frame_family *family, uint64_t key);

/// Adds the type of a function that a thread is in, if `type_from` shows it to be a coroutine.
void profiled_recognize(struct profiled_program *program, const struct function *function,
                        uint64_t start);

/// NULL for another dialect's.
struct profiled_type *type_as_profiled(const struct frame_type *type);

/// The entry of `states` that a state has, or NULL.
const struct profile_node *profiled_state_node(const struct frame_state *state);

/// In links.c: the rules of a mapping's `awaits`, `owns`, `wait` and `holds`, after `before`.
struct link_shape bind_children(struct profiled_type *type, const struct profile_node *mapping,
                                struct link_shape before);
/// Likewise, of a `parent`, which may be NULL.
struct link_shape bind_parent(struct profiled_type *type, const struct profile_node *node);
/// Likewise, the way from a root's task to its frames. NULL if it does not fit the program.
const struct link_rule *bind_start(struct profiled_program *program,
                                   const struct profile_node *root, const struct type *task);
/// Whether that way is through a stack of callers.
bool start_is_stack(const struct link_rule *start);
/// Whether a function stays on that stack while it runs.
bool start_has_runner(const struct link_rule *start);

#endif
