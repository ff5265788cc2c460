#include "front/types.h"
#include "passes/layout.h"
#include "passes/lower.h"

/// The object may have const members, and its place may have held another type until now.
static void add_store(struct builder *builder, const char *type, text value, const char *address)
{
    add_step(
        builder,
        "{ %s ascope_value = (%T); __builtin_memcpy(%s, &ascope_value, sizeof ascope_value); }",
        type, value, address);
}

void add_result(struct builder *builder, text value)
{
    const struct function *function = builder->plan->function;
    if (scalar_stand_in(function->result))
        add_step(builder, "ascope_frame->result = (%s__result)(%T);", function->name, value);
    else
        add_store(builder, format("%s__result", function->name), value, "ascope_frame->result");
}

static enum suspension_kind choose_kind(const struct builder *builder, const struct awaitable *call)
{
    if (call->operation)
        return SUSPENSION_OPERATION;
    return try_to_embed(builder, call->function) ? SUSPENSION_EMBEDDED : SUSPENSION_HEAP;
}

/// Rewrites a call as stores into the child's frame, which compiles much faster than a function
/// that makes them. That takes scalar parameters, and arguments whose order cannot matter.
static bool store_arguments_directly(const struct awaitable *call, const char *place)
{
    struct function *callee = call->function;
    size_t unstable = 0;
    for (size_t i = 0; i < callee->parameters.count; i++) {
        unstable += !is_stable(child_at(call->expression, i + 1));
        if (unstable > 1 || !member_type(callee->parameters.items[i]))
            return false;
    }

    // The child may take the place of what the arguments are computed from.
    erase_tokens(call->expression->span.first, call->open_parenthesis);
    struct token *separator = call->open_parenthesis;
    for (size_t i = 0; i < callee->parameters.count; i++) {
        separator->replacement = format("%s%s ascope_%zu = (", i ? "); " : "",
                                        member_type(callee->parameters.items[i]), i);
        separator = find_punctuator(separator + 1, ",");
    }
    const char *stores =
        format("%sunion %s__frame *ascope_child = (void *)%s; ascope_child->state = 0;",
               callee->parameters.count ? "); " : "", callee->name, place);
    VECTOR_EACH (parameter, &callee->plan->suspensions.items[0]->kept)
        stores = format("%s ascope_child->%s = ascope_%zu;", stores, member_name(*parameter),
                        (*parameter)->index);
    call->expression->span.last->replacement = format("%s })", stores);
    call->callee->replacement = "({ ";
    callee->is_embedded = true;
    return true;
}

static void add_start(struct builder *builder, enum suspension_kind kind,
                      const struct awaitable *awaited, text residue, const char *place)
{
    if (kind == SUSPENSION_OPERATION) {
        add_store(builder, format("struct %s", awaited->operation), residue, place);
        return;
    }
    if (kind == SUSPENSION_HEAP)
        call_on_heap(awaited, format("(void *)%s", place));
    else if (!store_arguments_directly(awaited, place))
        call_in_place(awaited, place);
    add_step(builder, "%T;", residue);
}

static const char *spell_awaited_result(enum suspension_kind kind, const struct awaitable *awaited,
                                        const char *place)
{
    if (kind == SUSPENSION_OPERATION)
        return format("((struct %s *)%s)->result", awaited->operation, place);
    const struct function *callee = awaited->function;
    if (kind == SUSPENSION_EMBEDDED)
        return spell_result(callee, format("((union %s__frame *)%s)->", callee->name, place));
    return format("*(%s__result *)(%s + %zu)", callee->name, place, heap_result_offset(callee));
}

text lower_await(struct builder *builder, struct node *await)
{
    const struct awaitable *awaited = await->awaitable;
    enum suspension_kind kind = choose_kind(builder, awaited);
    text residue = lower_expression(builder, child_at(await, 0));
    builder->at = await->span.first - 1;

    const char *place = format("ascope_frame->awaited_%zu", next_state(builder));
    add_start(builder, kind, awaited, residue, place);
    add_suspension(builder, kind, awaited);
    if (await->is_discarded || is_void(type_of(await)))
        return make_text("((void)0)");

    const char *result = spell_awaited_result(kind, awaited, place);
    struct variable *value =
        add_temporary(builder, make_text("__auto_type"), clang_getUnqualifiedType(type_of(await)),
                      make_text("%s", result));
    return make_text("%R", value);
}

text lower_yield(struct builder *builder, struct node *yield)
{
    text value = lower_expression(builder, child_at(yield, 0));
    builder->at = yield->span.first - 1;
    add_result(builder, value);
    add_suspension(builder, SUSPENSION_YIELD, NULL);
    return make_text("((void)0)");
}

struct variable *lower_generator_start(struct builder *builder, struct node *start)
{
    struct awaitable *call = start->awaitable;
    const char *name = call->function->name;
    call->is_embedded = try_to_embed(builder, call->function);
    text residue = lower_expression(builder, child_at(start, 0));
    builder->at = start->span.first - 1;

    struct variable *source = add_temporary(
        builder, make_text(call->is_embedded ? "union %s__frame" : "struct ascope_call", name),
        (CXType){0}, (text){0});
    source->size = call->is_embedded ? call->function->plan->size : sizeof(struct ascope_call);
    source->alignment = call->is_embedded ? call->function->plan->alignment : POINTER_SIZE;
    source->cleanup = call->is_embedded ? format("%s__cancel", name) : "ascope_call_destroy";
    (call->is_embedded ? call_in_place : call_on_heap)(call, "ascope_pulled");
    add_step(builder, "{ void *ascope_pulled = %A; %T; }", source, residue);
    source->generator = call;
    arm_cleanup(builder, source, start->parent->span);
    return source;
}

void lower_generator_next(struct builder *builder, struct variable *source, struct node *next,
                          struct label *end)
{
    const struct awaitable *call = source->generator;
    const char *name = call->function->name;
    text has_value;
    if (call->function->may_await) {
        has_value = make_text("ascope_step_%z == ASCOPE_YIELDED", next_state(builder));
        add_suspension(builder, SUSPENSION_STREAM, call)->source = source;
    } else if (call->is_embedded) {
        has_value = make_text("%s(%A, 0) == ASCOPE_YIELDED", name, source);
    } else {
        has_value = make_text("%R.type->resume(%R.frame, 0) == ASCOPE_YIELDED", source, source);
    }
    add_goto_unless(builder, has_value, end);

    text target = lower_expression(builder, child_at(child_at(next, 0), 0));
    if (call->is_embedded)
        add_step(builder, "{ union %s__frame *ascope_pulled = %A; %T = %s; }", name, source, target,
                 spell_result(call->function, "ascope_pulled->"));
    else
        add_step(builder, "%T = *(%s__result *)ascope_call_result(%A);", target, name, source);
}
