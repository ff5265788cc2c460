#include "front/diagnostics.h"
#include "front/types.h"
#include "passes/lower.h"

static bool is_designation(const struct node *node)
{
    return node->parent->kind == CXCursor_InitListExpr && node->kind == CXCursor_UnexposedExpr &&
           is_void(type_of(node));
}

/// An initializer list has no value of its own, so its leaves count as operands.
static void collect_operands(node_list *operands, struct node *node)
{
    if (is_designation(node)) {
        collect_operands(operands, last_child(node));
    } else if (node->kind == CXCursor_InitListExpr && !is_implicit_cast(node)) {
        VECTOR_EACH (child, &node->children)
            collect_operands(operands, *child);
    } else {
        vector_push(operands, node);
    }
}

bool is_stable(struct node *node)
{
    node = strip(node);
    if (node->is_unevaluated || node->mark == MARK_AWAIT)
        return true;
    if (node->effects)
        return false;

    enum CXUnaryOperatorKind unary = unary_operator(node);
    const struct variable *variable = node->span.first->variable;
    if (node->kind == CXCursor_DeclRefExpr)
        return decays(type_of(node)) ||
               (variable ? !variable->is_address_taken && !is_volatile(variable->type)
                         : clang_getCursorReferenced(node->cursor).kind != CXCursor_VarDecl);
    if (unary == CXUnaryOperator_AddrOf && strip(child_at(node, 0))->kind == CXCursor_DeclRefExpr)
        return true;
    if (node->kind == CXCursor_CallExpr || node->kind == CXCursor_StmtExpr ||
        node->kind == CXCursor_ArraySubscriptExpr || unary == CXUnaryOperator_Deref ||
        (unary >= CXUnaryOperator_PostInc && unary <= CXUnaryOperator_PreDec) ||
        (node->kind == CXCursor_MemberRefExpr && node->span.last[-1].punctuator == '>') ||
        (binary_operator(node) >= CXBinaryOperator_Assign &&
         binary_operator(node) <= CXBinaryOperator_OrAssign) ||
        (node->kind == CXCursor_UnexposedExpr && node->span.first->kind == TOKEN_WORD &&
         node->span.first[1].punctuator == '(' && !is_builtin(node, "__builtin_offsetof")))
        return false;
    VECTOR_EACH (child, &node->children)
        if (!is_stable(*child))
            return false;
    return true;
}

/// Evaluates a residue now. The compiler deduces the type, since it alone is sure to be right.
static struct variable *keep_value(struct builder *builder, struct node *node, text residue)
{
    CXType type = type_of(strip(node));
    // Promotion gives a bit field a type that a variable can have, and keeps its arithmetic.
    bool is_promoted = is_integer(type);
    struct variable *value =
        add_temporary(builder, make_text("__auto_type"), clang_getUnqualifiedType(type),
                      make_text(is_promoted ? "+(%T)" : "(%T)", residue));
    value->is_deduced = true;
    if (decays(type)) {
        value->is_decayed = true;
        value->size = value->alignment = POINTER_SIZE;
    } else if (is_promoted) {
        value->size = value->alignment = MAX(value->size, sizeof(int));
    }
    return value;
}

/// C leaves the order of operands open. This is the one that the compiler takes for plain calls.
static size_t evaluation_order(const struct builder *builder, const struct node *node, size_t turn,
                               size_t count)
{
    const struct source *source = builder->unit->parse.source;
    enum CXBinaryOperatorKind kind = binary_operator(node);
    if (kind >= CXBinaryOperator_Assign && kind <= CXBinaryOperator_OrAssign)
        return count - 1 - turn;
    if (node->kind == CXCursor_CallExpr && turn && !source->is_clang && !source->is_aarch64)
        return count - turn;
    return turn;
}

/// The tokens of `span`, with each operand replaced by its residue.
static text stitch(struct span span, node_list operands, const text *residues)
{
    text result = {0};
    for (size_t i = 0; i < operands.count; i++) {
        append_span(&result, (struct span){span.first, operands.items[i]->span.first - 1});
        append_text(&result, residues[i]);
        span.first = operands.items[i]->span.last + 1;
    }
    append_span(&result, span);
    return result;
}

text lower_span(struct builder *builder, struct node *node, struct span span)
{
    node_list operands = {0};
    VECTOR_EACH (child, &node->children)
        if ((*child)->span.first >= span.first && (*child)->span.last <= span.last)
            collect_operands(&operands, *child);
    size_t unfinished = 0;
    VECTOR_EACH (operand, &operands)
        unfinished += (*operand)->effects != 0;

    text *residues = allocate(operands.count * sizeof(text));
    for (size_t turn = 0; turn < operands.count; turn++) {
        size_t index = evaluation_order(builder, node, turn, operands.count);
        struct node *operand = operands.items[index];
        residues[index] = lower_expression(builder, operand);
        unfinished -= operand->effects != 0;
        if (unfinished && !is_lvalue(operand) && !operand->stays_in_place && !is_stable(operand))
            residues[index] = make_text("%R", keep_value(builder, operand, residues[index]));
    }
    return stitch(span, operands, residues);
}

static struct variable *keep_truth(struct builder *builder, struct node *condition)
{
    text residue = make_text("(%T)", lower_expression(builder, condition));
    struct variable *truth = add_temporary(builder, make_text("_Bool"), (CXType){0}, residue);
    truth->size = 1;
    return truth;
}

/// Takes the operand's steps only if `condition` holds. The residue must be guarded likewise.
static text lower_if(struct builder *builder, text condition, struct node *operand)
{
    if (!operand->effects)
        return lower_expression(builder, operand);
    // With a goto there is no new block, so the residue can name temporaries and literals.
    struct label *end = new_label(builder, "skip");
    add_goto_unless(builder, condition, end);
    text residue = lower_expression(builder, operand);
    place_label(builder, end, true);
    return residue;
}

static text lower_logical(struct builder *builder, struct node *node, bool is_and)
{
    struct variable *truth = keep_truth(builder, child_at(node, 0));
    struct label *end = new_label(builder, "decided");
    add_goto_unless(builder, make_text(is_and ? "%R" : "!%R", truth), end);
    text right = lower_expression(builder, child_at(node, 1));
    add_step(builder, "%W = (%T);", truth, right);
    place_label(builder, end, true);
    return make_text("(+%R)", truth);
}

static text lower_conditional(struct builder *builder, struct node *node)
{
    struct node *condition = child_at(node, 0);
    if (node->children.count == 2) {
        struct variable *value =
            keep_value(builder, condition, lower_expression(builder, condition));
        text otherwise = lower_if(builder, make_text("!%R", value), child_at(node, 1));
        return make_text("(%R ?: %T)", value, otherwise);
    }

    struct variable *truth = keep_truth(builder, condition);
    struct label *second = new_label(builder, "else");
    struct label *end = new_label(builder, "chosen");
    add_goto_unless(builder, make_text("%R", truth), second);
    text yes = lower_expression(builder, child_at(node, 1));
    add_goto(builder, end);
    place_label(builder, second, true);
    text no = lower_expression(builder, child_at(node, 2));
    place_label(builder, end, true);
    return make_text("(%R ? %T : %T)", truth, yes, no);
}

/// For _Generic and __builtin_choose_expr. The compiler makes the choice: each arm's steps are
/// guarded by a copy of the expression in which that arm is 1 and the others are 0.
static text lower_selection(struct builder *builder, struct node *node)
{
    node_list arms = {0};
    VECTOR_EACH (child, &node->children)
        if (*child != child_at(node, 0) && !(*child)->is_unevaluated)
            vector_push(&arms, *child);

    text *residues = allocate(arms.count * sizeof(text));
    text *flags = allocate(arms.count * sizeof(text));
    for (size_t chosen = 0; chosen < arms.count; chosen++) {
        for (size_t i = 0; i < arms.count; i++)
            flags[i] = make_text(i == chosen ? " 1" : " 0");
        residues[chosen] = lower_if(builder, stitch(node->span, arms, flags), arms.items[chosen]);
    }
    return stitch(node->span, arms, residues);
}

static text lower_statement_expression(struct builder *builder, struct node *node)
{
    struct variable *value = NULL;
    CXType type = type_of(node);
    if (!node->is_discarded && !is_void(type)) {
        CXType declared = clang_getCanonicalType(type);
        while (declared.kind == CXType_Pointer)
            declared = clang_getPointeeType(declared);
        struct token *origin =
            cursor_token(&builder->unit->parse, clang_getTypeDeclaration(declared));
        if (decays(type) || !spell_type(type) ||
            (span_has(node->span, origin) && !is_integer(type)))
            refuse(node->span.first, "the value of a statement expression that suspends or jumps "
                                     "needs a type with a name outside it");
        value = add_temporary(builder, make_text("%s", spell_type(type)),
                              clang_getUnqualifiedType(type), (text){0});
        value_statement(node)->receiver = value;
    }
    lower_statement(builder, child_at(node, 0));
    return value ? make_text("%R", value) : make_text("((void)0)");
}

static text lower_by_kind(struct builder *builder, struct node *node)
{
    if (node->mark == MARK_AWAIT)
        return lower_await(builder, node);
    if (node->mark == MARK_YIELD)
        return lower_yield(builder, node);
    if (node->kind == CXCursor_StmtExpr)
        return lower_statement_expression(builder, node);
    if (node->kind == CXCursor_GenericSelectionExpr || is_builtin(node, "__builtin_choose_expr"))
        return lower_selection(builder, node);
    if (is_conditional(node) && (child_at(node, 1)->effects || last_child(node)->effects))
        return lower_conditional(builder, node);

    enum CXBinaryOperatorKind kind = binary_operator(node);
    if ((kind == CXBinaryOperator_LAnd || kind == CXBinaryOperator_LOr) &&
        last_child(node)->effects)
        return lower_logical(builder, node, kind == CXBinaryOperator_LAnd);
    if (kind == CXBinaryOperator_Comma && last_child(node)->effects) {
        lower_effects(builder, child_at(node, 0));
        return make_text("((void)0, %T)", lower_expression(builder, last_child(node)));
    }
    return lower_span(builder, node, node->span);
}

/// Makes a variable of an unnamed object, so that it can lie in the frame.
static text give_home(struct builder *builder, struct node *node)
{
    struct variable *home;
    if (node->kind == CXCursor_CompoundLiteralExpr) {
        struct span type = {node->span.first, node->span.first->partner};
        text value = lower_span(builder, node, (struct span){type.last + 1, node->span.last});
        home = add_temporary(builder, make_text("__typeof__%S", type), type_of(node), value);
    } else {
        home = keep_value(builder, node, lower_by_kind(builder, node));
    }
    text residue = {0};
    vector_push(&residue, mention(home, ACCESS_ESCAPE));
    home->is_address_taken = true;
    return residue;
}

text lower_expression(struct builder *builder, struct node *expression)
{
    if (!expression->effects)
        return make_text("%S", expression->span);
    return expression->needs_home ? give_home(builder, expression)
                                  : lower_by_kind(builder, expression);
}

void lower_effects(struct builder *builder, struct node *expression)
{
    struct node *inner = strip(expression);
    while (inner->effects && (unary_operator(inner) == CXUnaryOperator_Extension ||
                              (inner->kind == CXCursor_CStyleCastExpr && is_void(type_of(inner)))))
        inner = strip(last_child(inner));

    if (inner->effects && binary_operator(inner) == CXBinaryOperator_Comma) {
        lower_effects(builder, child_at(inner, 0));
        lower_effects(builder, child_at(inner, 1));
    } else if (inner->effects && (inner->mark == MARK_AWAIT || inner->mark == MARK_YIELD ||
                                  inner->kind == CXCursor_StmtExpr)) {
        lower_expression(builder, inner);
    } else {
        text residue = lower_expression(builder, expression);
        add_step(builder, "%T;", residue);
    }
}
