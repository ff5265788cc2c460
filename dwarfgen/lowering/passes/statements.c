#include "front/diagnostics.h"
#include "front/types.h"
#include "passes/lower.h"

static struct label *user_label(struct builder *builder, struct token *definition)
{
    if (!definition->label) {
        definition->label = NEW(struct label, token_string(definition));
        vector_push(&builder->plan->user_labels, definition->label);
    }
    return definition->label;
}

static struct token *skip_pragmas_backwards(struct token *token)
{
    while (token[-1].kind == TOKEN_DIRECTIVE)
        token--;
    return token;
}

void lower_block_items(struct builder *builder, struct node *block)
{
    struct token *next = block->span.first + 1;
    VECTOR_EACH (item, &block->children) {
        while (next < (*item)->span.first &&
               (next->kind == TOKEN_DIRECTIVE || next->punctuator == ';'))
            next++;
        // libclang's extents leave out marks, __extension__ and some attributes.
        if ((*item)->kind == CXCursor_DeclStmt &&
            (token_is(next, "__extension__") || attribute_end(next)))
            (*item)->span.first = next;
        if (next + !!next->mark < (*item)->span.first)
            refuse(next, "Clang cannot make sense of this statement");
        lower_statement(builder, *item);
        next = (*item)->span.last + 1;
    }
    for (; next < block->span.last; next++) {
        if (next->kind == TOKEN_DIRECTIVE)
            add_step(builder, "%S", (struct span){next, next});
        else if (next->punctuator != ';')
            refuse(next, "Clang cannot make sense of this statement");
    }
}

static void lower_if(struct builder *builder, struct node *statement)
{
    struct label *otherwise = NEW(struct label);
    struct label *end = NEW(struct label);
    text condition = lower_expression(builder, child_at(statement, 0));
    struct step *test = add_step(builder, "if (%T)", condition);
    vector_push(&test->targets, otherwise);
    lower_body(builder, child_at(statement, 1));

    jump_to(add_step(builder, statement->children.count > 2 ? "else" : ""), end);
    place_label(builder, otherwise, false);
    if (statement->children.count > 2) {
        struct node *rest = last_child(statement);
        // A long chain of else-ifs would otherwise nest as many blocks.
        bool is_chained = rest->kind == CXCursor_IfStmt && !child_at(rest, 0)->effects &&
                          rest->span.first[-1].kind != TOKEN_DIRECTIVE;
        (is_chained ? lower_statement : lower_body)(builder, rest);
    }
    place_label(builder, end, false);
}

static void lower_switch(struct builder *builder, struct node *statement)
{
    struct loop_exit outer_break = builder->on_break;
    struct step *outer_switch = builder->current_switch;
    text value = lower_expression(builder, child_at(statement, 0));
    struct label *end = NEW(struct label);
    struct step *dispatch = add_step(builder, "switch (%T)", value);

    builder->current_switch = dispatch;
    builder->on_break = (struct loop_exit){end, builder->bindings};
    lower_body(builder, last_child(statement));
    // Its `default`, if it has one, has ended the flow.
    if (!dispatch->ends_flow)
        vector_push(&dispatch->targets, end);
    dispatch->ends_flow = true;
    place_label(builder, end, false);
    builder->on_break = outer_break;
    builder->current_switch = outer_switch;
}

static void lower_labelled(struct builder *builder, struct node *statement)
{
    struct label *label;
    if (statement->kind == CXCursor_LabelStmt) {
        label = user_label(builder, statement->span.first);
    } else {
        label = NEW(struct label);
        vector_push(&builder->current_switch->targets, label);
        builder->current_switch->ends_flow |= statement->kind == CXCursor_DefaultStmt;
    }
    struct node *inner = last_child(statement);
    struct token *colon = MIN(inner->span.first, statement->span.last);
    while (colon->punctuator != ':')
        colon = colon->partner && colon->partner < colon ? colon->partner - 1 : colon - 1;
    place_label(builder, label, false);
    add_step(builder, "%S;", (struct span){statement->span.first, colon});
    lower_statement(builder, inner);
}

static void lower_goto(struct builder *builder, struct node *statement)
{
    struct token *definition = goto_target(&builder->unit->parse, statement);
    add_cleanups(builder, NULL, definition);
    add_goto(builder, user_label(builder, definition));
}

static void lower_loop_exit(struct builder *builder, const struct loop_exit *exit,
                            struct node *statement)
{
    add_cleanups(builder, exit->bindings, NULL);
    if (exit->needs_goto)
        add_goto(builder, exit->label);
    else
        jump_to(add_step(builder, "%S;", statement->span), exit->label);
}

/// A computed goto, or an asm statement, which may be one.
static void lower_opaque_jump(struct builder *builder, struct node *statement)
{
    text residue = lower_span(builder, statement, statement->span);
    struct step *step = add_step(builder, "%T;", residue);
    step->may_reach_any_label = statement->effects & EFFECT_JUMPS;
    step->ends_flow = statement->kind == CXCursor_IndirectGotoStmt;
}

static void lower_value(struct builder *builder, struct node *expression)
{
    struct variable *receiver = expression->receiver;
    text residue = lower_expression(builder, expression);
    // The receiver's type is spelled by name, and one pointer would convert to another in silence.
    text start = type_kind(receiver->type) != CXType_Pointer
                     ? make_text("__typeof__(%N) ascope_value = (%T);", receiver, residue)
                     : make_text("__auto_type ascope_value = (%T); _Static_assert("
                                 "__builtin_types_compatible_p(__typeof__(%N), "
                                 "__typeof__(ascope_value)), \"the name of this value's type is "
                                 "hidden here; rename the type that hides it\");",
                                 residue, receiver);
    add_step(builder, "{ %T __builtin_memcpy(&%W, &ascope_value, sizeof ascope_value); }", start,
             receiver);
}

static bool pragma_mentions(const struct token *pragma, const char *words)
{
    const char *next = token_string(pragma);
    for (; *next; next += strspn(next, " (")) {
        size_t length = strcspn(next, " (");
        if (is_among(next, length, words))
            return true;
        next += length;
    }
    return false;
}

/// Returns whether they and the statement have been written as they are.
static bool lower_pragmas(struct builder *builder, struct node *statement)
{
    struct span pragmas = {skip_pragmas_backwards(statement->span.first),
                           statement->span.first - 1};
    bool is_attached = statement->span.first->kind == TOKEN_DIRECTIVE;
    SPAN_EACH (pragma, pragmas) {
        if (pragma->is_claimed)
            continue;
        pragma->is_claimed = true;
        bool is_parallel = pragma_mentions(pragma, "omp acc");
        if (is_parallel && statement->effects)
            refuse(pragma, "the statement under this pragma cannot suspend, return or jump");
        bool governs = is_parallel || pragma_mentions(pragma, "ivdep novector unroll loop");
        // A hint for a loop is dropped when the loop has to be taken apart.
        if (!governs || !statement->effects)
            add_step(builder, "%S", (struct span){pragma, pragma});
        is_attached |= governs;
    }
    if (!is_attached || statement->effects || statement->kind == CXCursor_DeclStmt)
        return false;
    SPAN_EACH (token, statement->span)
        if (token->access == ACCESS_WRITE)
            token->access = ACCESS_MODIFY;
    add_step(builder, "%S;", statement->span);
    return true;
}

void lower_statement(struct builder *builder, struct node *statement)
{
    builder->at = statement->span.first;
    if (lower_pragmas(builder, statement))
        return;
    switch (statement->kind) {
    case CXCursor_CompoundStmt:
        open_block(builder);
        lower_block_items(builder, statement);
        builder->at = statement->span.last;
        close_block(builder);
        break;
    case CXCursor_DeclStmt:
        lower_declaration(builder, statement);
        break;
    case CXCursor_IfStmt:
        lower_if(builder, statement);
        break;
    case CXCursor_SwitchStmt:
        lower_switch(builder, statement);
        break;
    case CXCursor_ForStmt:
    case CXCursor_WhileStmt:
    case CXCursor_DoStmt:
        lower_loop(builder, statement);
        break;
    case CXCursor_LabelStmt:
    case CXCursor_CaseStmt:
    case CXCursor_DefaultStmt:
        lower_labelled(builder, statement);
        break;
    case CXCursor_GotoStmt:
        lower_goto(builder, statement);
        break;
    case CXCursor_BreakStmt:
        lower_loop_exit(builder, &builder->on_break, statement);
        break;
    case CXCursor_ContinueStmt:
        lower_loop_exit(builder, &builder->on_continue, statement);
        break;
    case CXCursor_IndirectGotoStmt:
    case CXCursor_GCCAsmStmt:
        lower_opaque_jump(builder, statement);
        break;
    case CXCursor_ReturnStmt:
        lower_return(builder, statement->children.count ? last_child(statement) : NULL);
        break;
    case CXCursor_NullStmt:
        break;
    case CXCursor_UnexposedStmt:
        // A statement with attributes, which are hints.
        lower_statement(builder, last_child(statement));
        break;
    default:
        if (!clang_isExpression(statement->kind))
            refuse(statement->span.first, "this kind of statement cannot be in an async function");
        (statement->receiver ? lower_value : lower_effects)(builder, statement);
    }
}
