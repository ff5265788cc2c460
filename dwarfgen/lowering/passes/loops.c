#include "passes/lower.h"

void lower_body(struct builder *builder, struct node *statement)
{
    bool is_block = statement->kind == CXCursor_CompoundStmt &&
                    statement->span.first[-1].kind != TOKEN_DIRECTIVE;
    if (!is_block)
        open_block(builder);
    lower_statement(builder, statement);
    if (!is_block)
        close_block(builder);
}

static void lower_loop_body(struct builder *builder, struct node *body, struct label *next,
                            struct label *end, bool needs_goto)
{
    struct loop_exit outer_break = builder->on_break;
    struct loop_exit outer_continue = builder->on_continue;
    builder->on_break = (struct loop_exit){end, builder->bindings, needs_goto};
    builder->on_continue = (struct loop_exit){next, builder->bindings, needs_goto};
    lower_body(builder, body);
    builder->on_break = outer_break;
    builder->on_continue = outer_continue;
    place_label(builder, next, needs_goto);
}

static text clause(const struct node *node)
{
    return node ? make_text("%S", node->span) : (text){0};
}

/// A loop whose clauses need no steps keeps its form.
static void keep_loop(struct builder *builder, struct node *loop, struct loop_parts parts)
{
    struct label *top = NEW(struct label);
    struct label *next = NEW(struct label);
    struct label *end = NEW(struct label);
    text condition = clause(parts.condition);
    text advance = clause(parts.step);

    place_label(builder, top, false);
    struct step *head = add_uses(builder, loop->kind == CXCursor_DoStmt ? (text){0} : condition);
    head->code = make_text(loop->kind == CXCursor_DoStmt      ? "do"
                           : loop->kind == CXCursor_WhileStmt ? "while (%T)"
                                                              : "for (; %T; %T)",
                           condition, advance);
    if (parts.condition && loop->kind != CXCursor_DoStmt)
        vector_push(&head->targets, end);
    lower_loop_body(builder, parts.body, next, end, false);

    struct step *tail = loop->kind == CXCursor_DoStmt ? add_step(builder, "while (%T);", condition)
                                                      : add_uses(builder, advance);
    vector_push(&tail->targets, top);
    tail->ends_flow = loop->kind != CXCursor_DoStmt;
    place_label(builder, end, false);
}

/// Gotos add no block, so a compound literal in a clause lasts as long as the loop, as it should.
static void open_up_loop(struct builder *builder, struct node *loop, struct loop_parts parts,
                         struct variable *generator)
{
    struct label *top = new_label(builder, "loop");
    struct label *next = new_label(builder, "continue");
    struct label *end = new_label(builder, "break");

    place_label(builder, top, true);
    if (generator)
        lower_generator_next(builder, generator, parts.condition, end);
    else if (parts.condition && loop->kind != CXCursor_DoStmt)
        add_goto_unless(builder, lower_expression(builder, parts.condition), end);
    lower_loop_body(builder, parts.body, next, end, true);

    builder->at = loop->kind == CXCursor_DoStmt ? parts.condition->span.first : loop->span.first;
    if (parts.step)
        lower_effects(builder, parts.step);
    if (loop->kind == CXCursor_DoStmt)
        add_goto_unless(builder, lower_expression(builder, parts.condition), end);
    add_goto(builder, top);
    place_label(builder, end, true);
}

void lower_loop(struct builder *builder, struct node *loop)
{
    struct loop_parts parts = loop_parts(loop);
    bool is_opened_up = (parts.condition && parts.condition->effects) ||
                        (parts.step && parts.step->effects) ||
                        (parts.start && parts.start->mark == MARK_EACH);
    if (parts.start || is_opened_up)
        open_block(builder);

    struct variable *generator = NULL;
    if (parts.start && parts.start->mark == MARK_EACH)
        generator = lower_generator_start(builder, parts.start);
    else if (parts.start)
        lower_statement(builder, parts.start);

    if (is_opened_up)
        open_up_loop(builder, loop, parts, generator);
    else
        keep_loop(builder, loop, parts);
    if (parts.start || is_opened_up)
        close_block(builder);
}
