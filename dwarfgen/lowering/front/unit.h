/// A translation unit and its async functions, as the passes find out about them.
#ifndef LOWERING_FRONT_UNIT_H
#define LOWERING_FRONT_UNIT_H

#include "front/parse.h"

struct variable;

struct function {
    const char *name;
    CXCursor cursor; ///< the definition, or else the first declaration
    struct token *name_token;
    struct span head;           ///< all before the body or the semicolon
    struct span parameter_list; ///< inside the parentheses
    struct span first_parameter_list;
    struct token *announce_at; ///< where its first declaration ends
    CXType result;             ///< what it returns or yields
    span_list code_attributes; ///< those that bear on how its body is compiled
    span_list link_attributes;
    bool is_generator;
    bool may_await;
    bool is_exported;
    bool is_weak;
    size_t index;

    struct node *body; ///< NULL if it is defined elsewhere
    VECTOR(struct variable *) parameters;

    bool is_called_on_heap;
    bool is_embedded;
    bool needs_start;
    bool is_recursive;
    bool is_being_lowered;
    struct plan *plan;
};

struct unit {
    struct parse parse;
    VECTOR(struct function *) functions;
    void *functions_by_name;
    /// Tells this unit's hidden symbols from those of others.
    const char *symbol_suffix;
};

/// Finds the declarations that are marked as async, and checks their form.
void find_functions(struct unit *unit);

/// Of the function that makes a frame on the heap, which is all that other units link with. A unit
/// that has the wrong kind of declaration then fails to link.
static inline const char *heap_call_name(const struct function *function)
{
    return format(!function->is_generator ? "%s__call"
                  : function->may_await   ? "%s__stream"
                                          : "%s__generate",
                  function->name);
}

struct function *function_named(const struct unit *unit, const char *name);

#endif
