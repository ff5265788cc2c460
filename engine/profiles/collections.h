/// The objects that a rule of a profile leads to: one, or those of an array, a ring, a list or a
/// tree.
#ifndef ENGINE_PROFILES_COLLECTIONS_H
#define ENGINE_PROFILES_COLLECTIONS_H

#include "profiles/binder.h"
#include "profiles/format.h"

struct collection {
    enum collection_kind kind;
    const struct expression *start;
    /// Any of these may be NULL.
    const struct expression *count, *stride, *capacity, *head, *tail, *end, *item, *where;
    const struct expression **next; ///< ends in NULL
    const struct collection *each;
    uint64_t element_size;
    bool is_inline;    ///< an array's element stands for its address, and not its value
    bool is_signed;    ///< or else that value is
    bool has_pointers; ///< its elements are, so that 0 is none
    struct outcome *outcome;
    struct binding index, element, object; ///< the last is what `item` makes of the element
    const struct binding *result;          ///< the object of the innermost `each`
};

/// `mapping` has a collection's keys. Its objects point at `type`, unless that is NULL or they say
/// otherwise. NULL if it does not fit the program.
const struct collection *bind_collection(struct binder *binder, const struct profile_node *mapping,
                                         const struct binding *outer, const struct type *type);

struct collection_visitor {
    void (*visit)(struct collection_visitor *visitor, uint64_t object, uint64_t *variables);
    uint8_t marks;     ///< receives those of enum ascope_mark that tell what was wrong
    uint64_t expected; ///< receives the length of the collection at hand
};

/// Visits each object that is not null, in order. Those before any damage are still visited.
void collection_visit(struct evaluator *evaluator, const struct collection *collection,
                      uint64_t variables[VARIABLE_COUNT], struct collection_visitor *visitor);

#endif
