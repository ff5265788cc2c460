#include "passes/accesses.h"

#include "front/diagnostics.h"
#include "front/types.h"

// Functions of the C library that keep no pointer that they are given.
static const char FORGETFUL[] =
    "memcmp strcmp strncmp strcasecmp strncasecmp strlen strnlen strspn strcspn atoi atol atoll "
    "atof puts fputs fread fwrite read write pread pwrite recv send bzero explicit_bzero sscanf "
    "time clock_gettime gettimeofday stat fstat pipe socketpair setsockopt bind qsort";
// These keep none either, but return one.
static const char RETURNING[] = "memset memcpy memmove strcpy strncpy strcat strncat fgets";
// These keep none, but with %p a program could tell that a variable has moved.
static const char PRINTING[] = "printf fprintf dprintf sprintf snprintf";

static void use_value(struct node *node);
static bool use_object(struct node *node, enum access access);

/// What an access to a part is to the whole.
static enum access partial(enum access access)
{
    return access == ACCESS_WRITE ? ACCESS_MODIFY : access;
}

static bool is_pointer(struct node *node)
{
    return type_kind(type_of(node)) == CXType_Pointer || is_array(type_of(node));
}

static bool is_real_array(struct node *node)
{
    const struct variable *variable = strip(node)->span.first->variable;
    return is_array(type_of(node)) && is_lvalue(node) &&
           !(strip(node)->kind == CXCursor_DeclRefExpr && variable && variable->is_decayed);
}

/// `access` is what happens to the pointer's target. Returns whether that lies in a local object.
static bool use_pointer(struct node *node, enum access access)
{
    enum CXBinaryOperatorKind arithmetic = binary_operator(node);
    bool is_local = false;
    if (is_implicit_cast(node) && is_lvalue(child_at(node, 0))) {
        struct node *object = child_at(node, 0);
        bool decays_here = is_real_array(object);
        is_local = use_object(object, decays_here ? partial(access) : ACCESS_READ) && decays_here;
    } else if (is_implicit_cast(node) || (node->kind == CXCursor_ParenExpr && !node->mark) ||
               (node->kind == CXCursor_CStyleCastExpr && node->children.count == 1)) {
        is_local = use_pointer(child_at(node, 0), is_pointer(node) ? access : ACCESS_ESCAPE);
    } else if (unary_operator(node) == CXUnaryOperator_AddrOf) {
        is_local = use_object(child_at(node, 0), partial(access));
        struct variable *variable = strip(child_at(node, 0))->span.first->variable;
        if (variable && is_local)
            variable->is_address_taken = true;
    } else if (arithmetic == CXBinaryOperator_Add || arithmetic == CXBinaryOperator_Sub) {
        VECTOR_EACH (operand, &node->children)
            is_local |= use_pointer(
                *operand, is_pointer(node) && is_pointer(*operand) ? access : ACCESS_ESCAPE);
    } else {
        use_value(node);
    }
    node->stays_in_place = is_local && access != ACCESS_ESCAPE;
    return is_local;
}

static bool is_in_suspending_block(const struct node *node)
{
    while (node->kind != CXCursor_CompoundStmt)
        node = node->parent;
    return node->effects & EFFECT_SUSPENDS;
}

static void use_children(struct node *node)
{
    VECTOR_EACH (child, &node->children)
        use_value(*child);
}

/// Returns whether the object is a local one, or part of one.
static bool use_object(struct node *node, enum access access)
{
    if (!is_lvalue(node) || node->kind == CXCursor_CompoundLiteralExpr) {
        bool is_literal = is_lvalue(node);
        (is_literal ? use_children : use_value)(node);
        node->needs_home = access == ACCESS_ESCAPE && is_in_suspending_block(node) &&
                           (is_literal || type_kind(type_of(node)) == CXType_Record);
        return true;
    }
    if (node->kind == CXCursor_DeclRefExpr) {
        struct token *name = node->span.first;
        name->access = name->is_unevaluated ? ACCESS_NONE : access;
        return name->variable != NULL;
    }

    bool is_whole = node->kind == CXCursor_ParenExpr;
    bool is_local = false;
    VECTOR_EACH (child, &node->children) {
        bool is_selector =
            *child == child_at(node, 0) && (node->kind == CXCursor_GenericSelectionExpr ||
                                            is_builtin(node, "__builtin_choose_expr"));
        bool is_indirect = node->kind == CXCursor_MemberRefExpr ||
                           node->kind == CXCursor_ArraySubscriptExpr ||
                           unary_operator(node) == CXUnaryOperator_Deref;
        bool is_index = node->kind == CXCursor_ArraySubscriptExpr && is_integer(type_of(*child));
        if (is_selector || is_index)
            use_value(*child);
        else if (is_indirect && is_pointer(*child))
            is_local |= use_pointer(*child, partial(access));
        else
            is_local |= use_object(*child, is_whole ? access : partial(access));
    }
    return is_local;
}

static const char *hazard_of(const char *callee)
{
    if (is_one_of(callee, "setjmp _setjmp sigsetjmp __sigsetjmp getcontext"))
        return "a suspension may follow this setjmp, and it ends the native frame that longjmp "
               "would return to";
    if (is_one_of(callee, "alloca alloca_with_align"))
        return "a suspension may follow this alloca, and it frees the memory; use malloc";
    return NULL;
}

static bool is_text(struct node *argument)
{
    CXType target = clang_getPointeeType(clang_getCanonicalType(type_of(argument)));
    return type_kind(target) >= CXType_Char_U && type_kind(target) <= CXType_SChar &&
           clang_Type_getSizeOf(target) == 1;
}

/// The callee's name if it is the C library's, without the decorations of _FORTIFY_SOURCE.
static const char *library_function(const struct node *callee)
{
    CXCursor declaration = clang_getCanonicalCursor(clang_getCursorReferenced(callee->cursor));
    if (callee->kind != CXCursor_DeclRefExpr || callee->span.first->replacement)
        return "";
    const char *name = token_string(callee->span.first);
    if (starts_with(name, "__builtin_"))
        name += strlen("__builtin_");
    else if (declaration.kind != CXCursor_FunctionDecl ||
             !clang_Location_isInSystemHeader(clang_getCursorLocation(declaration)))
        return "";
    size_t length = strlen(name);
    if (starts_with(name, "__") && length > 6 && strcmp(name + length - 4, "_chk") == 0)
        return format("%.*s", (int)length - 6, name + 2);
    return name;
}

static void use_call(struct node *call)
{
    struct node *callee = strip(child_at(call, 0));
    const char *name = library_function(callee);
    bool forgets = is_one_of(name, FORGETFUL) || (call->is_discarded && is_one_of(name, RETURNING));
    bool prints = is_one_of(name, PRINTING);
    VECTOR_EACH (argument, &call->children)
        use_pointer(*argument,
                    forgets || (prints && is_text(*argument)) ? ACCESS_MODIFY : ACCESS_ESCAPE);

    struct token *token = callee->span.first;
    if (hazard_of(name) && !token->is_unevaluated) {
        token->variable = NEW(struct variable, name, token, .hazard = hazard_of(name));
        token->access = ACCESS_ESCAPE;
    }
}

/// Whether it is evaluated whenever the statement around it is, outside statement expressions.
static bool is_unconditional(const struct node *node)
{
    for (; clang_isExpression(node->parent->kind); node = node->parent) {
        enum CXBinaryOperatorKind kind = binary_operator(node->parent);
        if (node != child_at(node->parent, 0) &&
            (kind == CXBinaryOperator_LAnd || kind == CXBinaryOperator_LOr ||
             node->parent->kind == CXCursor_GenericSelectionExpr ||
             node->parent->kind == CXCursor_UnexposedExpr || is_conditional(node->parent)))
            return false;
    }
    while (node && node->kind != CXCursor_StmtExpr)
        node = node->parent;
    return !node;
}

static void use_value(struct node *node)
{
    enum CXUnaryOperatorKind unary = unary_operator(node);
    enum CXBinaryOperatorKind binary = binary_operator(node);
    // An error in a header makes Clang drop the uses of what it declared, and say nothing.
    if (type_of(node).kind == CXType_Dependent)
        refuse(node->span.first, "Clang cannot make sense of the types in this expression");

    if (is_lvalue(node)) {
        // With no conversion to a value, as for an operand of asm.
        use_object(node, ACCESS_ESCAPE);
    } else if (is_implicit_cast(node) || unary == CXUnaryOperator_AddrOf) {
        use_pointer(node, ACCESS_ESCAPE);
    } else if (unary >= CXUnaryOperator_PostInc && unary <= CXUnaryOperator_PreDec) {
        use_object(child_at(node, 0), ACCESS_MODIFY);
    } else if (binary >= CXBinaryOperator_Assign && binary <= CXBinaryOperator_OrAssign) {
        bool replaces = binary == CXBinaryOperator_Assign && is_unconditional(node);
        use_object(child_at(node, 0), replaces ? ACCESS_WRITE : ACCESS_MODIFY);
        use_value(child_at(node, 1));
    } else if (node->mark == MARK_NEXT) {
        use_object(strip(child_at(child_at(node, 0), 0)), ACCESS_WRITE);
    } else if (node->kind == CXCursor_CallExpr) {
        use_call(node);
    } else {
        use_children(node);
    }
}

void classify_accesses(struct function *function)
{
    gather_effects(function->body);
    use_children(function->body->parent);
    gather_effects(function->body);
}
