#include "front/types.h"
#include "passes/lower.h"

void add_store(struct builder *builder, const char *type, text value, text address)
{
    add_step(
        builder,
        "{ %s ascope_value = (%T); __builtin_memcpy(%T, &ascope_value, sizeof ascope_value); }",
        type, value, address);
}

static enum suspension_kind choose_kind(const struct builder *builder, const struct awaitable *call)
{
    if (call->operation)
        return SUSPENSION_OPERATION;
    return try_to_embed(builder, call->function) ? SUSPENSION_EMBEDDED : SUSPENSION_HEAP;
}

text lower_await(struct builder *builder, struct node *await)
{
    const struct awaitable *awaited = await->awaitable;
    enum suspension_kind kind = choose_kind(builder, awaited);
    text start = lower_expression(builder, child_at(await, 0));
    builder->at = await->span.first - 1;

    const char *place = format("ascope_frame->awaited_%zu", next_state(builder));
    const char *type;
    const char *result;
    if (kind == SUSPENSION_OPERATION) {
        add_store(builder, format("struct %s", awaited->operation), start, make_text("%s", place));
        result = format("&((struct %s *)%s)->result", awaited->operation, place);
        type = format("__typeof__(*%s)", result);
    } else if (kind == SUSPENSION_EMBEDDED) {
        call_in_place(awaited, place);
        add_step(builder, "%T;", start);
        result = format("((struct %s__frame *)%s)->result", awaited->function->name, place);
        type = format("%s__result", awaited->function->name);
    } else {
        call_on_heap(awaited);
        add_store(builder, "struct ascope_call", start, make_text("%s", place));
        result = format("ascope_call_result((void *)%s)", place);
        type = format("%s__result", awaited->function->name);
    }
    add_suspension(builder, kind, awaited);

    struct variable *value = NULL;
    if (!await->is_discarded && !is_void(type_of(await))) {
        value = add_temporary(builder, make_text("%s", type), type_of(await), (text){0});
        // A resident value may take the place of what was awaited, so it goes by way of a copy.
        add_step(builder,
                 "{ %s ascope_value; __builtin_memcpy(&ascope_value, %s, sizeof ascope_value);",
                 type, result);
    }
    if (kind == SUSPENSION_HEAP)
        add_step(builder, "ascope_call_free((void *)%s);", place);
    if (!value)
        return make_text("((void)0)");
    add_step(builder, "__builtin_memcpy(&%W, &ascope_value, sizeof ascope_value); }", value);
    return make_text("%R", value);
}

text lower_yield(struct builder *builder, struct node *yield)
{
    text value = lower_expression(builder, child_at(yield, 0));
    builder->at = yield->span.first - 1;
    add_store(builder, format("%s__result", builder->plan->function->name), value,
              make_text("ascope_frame->result"));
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

    struct variable *source;
    if (call->is_embedded) {
        source =
            add_temporary(builder, make_text("struct %s__frame", name), (CXType){0}, (text){0});
        source->size = call->function->plan->size;
        source->alignment = call->function->plan->alignment;
        source->cleanup = format("%s__cancel", name);
        call_in_place(call, "ascope_source");
        add_step(builder, "{ void *ascope_source = %A; %T; }", source, residue);
    } else {
        call_on_heap(call);
        source = add_temporary(builder, make_text("struct ascope_call"), (CXType){0}, residue);
        source->size = CALL_SIZE;
        source->alignment = POINTER_SIZE;
        source->cleanup = "ascope_call_destroy";
    }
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
    add_step(builder,
             call->is_embedded ? "%T = *(%s__result *)%R.result;"
                               : "%T = *(%s__result *)ascope_call_result(%A);",
             target, name, source);
}
