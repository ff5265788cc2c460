#include "front/tree.h"

#include "front/diagnostics.h"
#include "front/types.h"

#include <stdlib.h>

/// libclang gives a decayed parameter's written type to all that take their type from it.
static bool has_decayed_type(const struct token *name, CXType type)
{
    if (!decays(type) || name[1].punctuator == '[' ||
        strstr(take_string(clang_getTypeSpelling(type)), "typeof"))
        return false;
    for (; !name->punctuator || !strchr(";{}", name->punctuator); name--) {
        if (token_is(name, "typeof __typeof __typeof__ __auto_type auto"))
            return true;
        if (name->punctuator == ')')
            name = name->partner;
    }
    return false;
}

struct variable *declare_variable(const struct parse *parse, CXCursor cursor)
{
    struct token *name = cursor_token(parse, cursor);
    CXType type = clang_getCursorType(cursor);
    name->variable =
        NEW(struct variable, .name = token_string(name), .token = name, .cursor = cursor,
            .type = type, .is_parameter = cursor.kind == CXCursor_ParmDecl);
    name->variable->is_decayed =
        name->variable->is_parameter ? decays(type) : has_decayed_type(name, type);
    if (name->variable->is_decayed && is_array(type))
        type = clang_getArrayElementType(clang_getCanonicalType(type));
    name->is_claimed = name->declares_name = true;
    name->is_variably_modified = is_variably_modified(type);
    return name->variable;
}

static void note_declaration(const struct parse *parse, CXCursor cursor)
{
    struct token *name = cursor_token(parse, cursor);
    if (!name || name->is_claimed)
        return;
    name->is_claimed = true;
    if (cursor.kind == CXCursor_VarDecl && !clang_Cursor_hasVarDeclGlobalStorage(cursor)) {
        declare_variable(parse, cursor);
    } else if (cursor.kind == CXCursor_VarDecl || cursor.kind == CXCursor_TypedefDecl ||
               cursor.kind == CXCursor_EnumConstantDecl || cursor.kind == CXCursor_FunctionDecl) {
        name->declares_name = true;
        name->is_variably_modified = is_variably_modified(clang_getCursorType(cursor));
    }
}

static void collect_children(const struct parse *parse, struct node *parent, CXCursor cursor)
{
    cursor_list children = children_of(cursor);
    VECTOR_EACH (child, &children) {
        struct span span = cursor_span(parse, *child);
        if (span.first && (clang_isExpression(child->kind) || clang_isStatement(child->kind))) {
            vector_push(&parent->children, NEW(struct node, *child, child->kind, span, parent));
            continue;
        }
        if (clang_isDeclaration(child->kind))
            note_declaration(parse, *child);
        else if (span.first && clang_isReference(child->kind))
            cursor_token(parse, *child)->is_claimed = true;
        collect_children(parse, parent, *child);
    }
}

static int compare_positions(const void *left, const void *right)
{
    struct span a = (*(struct node *const *)left)->span;
    struct span b = (*(struct node *const *)right)->span;
    return a.first != b.first ? (a.first > b.first) - (a.first < b.first)
                              : (a.last < b.last) - (a.last > b.last);
}

/// libclang gives the operands of some builtins out of order, and some operands several times.
static void order_children(struct node *node)
{
    if (node->children.count < 2)
        return;
    qsort(node->children.items, node->children.count, sizeof(struct node *), compare_positions);
    size_t kept = 1;
    for (size_t i = 1; i < node->children.count; i++)
        if (child_at(node, i)->span.first > child_at(node, kept - 1)->span.last)
            node->children.items[kept++] = child_at(node, i);
    node->children.count = kept;
}

/// The size of a variable-length array is evaluated even in typeof, so brackets are left out.
static void flag_unevaluated(struct span span, bool with_brackets)
{
    for (struct token *token = span.first; token <= span.last; token++) {
        if (token->punctuator == '[' && !with_brackets)
            token = token->partner;
        token->is_unevaluated = true;
    }
}

static void flag_unevaluated_groups(struct span span)
{
    SPAN_EACH (token, span) {
        if (token->kind != TOKEN_WORD || token[1].punctuator != '(')
            continue;
        struct span group = {token + 1, token[1].partner};
        if (token_is(token, "typeof __typeof __typeof__ typeof_unqual __typeof_unqual__"))
            flag_unevaluated(group, false);
        else if (token_is(token, "_Alignas alignas _Static_assert static_assert __attribute__ "
                                 "__builtin_constant_p __builtin_types_compatible_p"))
            flag_unevaluated(group, true);
    }
}

static bool is_constant(const struct node *node)
{
    CXEvalResult value = clang_Cursor_Evaluate(node->cursor);
    if (value)
        clang_EvalResult_dispose(value);
    return value != NULL;
}

static void bind_name(const struct parse *parse, const struct node *node)
{
    struct token *mention = cursor_token(parse, node->cursor);
    if (!mention)
        return;
    mention->is_claimed = true;
    if (node->kind != CXCursor_DeclRefExpr)
        return;
    struct token *declared = cursor_token(parse, clang_getCursorReferenced(node->cursor));
    if (declared && declared->declares_name)
        mention->variable = declared->variable;
}

static void grow(const struct parse *parse, struct node *node)
{
    struct token *before = node->span.first - 1;
    if (node->kind == CXCursor_ParenExpr && before->mark >= MARK_AWAIT) {
        node->mark = before->mark;
        before->node = node;
    }
    if (node->kind == CXCursor_DeclRefExpr || node->kind == CXCursor_MemberRefExpr)
        bind_name(parse, node);

    collect_children(parse, node, node->cursor);
    order_children(node);
    if (node->kind == CXCursor_UnaryExpr && is_constant(node))
        flag_unevaluated(node->span, true);
    // Asked before the children flag anything, as a sizeof that comes first would.
    node->is_unevaluated = node->span.first->is_unevaluated;
    if (node->kind == CXCursor_GenericSelectionExpr)
        flag_unevaluated(
            (struct span){node->span.first + 2, find_punctuator(node->span.first + 2, ",")}, true);
    VECTOR_EACH (child, &node->children)
        grow(parse, *child);
}

static bool is_discarded(const struct node *node)
{
    const struct node *parent = node->parent;
    switch (parent->kind) {
    case CXCursor_CompoundStmt:
        return node != last_child(parent) || !parent->parent ||
               parent->parent->kind != CXCursor_StmtExpr || parent->parent->is_discarded;
    case CXCursor_LabelStmt:
        return parent->is_discarded;
    case CXCursor_CaseStmt:
    case CXCursor_DefaultStmt:
    case CXCursor_UnexposedStmt:
        return node == last_child(parent);
    case CXCursor_IfStmt:
    case CXCursor_SwitchStmt:
        return node != child_at(parent, 0);
    case CXCursor_ForStmt:
    case CXCursor_WhileStmt:
    case CXCursor_DoStmt:
        return node != loop_parts(parent).condition;
    case CXCursor_CStyleCastExpr:
        return is_void(type_of(parent));
    case CXCursor_ConditionalOperator:
        return parent->is_discarded && node != child_at(parent, 0);
    case CXCursor_ParenExpr:
        return parent->is_discarded && (!parent->mark || parent->mark == MARK_SPAWN);
    default:
        if (binary_operator(parent) == CXBinaryOperator_Comma)
            return parent->is_discarded || node == child_at(parent, 0);
        return parent->is_discarded &&
               (is_implicit_cast(parent) || unary_operator(parent) == CXUnaryOperator_Extension);
    }
}

struct node *build_tree(const struct parse *parse, CXCursor cursor)
{
    struct node *root = NEW(struct node, cursor, cursor.kind, cursor_span(parse, cursor));
    flag_unevaluated_groups(root->span);
    grow(parse, root);
    node_list nodes = all_nodes(root);
    VECTOR_EACH (node, &nodes)
        (*node)->is_discarded = *node != root && is_discarded(*node);
    return root;
}

static unsigned own_effects(const struct node *node)
{
    switch (node->kind) {
    case CXCursor_ReturnStmt:
    case CXCursor_GotoStmt:
    case CXCursor_IndirectGotoStmt:
    case CXCursor_LabelStmt:
        return EFFECT_JUMPS;
    case CXCursor_GCCAsmStmt:
        return token_is(find_punctuator(node->span.first, "(") - 1, "goto") ? EFFECT_JUMPS : 0;
    case CXCursor_BreakStmt:
        return EFFECT_BREAKS;
    case CXCursor_ContinueStmt:
        return EFFECT_CONTINUES;
    case CXCursor_CaseStmt:
    case CXCursor_DefaultStmt:
        return EFFECT_HAS_CASE;
    default:
        if (node->mark == MARK_AWAIT || node->mark == MARK_YIELD || node->mark == MARK_EACH)
            return EFFECT_SUSPENDS;
        return node->needs_home ? EFFECT_NEEDS_HOME : 0;
    }
}

void gather_effects(struct node *node)
{
    node->effects = own_effects(node);
    VECTOR_EACH (child, &node->children) {
        gather_effects(*child);
        node->effects |= (*child)->effects;
    }
    if (node->is_unevaluated)
        node->effects = 0;
    if (node->kind == CXCursor_SwitchStmt && !(child_at(node, 0)->effects & EFFECT_BREAKS))
        node->effects &= ~(EFFECT_BREAKS | EFFECT_HAS_CASE);
    if (node->kind == CXCursor_ForStmt || node->kind == CXCursor_WhileStmt ||
        node->kind == CXCursor_DoStmt) {
        VECTOR_EACH (part, &node->children)
            if (*part != loop_parts(node).body &&
                ((*part)->effects & (EFFECT_BREAKS | EFFECT_CONTINUES)))
                refuse((*part)->span.first, "GCC and Clang disagree on what a 'break' or "
                                            "'continue' in a loop's header does; use goto");
        node->effects &= ~(EFFECT_BREAKS | EFFECT_CONTINUES);
    }
}

node_list all_nodes(struct node *root)
{
    node_list nodes = {0};
    vector_push(&nodes, root);
    for (size_t i = 0; i < nodes.count; i++) {
        struct node *node = nodes.items[i];
        VECTOR_EACH (child, &node->children)
            vector_push(&nodes, *child);
    }
    return nodes;
}

bool is_implicit_cast(const struct node *node)
{
    // A scalar that is passed as a transparent union is wrapped in a literal that nobody wrote.
    return (node->kind == CXCursor_UnexposedExpr || node->kind == CXCursor_InitListExpr ||
            node->kind == CXCursor_CompoundLiteralExpr) &&
           node->children.count == 1 && child_at(node, 0)->span.first == node->span.first &&
           child_at(node, 0)->span.last == node->span.last;
}

bool is_builtin(const struct node *node, const char *name)
{
    return node->kind == CXCursor_UnexposedExpr && token_is(node->span.first, name) &&
           node->children.count && child_at(node, 0)->span.first != node->span.first;
}

enum CXUnaryOperatorKind unary_operator(const struct node *node)
{
    return node->kind == CXCursor_UnaryOperator ? clang_getCursorUnaryOperatorKind(node->cursor)
                                                : CXUnaryOperator_Invalid;
}

enum CXBinaryOperatorKind binary_operator(const struct node *node)
{
    return node->kind == CXCursor_BinaryOperator || node->kind == CXCursor_CompoundAssignOperator
               ? clang_getCursorBinaryOperatorKind(node->cursor)
               : CXBinaryOperator_Invalid;
}

bool is_conditional(const struct node *node)
{
    return node->kind == CXCursor_ConditionalOperator ||
           (node->kind == CXCursor_UnexposedExpr && node->children.count == 2 &&
            child_at(node, 0)->span.last[1].punctuator == '?');
}

struct node *strip(struct node *node)
{
    while (is_implicit_cast(node) || (node->kind == CXCursor_ParenExpr && !node->mark))
        node = child_at(node, 0);
    return node;
}

bool is_lvalue(const struct node *node)
{
    if (is_implicit_cast(node))
        return false;
    switch (node->kind) {
    case CXCursor_DeclRefExpr:
    case CXCursor_MemberRefExpr:
    case CXCursor_ArraySubscriptExpr:
    case CXCursor_CompoundLiteralExpr:
    case CXCursor_StringLiteral:
    case CXCursor_GenericSelectionExpr:
        return true;
    case CXCursor_ParenExpr:
        return !node->mark && is_lvalue(child_at(node, 0));
    default:
        break;
    }
    enum CXUnaryOperatorKind kind = unary_operator(node);
    if (kind == CXUnaryOperator_Extension || kind == CXUnaryOperator_Real ||
        kind == CXUnaryOperator_Imag)
        return is_lvalue(child_at(node, 0));
    return kind == CXUnaryOperator_Deref || is_builtin(node, "__builtin_choose_expr");
}

struct node *value_statement(const struct node *expression)
{
    struct node *statement = last_child(child_at(expression, 0));
    while (statement->kind == CXCursor_LabelStmt)
        statement = last_child(statement);
    return statement;
}

struct token *goto_target(const struct parse *parse, const struct node *statement)
{
    return cursor_token(parse, clang_getCursorReferenced(children_of(statement->cursor).items[0]));
}

struct loop_parts loop_parts(const struct node *loop)
{
    if (loop->kind == CXCursor_WhileStmt)
        return (struct loop_parts){.condition = child_at(loop, 0), .body = last_child(loop)};
    if (loop->kind == CXCursor_DoStmt)
        return (struct loop_parts){.condition = last_child(loop), .body = child_at(loop, 0)};

    // libclang does not say which clause a child is.
    struct token *first_semicolon =
        find_punctuator(find_punctuator(loop->span.first, "(") + 1, ";");
    struct token *second_semicolon = find_punctuator(first_semicolon + 1, ";");
    struct loop_parts parts = {.body = last_child(loop)};
    for (size_t i = 0; i + 1 < loop->children.count; i++) {
        struct node *clause = child_at(loop, i);
        *(clause->span.first < first_semicolon    ? &parts.start
          : clause->span.first < second_semicolon ? &parts.condition
                                                  : &parts.step) = clause;
    }
    return parts;
}
