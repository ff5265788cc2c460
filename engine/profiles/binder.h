/// Giving the names in a profile their meanings in a program.
#ifndef ENGINE_PROFILES_BINDER_H
#define ENGINE_PROFILES_BINDER_H

#include "debuginfo/name_index.h"
#include "profiles/document.h"
#include "profiles/evaluator.h"
#include "profiles/syntax.h"

/// All that it makes is in the program's arena, which records a failed allocation.
struct binder {
    struct program *program;
    struct name_index names;
    struct word_map outcome_of; ///< by node
    VECTOR(struct outcome *) outcomes;
    struct word_map declared_types;  ///< by node
    struct outcome spare;            ///< stands for any that there was no memory for
    const struct profile_node *node; ///< the one at hand
    size_t failure_count;
    size_t thread_local_count; ///< of their uses
};

/// A variable, and through `outer` all that an expression can see.
struct binding {
    const struct binding *outer;
    const struct type *type;
    const char *name; ///< may be NULL
    uint16_t index;
    bool is_object; ///< the innermost such is `this`, and the members of all go by their names
};

void binder_deinit(struct binder *binder);

/// Never NULL.
struct outcome *binder_outcome(struct binder *binder, const struct profile_node *node);

/// Says why the node at hand does not fit the program. Returns NULL.
__attribute__((format(printf, 3, 4))) void *binder_fail(struct binder *binder, const char *remedy,
                                                        const char *format, ...);

// These fail for the node at hand, and then return NULL or false.

const struct type *binder_type(struct binder *binder, const struct syntax *syntax);
bool binder_find_value(struct binder *binder, const char *name, const char *file,
                       struct named_value *found);

/// Never NULL. `target` may be NULL, for void.
const struct type *binder_pointer_to(struct binder *binder, const struct type *target);

/// What a pointer leads to, with its members even if its own unit only declares it. void for a
/// number.
const struct type *binder_pointee(struct binder *binder, const struct type *pointer);

// These make `node` the one at hand. They return NULL if it is NULL, or if they fail.

const struct type *bind_type(struct binder *binder, const struct profile_node *node);

/// In expressions.c. A struct or an array stands for its address.
const struct expression *bind_value(struct binder *binder, const struct profile_node *node,
                                    const struct binding *bindings);

/// Likewise, for a key that takes a task's address, and whose twin with `_id` takes its number.
const struct expression *bind_task_reference(struct binder *binder, const struct profile_node *node,
                                             const struct binding *bindings);

/// Likewise: the address of a value, with that value's type. `field` receives its bits, if any.
const struct expression *bind_place(struct binder *binder, const struct profile_node *node,
                                    const struct binding *bindings, struct member *field);

/// Likewise.
bool bind_constant(struct binder *binder, const struct profile_node *node, uint64_t *value);

static inline bool type_is_pointer(const struct type *type)
{
    return type->kind == TYPE_POINTER || type->kind == TYPE_REFERENCE;
}

static inline bool type_is_record(const struct type *type)
{
    return type->kind == TYPE_STRUCT || type->kind == TYPE_UNION;
}

/// The number or pointer in a standard atomic or smart pointer; any other type as it is.
const struct type *type_unwrapped(const struct type *type);

#endif
