#include "front/marks.h"

#include "front/diagnostics.h"
#include "front/types.h"

struct resolver {
    struct unit *unit;
    struct function *function; ///< NULL in a plain one
};

bool can_embed(const struct function *function)
{
    return clang_isCursorDefinition(function->cursor) && !function->is_weak;
}

const char *spell_result(const struct function *function, const char *frame)
{
    return format(scalar_stand_in(function->result) ? "(%s__result)%sresult"
                                                    : "*(%s__result *)%sresult",
                  function->name, frame);
}

static struct function *function_mentioned(const struct unit *unit, const struct node *node)
{
    if (node->kind != CXCursor_DeclRefExpr ||
        clang_getCursorReferenced(node->cursor).kind != CXCursor_FunctionDecl)
        return NULL;
    return function_named(unit, token_string(node->span.first));
}

/// The header's macros put the user's operand inside a stand-in expression.
static struct node *marked_operand(const struct node *node)
{
    SPAN_EACH (token, node->span) {
        if (token->mark == MARK_OPERAND && token->node) {
            token->is_claimed = true;
            return child_at(token->node, 0);
        }
    }
    refuse(node->span.first, "this macro needs one operand");
}

/// Leaves nothing of `node` but its parentheses and `inner`.
static void keep_only(struct node *node, struct node *inner)
{
    erase_tokens(node->span.first + 1, inner->span.first - 1);
    erase_tokens(inner->span.last + 1, node->span.last - 1);
    node->children.items[0] = inner;
    inner->parent = node;
}

static struct awaitable *find_awaitable(const struct resolver *resolver, struct node *operand,
                                        const struct token *at)
{
    struct node *node = strip(operand);
    if (node->mark == MARK_OPERATION) {
        struct node *value = marked_operand(node);
        const char *tag = struct_tag(type_of(value));
        if (!tag)
            refuse(at, "an operation must be a struct");
        keep_only(node, value);
        node->span.first[-1].is_claimed = true;
        return NEW(struct awaitable, node, .operation = tag, .operation_type = type_of(value));
    }

    struct node *callee = node->kind == CXCursor_CallExpr ? strip(child_at(node, 0)) : node;
    struct function *function = callee != node ? function_mentioned(resolver->unit, callee) : NULL;
    if (!function)
        refuse(at, "the operand must be a direct call of an async function, or an operation");
    if ((int)node->children.count - 1 != clang_Cursor_getNumArguments(function->cursor))
        refuse(at, "wrong number of arguments for '%s'", function->name);
    callee->span.first->replacement = format("%s__declared", function->name);
    return NEW(struct awaitable, node, function, callee->span.first, node->span.last->partner);
}

static struct awaitable *find_call(const struct resolver *resolver, struct node *operand,
                                   const struct token *at)
{
    struct awaitable *found = find_awaitable(resolver, operand, at);
    if (found->function && found->function->is_generator)
        refuse(at, "'%s' yields, so use it with for_each_yield() or ascope_generate()",
               found->function->name);
    return found;
}

static struct awaitable *find_generator(const struct resolver *resolver, struct node *operand,
                                        const struct token *at)
{
    struct awaitable *found = find_awaitable(resolver, operand, at);
    if (!found->function || !found->function->is_generator)
        refuse(at, "the operand must be a call of a generator or a stream");
    return found;
}

static void redirect(const struct awaitable *call, const char *callee, const char *address)
{
    call->callee->replacement = callee;
    call->open_parenthesis->replacement =
        format("(%s%s", address, call->expression->children.count > 1 ? ", " : "");
}

void call_on_heap(const struct awaitable *call, const char *address)
{
    call->function->is_called_on_heap = true;
    redirect(call, heap_call_name(call->function), address);
}

void call_in_place(const struct awaitable *call, const char *address)
{
    call->function->is_embedded = call->function->needs_start = true;
    redirect(call, format("%s__start", call->function->name), address);
}

/// Gives what must open the parentheses around it, for those to be a `struct ascope_call`.
static const char *defer(const struct awaitable *call)
{
    if (call->operation)
        return format("%s_call(", call->operation);
    call_on_heap(call, "&(struct ascope_call){0}");
    return "(*";
}

static void resolve_deferred(const struct resolver *resolver, struct node *node, struct token *at)
{
    struct node *operand = marked_operand(node);
    struct awaitable *call =
        (node->mark == MARK_GENERATE ? find_generator : find_call)(resolver, operand, at);
    keep_only(node, operand);
    if (node->mark != MARK_BARE)
        node->span.first->replacement = defer(call);
    else if (!call->operation)
        refuse(at, "the operand must be an operation, and '%s' is async", call->function->name);
}

static void resolve_block_on(const struct resolver *resolver, struct node *node, struct token *at)
{
    if (resolver->function && resolver->function->may_await)
        refuse(at, "block_on() would block the executor in an async function; use await()");
    struct node *operand = marked_operand(node);
    struct awaitable *call = find_call(resolver, operand, at);
    keep_only(node, operand);

    bool has_result = !is_void(type_of(node));
    const char *type =
        call->function ? format("%s__result", call->function->name) : spell_type(type_of(node));
    node->span.first->replacement =
        format("({ static const struct ascope_place ascope_here = {__func__, %s, %u}; %s"
               "ascope_block_on(0, %s",
               at->file->quoted, at->line, has_result ? format("%s ascope_value; ", type) : "",
               defer(call));
    node->span.last->replacement = has_result ? "), &ascope_value, &ascope_here); ascope_value; })"
                                              : "), 0, &ascope_here); })";
}

/// In a plain function the loop stays a `for`, which declares the generator's frame.
static void rewrite_plain_loop(struct node *start, struct node *next)
{
    const struct awaitable *call = start->awaitable;
    const char *name = call->function->name;
    const char *source = format("ascope_source_%u", start->span.first->line);
    struct token *comma = find_punctuator(next->span.first + 1, ",");
    if (can_embed(call->function)) {
        call_in_place(call, format("&%s", source));
        start->span.first->replacement =
            format("union %1$s__frame %2$s __attribute__((cleanup(%1$s__cancel))), *%2$s_at = (",
                   name, source);
        // With the first pull apart from the others, GCC makes a tighter loop.
        const char *pull = format("%s(&%s, 0)", name, source);
        start->span.last->replacement = format(", %s, &%s)", pull, source);
        next->span.last[1].replacement = format("; %s", pull);
        next->span.first->replacement = format("%s.state != %s__done && (", source, name);
        comma->replacement = format(" = %s,", spell_result(call->function, format("%s.", source)));
    } else {
        start->span.first->replacement =
            format("struct ascope_call %s __attribute__((cleanup(ascope_call_destroy))) = %s",
                   source, defer(call));
        next->span.first->replacement =
            format("%1$s.type->resume(%1$s.frame, 0) == ASCOPE_YIELDED && (", source);
        comma->replacement = format(" = *(%s__result *)ascope_call_result(&%s),", name, source);
    }
}

/// A jump into the loop would skip the start of its generator.
static void refuse_side_entrances(const struct resolver *resolver, const struct node *loop)
{
    struct node *root = loop->parent;
    while (root->parent)
        root = root->parent;
    node_list nodes = all_nodes(root);
    VECTOR_EACH (item, &nodes) {
        const struct node *from = *item;
        const struct token *to = from->span.first;
        if (from->kind == CXCursor_GotoStmt)
            to = goto_target(&resolver->unit->parse, from);
        else if (from->kind == CXCursor_CaseStmt || from->kind == CXCursor_DefaultStmt)
            while (from->kind != CXCursor_SwitchStmt)
                from = from->parent;
        if (span_has((struct span){loop->span.first + 1, loop->span.last}, to) &&
            !span_has(loop->span, from->span.first))
            refuse((*item)->span.first, "no jump may enter a for_each_yield() loop");
    }
}

static void resolve_loop(const struct resolver *resolver, struct node *node, struct token *at)
{
    node->awaitable = find_generator(resolver, child_at(node, 0), at);
    const struct function *source = node->awaitable->function;
    if (source->may_await && !(resolver->function && resolver->function->may_await))
        refuse(at, "'%s' is a stream, so only an async function can loop over it", source->name);
    refuse_side_entrances(resolver, node->parent);
    if (!resolver->function)
        rewrite_plain_loop(node, loop_parts(node->parent).condition);
}

static bool is_inside_typeof(const struct node *node)
{
    while (node->parent && !node->is_unevaluated)
        node = node->parent;
    return node->is_unevaluated;
}

static void resolve_mark(const struct resolver *resolver, struct node *node)
{
    struct token *at = node->span.first - 1;
    const struct function *function = resolver->function;
    // The header's stand-in already has the right type.
    if (at->is_unevaluated)
        return;
    switch (node->mark) {
    case MARK_AWAIT:
        if (!function || !function->may_await)
            refuse(at, "'await' outside an async function; declare the function async, or use "
                       "block_on()");
        if (is_inside_typeof(node))
            refuse(at, "'await' cannot be in brackets inside typeof; await into a variable");
        node->awaitable = find_call(resolver, child_at(node, 0), at);
        break;
    case MARK_YIELD:
        if (!function || !function->is_generator)
            refuse(at, "'yield' outside a generator; declare the result as generator(TYPE)");
        break;
    case MARK_CALL:
    case MARK_GENERATE:
    case MARK_BARE:
        resolve_deferred(resolver, node, at);
        break;
    case MARK_SPAWN:
        node->span.last[-2].replacement = node->is_discarded ? "1" : "0";
        break;
    case MARK_BLOCK_ON:
        resolve_block_on(resolver, node, at);
        break;
    case MARK_EACH:
        resolve_loop(resolver, node, at);
        break;
    case MARK_OPERATION:
        if (!at->is_claimed)
            refuse(at, "this operation does nothing without await()");
        break;
    default:
        break;
    }
    at->is_claimed = true;
}

static void check_mention(const struct unit *unit, const struct node *node)
{
    struct token *name = node->span.first;
    const struct function *function = name->replacement ? NULL : function_mentioned(unit, node);
    if (!function)
        return;
    if (name->is_unevaluated)
        name->replacement = format("%s__declared", function->name);
    else if (node->is_discarded)
        name->replacement = "0";
    else if (name[1].punctuator != '(')
        refuse(name,
               "pointers to async functions, such as '%s', are not supported; pass "
               "ascope_call_of(%s(...)) instead",
               function->name, function->name);
    else if (function->is_generator)
        refuse(name, "generator '%s' is called without for_each_yield()", function->name);
    else
        refuse(name, "async function '%s' is called without await(), spawn() or block_on()",
               function->name);
}

static void resolve_tree(const struct resolver *resolver, struct node *node)
{
    if (node->mark)
        resolve_mark(resolver, node);
    check_mention(resolver->unit, node);
    VECTOR_EACH (child, &node->children)
        resolve_tree(resolver, *child);
}

static bool has_async_code(const struct unit *unit, struct span span)
{
    SPAN_EACH (token, span)
        if (token->mark >= MARK_AWAIT || (token->kind == TOKEN_WORD && !token->replacement &&
                                          function_named(unit, token_string(token))))
            return true;
    return false;
}

static void resolve_definition(struct unit *unit, struct function *function)
{
    const struct parse *parse = &unit->parse;
    require_clean_parse(parse, cursor_span(parse, function->cursor));
    for (int i = 0; i < clang_Cursor_getNumArguments(function->cursor); i++) {
        CXCursor parameter = clang_Cursor_getArgument(function->cursor, i);
        if (!*take_string(clang_getCursorSpelling(parameter)))
            refuse(function->name_token, "each parameter of an async function needs a name");
        vector_push(&function->parameters, declare_variable(parse, parameter));
    }
    struct node *whole = build_tree(parse, function->cursor);
    resolve_tree(&(struct resolver){unit, function}, whole);
    function->body = last_child(whole);
    function->body->defines = function;
    function->body->span.first->node = function->body;
    function->is_called_on_heap |= function->is_exported;
}

void resolve_marks(struct unit *unit)
{
    const struct parse *parse = &unit->parse;
    VECTOR_EACH (cursor, &parse->declarations) {
        struct function *function =
            cursor->kind == CXCursor_FunctionDecl && clang_isCursorDefinition(*cursor)
                ? function_named(unit, token_string(cursor_token(parse, *cursor)))
                : NULL;
        struct span span = cursor_span(parse, *cursor);
        if (function)
            resolve_definition(unit, function);
        else if (span.first && has_async_code(unit, span))
            resolve_tree(&(struct resolver){unit, NULL}, build_tree(parse, *cursor));
    }

    SPAN_EACH (token, parse->source->tokens)
        if (token->mark && !token->is_claimed && !token->is_unevaluated)
            refuse(token, "Clang cannot make sense of the code around this");
}
