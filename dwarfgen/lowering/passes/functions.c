#include "front/diagnostics.h"
#include "front/types.h"
#include "passes/accesses.h"
#include "passes/layout.h"
#include "passes/liveness.h"
#include "passes/lower.h"

// Resuming an embedded frame goes through all around it, on the native stack.
enum { MAX_EMBEDDING_DEPTH = 256 };

void lower_return(struct builder *builder, struct node *value)
{
    const struct function *function = builder->plan->function;
    bool has_result = value && !function->is_generator && !is_void(function->result);
    const struct token *at = builder->at;
    text residue = {0};
    if (has_result)
        residue = lower_expression(builder, value);
    else if (value)
        lower_effects(builder, value);
    builder->at = at;

    // The result shares its place with the locals, so it is stored last.
    if (has_result) {
        const char *name = format("ascope_result_%zu", ++builder->name_count);
        add_step(builder, "%s__result %s = (%T);", function->name, name, residue);
        residue = make_text("%s", name);
    }
    // GCC takes a yield for an early return, and so the consumer's loop for a cold one.
    if (function->is_generator && !builder->unit->parse.source->is_clang)
        add_step(builder, "%s: __attribute__((cold));", new_label(builder, "end")->name);
    add_cleanups(builder, NULL, NULL);
    if (has_result)
        add_result(builder, residue);
    add_step(builder, "ascope_frame->state = %s__done; return ASCOPE_RETURNED;", function->name)
        ->ends_flow = true;
}

bool try_to_embed(const struct builder *builder, struct function *callee)
{
    callee->is_recursive |= callee->is_being_lowered && can_embed(callee);
    if (!can_embed(callee) || callee->is_being_lowered)
        return false;
    if (!callee->plan && builder->embedding_depth < MAX_EMBEDDING_DEPTH)
        plan_function(builder->unit, callee, builder->embedding_depth + 1);
    if (!callee->plan || callee->plan->height >= MAX_EMBEDDING_DEPTH)
        return false;
    builder->plan->height = MAX(builder->plan->height, callee->plan->height + 1);
    return true;
}

static void refuse_later_mention(const struct token *name, struct span later)
{
    SPAN_EACH (token, later)
        if (same_text(token, name))
            refuse(token,
                   "'%s' is defined in an expression that suspends or jumps; define it before",
                   token_string(name));
}

/// Steps are lifted out of an expression, and so would come before a type that it defines.
/// Those of a condition also come before its statement, whose end the type would then outlast.
static void check_type_definitions(const struct node *expression)
{
    const struct node *statement = expression->parent;
    bool is_condition =
        expression == child_at(statement, 0) &&
        (statement->kind == CXCursor_IfStmt || statement->kind == CXCursor_SwitchStmt);
    struct token *last = (is_condition ? statement->parent : expression)->span.last;
    SPAN_EACH (token, expression->span) {
        if (token->punctuator == '(' && token[1].punctuator == '{')
            token = token->partner;
        if (!token_is(token, "struct union enum"))
            continue;
        struct token *tag = token + 1;
        while (attribute_end(tag))
            tag = attribute_end(tag) + 1;
        struct token *body = tag + (tag->kind == TOKEN_WORD);
        if (body->punctuator != '{')
            continue;
        struct span later = {body->partner, last};
        if (tag != body)
            refuse_later_mention(tag, later);
        for (struct token *name = body + 1; token_is(token, "enum") && name < body->partner;
             name = find_punctuator(name, ",") + 1)
            refuse_later_mention(name, later);
    }
}

void plan_function(struct unit *unit, struct function *function, unsigned embedding_depth)
{
    function->is_being_lowered = true;
    function->plan = NEW(struct plan, function);
    classify_accesses(function);
    node_list nodes = all_nodes(function->body);
    VECTOR_EACH (node, &nodes) {
        function->plan->takes_label_addresses |= (*node)->kind == CXCursor_AddrLabelExpr;
        if ((*node)->effects && clang_isExpression((*node)->kind) &&
            !clang_isExpression((*node)->parent->kind))
            check_type_definitions(*node);
    }

    struct builder builder = {
        .unit = unit,
        .plan = function->plan,
        .at = function->name_token,
        .scope = NEW(struct scope),
        .depth = 1,
        .embedding_depth = embedding_depth,
    };
    add_suspension(&builder, SUSPENSION_START, NULL);
    lower_parameters(&builder);
    lower_block_items(&builder, function->body);
    builder.at = function->body->span.last;
    if (!function->body->children.count || last_child(function->body)->kind != CXCursor_ReturnStmt)
        lower_return(&builder, NULL);

    assign_storage(function->plan);
    lay_out_frame(function->plan);
    function->is_being_lowered = false;
}
