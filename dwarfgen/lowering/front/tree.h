/// A function's statements and expressions, each tied to its tokens, and its variables.
#ifndef LOWERING_FRONT_TREE_H
#define LOWERING_FRONT_TREE_H

#include "front/unit.h"

/// What happens inside a node and matters outside it. A node with none can be left as it is.
enum effect {
    EFFECT_SUSPENDS = 1,
    EFFECT_JUMPS = 2, ///< a return, goto or label
    EFFECT_BREAKS = 4,
    EFFECT_CONTINUES = 8,
    EFFECT_HAS_CASE = 16,
    EFFECT_NEEDS_HOME = 32,
};

struct node {
    CXCursor cursor;
    enum CXCursorKind kind;
    struct span span;
    struct node *parent;
    /// In source order, with no overlaps. Declarations are looked through to their expressions.
    VECTOR(struct node *) children;
    enum mark mark; ///< before its parentheses
    unsigned effects;
    bool is_discarded;
    bool is_unevaluated;
    /// A compound literal or temporary whose address may be kept, so it becomes a variable.
    bool needs_home;
    /// A pointer into a variable, which is harmless only as long as it is not stored.
    bool stays_in_place;
    struct awaitable *awaitable; ///< for an await, or the start of a loop over a generator
    struct function *defines;    ///< for the body of an async function
    struct variable *receiver;   ///< for the statement that gives a statement expression its value
};

enum storage {
    STORAGE_NATIVE,   ///< an ordinary local
    STORAGE_SAVED,    ///< an ordinary local, copied to the frame and back at suspensions
    STORAGE_RESIDENT, ///< in the frame alone
};

struct variable {
    const char *name;
    struct token *token;
    CXCursor cursor; ///< of a variable of the user's
    CXType type;
    size_t size;
    size_t alignment;
    const char *cleanup;
    /// Why it cannot be kept across a suspension. This is then no variable, but a call of `name`.
    const char *hazard;
    struct awaitable *generator; ///< whose frame or call this is

    bool is_parameter;
    bool is_temporary;
    bool is_deduced; ///< by the compiler, so `type` is only a guide to its size
    bool is_decayed; ///< a pointer, although `type` is an array or a function
    bool is_address_taken;
    bool is_pinned_to_register;
    bool has_unknown_alignment;
    bool is_initialized_apart; ///< after its declaration
    bool must_be_resident;

    struct scope *scope; ///< NULL inside code that is left as it is
    size_t index;
    enum storage storage;
    bool is_in_frame;
    size_t offset;
};

/// Also binds each mention of a local variable to it, and flags tokens that are not evaluated.
struct node *build_tree(const struct parse *parse, CXCursor cursor);

/// Creates the variable that a declaration's name stands for.
struct variable *declare_variable(const struct parse *parse, CXCursor cursor);

/// Brings `effects` up to date, from the leaves.
void gather_effects(struct node *node);

/// The node and its descendants, parents first.
typedef VECTOR(struct node *) node_list;
node_list all_nodes(struct node *root);

static inline struct node *child_at(const struct node *node, size_t index)
{
    return node->children.items[index];
}

static inline struct node *last_child(const struct node *node)
{
    return vector_last(&node->children);
}

static inline CXType type_of(const struct node *node)
{
    return clang_getCursorType(node->cursor);
}

bool is_implicit_cast(const struct node *node);

/// Whether it is a call of the builtin that has a syntax of its own.
bool is_builtin(const struct node *node, const char *name);

/// These give Invalid for any other kind of node.
enum CXUnaryOperatorKind unary_operator(const struct node *node);
enum CXBinaryOperatorKind binary_operator(const struct node *node);

/// `a ? b : c` or `a ?: c`.
bool is_conditional(const struct node *node);

/// Looks through implicit casts, and through parentheses that have no mark.
struct node *strip(struct node *node);

/// Whether it stands for an object, and not for a value.
bool is_lvalue(const struct node *node);

/// The statement that gives a statement expression its value.
struct node *value_statement(const struct node *expression);

/// The name in the label's definition.
struct token *goto_target(const struct parse *parse, const struct node *statement);

struct loop_parts {
    struct node *start, *condition, *step, *body;
};

/// Of a `for`, `while` or `do`. Those that it lacks are NULL.
struct loop_parts loop_parts(const struct node *loop);

#endif
