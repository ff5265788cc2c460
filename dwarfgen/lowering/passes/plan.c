#include "passes/plan.h"

#include "front/diagnostics.h"
#include "front/types.h"

size_t heap_result_offset(const struct function *callee)
{
    return roundup(offsetof(struct ascope_call, outer),
                   MAX(1, clang_Type_getAlignOf(callee->result)));
}

static const struct binding *find_binding(const struct binding *binding, const struct token *name)
{
    while (binding && !(binding->name && same_text(binding->name, name)))
        binding = binding->earlier;
    return binding;
}

bool is_visible(const struct binding *bindings, const struct variable *variable)
{
    const struct binding *found = find_binding(bindings, variable->token);
    return found && found->variable == variable;
}

/// libclang does not visit the operands of _Alignas and attributes, or the types in a _Generic.
static void bind_unvisited_names(const struct builder *builder, text code)
{
    VECTOR_EACH (item, &code) {
        struct token *token = *item;
        if (token->kind != TOKEN_WORD || !token->is_unevaluated || token->is_claimed ||
            token[-1].punctuator == '.' ||
            (token[-2].punctuator == '-' && token[-1].punctuator == '>') ||
            token_is(token - 1, "struct union enum"))
            continue;
        const struct binding *found = find_binding(builder->bindings, token);
        token->variable = found ? found->variable : NULL;
    }
}

struct step *add_uses(struct builder *builder, text uses)
{
    bind_unvisited_names(builder, uses);
    struct step *step = NEW(struct step, builder->at, builder->scope, builder->depth, .uses = uses);
    vector_push(&builder->plan->steps, step);
    return step;
}

struct step *add_step(struct builder *builder, const char *pattern, ...)
{
    va_list arguments;
    va_start(arguments, pattern);
    struct step *step = add_uses(builder, make_text_from(pattern, arguments));
    va_end(arguments);
    step->code = step->uses;
    return step;
}

struct label *new_label(struct builder *builder, const char *purpose)
{
    return NEW(struct label, format("ascope_%s_%zu", purpose, ++builder->name_count));
}

void place_label(struct builder *builder, struct label *label, bool is_written)
{
    label->step = builder->plan->steps.count;
    add_step(builder, is_written ? "%s:;" : "", label->name);
}

void jump_to(struct step *step, struct label *label)
{
    vector_push(&step->targets, label);
    step->ends_flow = true;
}

void add_goto(struct builder *builder, struct label *label)
{
    jump_to(add_step(builder, "goto %s;", label->name), label);
}

void add_goto_unless(struct builder *builder, text condition, struct label *label)
{
    struct step *step = add_step(builder, "if (!(%T)) goto %s;", condition, label->name);
    vector_push(&step->targets, label);
}

void open_block(struct builder *builder)
{
    add_step(builder, "{");
    builder->scope = NEW(struct scope, builder->scope, builder->bindings);
    builder->depth++;
}

void close_block(struct builder *builder)
{
    add_cleanups(builder, builder->scope->bindings_outside, NULL);
    builder->bindings = builder->scope->bindings_outside;
    builder->scope = builder->scope->outer;
    builder->depth--;
    add_step(builder, "}");
}

void bind_name_in_scope(struct builder *builder, const struct token *name)
{
    builder->bindings = NEW(struct binding, name, name->variable, .earlier = builder->bindings);
}

void add_declaration(struct builder *builder, struct declaration declaration)
{
    struct variable *variable = declaration.variable;
    variable->scope = builder->scope;
    variable->index = builder->plan->variables.count;
    vector_push(&builder->plan->variables, variable);

    text uses = make_text("%T%T%T%T", declaration.specifiers, declaration.before, declaration.after,
                          declaration.initializer);
    if (declaration.initializer.count)
        vector_push(&uses, mention(variable, ACCESS_WRITE));
    add_uses(builder, uses)->declaration =
        memcpy(allocate(sizeof declaration), &declaration, sizeof declaration);
    bind_name_in_scope(builder, variable->token);
}

struct variable *add_temporary(struct builder *builder, text specifiers, CXType type,
                               text initializer)
{
    struct variable *variable = NEW(struct variable, format("ascope_t%zu", ++builder->name_count),
                                    .type = type, .is_temporary = true);
    variable->size = MAX(0, clang_Type_getSizeOf(type));
    variable->alignment = MAX(1, clang_Type_getAlignOf(type));
    variable->token = mention(variable, ACCESS_NONE);
    add_declaration(builder,
                    (struct declaration){variable, specifiers, .initializer = initializer});
    return variable;
}

void arm_cleanup(struct builder *builder, struct variable *variable, struct span range)
{
    // A cancelled task's cleanups find their variables in the frame.
    struct step *arming = add_uses(builder, make_text("%A", variable));
    builder->bindings = NEW(struct binding, NULL, variable, range, builder->bindings, arming);
}

/// A later declaration may hide the function, which is then given another name where it is visible.
static const char *name_cleanup(const struct builder *builder, const struct binding *due)
{
    const char *function = due->variable->cleanup;
    for (const struct binding *later = builder->bindings; later != due; later = later->earlier) {
        if (!later->name || !token_is(later->name, function))
            continue;
        const char *alias = format("ascope_cleanup_%zu", due->variable->index);
        due->arming->code =
            make_text("static __typeof__(%s) *const %s = %s;", function, alias, function);
        return alias;
    }
    return function;
}

void add_cleanups(struct builder *builder, const struct binding *kept,
                  const struct token *destination)
{
    for (const struct binding *due = builder->bindings; due != kept; due = due->earlier) {
        if (due->name || span_has(due->cleanup_range, destination))
            continue;
        due->variable->must_be_resident |= !is_visible(builder->bindings, due->variable);
        add_step(builder, "%s(%A);", name_cleanup(builder, due), due->variable);
    }
}

struct suspension *add_suspension(struct builder *builder, enum suspension_kind kind,
                                  const struct awaitable *awaitable)
{
    for (const struct binding *binding = builder->bindings; binding; binding = binding->earlier)
        if (binding->name && binding->name->is_variably_modified)
            refuse(binding->name,
                   "'%s' has a variable-length array type, and cannot be in scope at the "
                   "suspension on line %u; end its block earlier, or use malloc",
                   token_string(binding->name), builder->at->line);

    struct suspension *suspension = NEW(struct suspension, kind, next_state(builder), builder->at,
                                        awaitable, .bindings = builder->bindings);
    vector_push(&builder->plan->suspensions, suspension);
    text debugged = {0};
    for (const struct binding *binding = builder->bindings; binding; binding = binding->earlier)
        if (builder->unit->parse.source->keeps_locals && binding->variable &&
            !binding->variable->is_temporary)
            vector_push(&debugged, mention(binding->variable, ACCESS_READ));
    add_step(builder, "")->suspension = suspension;
    if (debugged.count)
        add_uses(builder, debugged);
    return suspension;
}
