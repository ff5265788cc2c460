#include "front/diagnostics.h"
#include "front/types.h"
#include "passes/lower.h"

static const char WORDS_WITH_OPERANDS[] = "typeof __typeof __typeof__ typeof_unqual "
                                          "__typeof_unqual__ _Alignas alignas _Atomic _BitInt";

/// Where the specifiers end and the declarator of `name` starts.
static struct token *first_declarator(struct token *token, const struct token *name)
{
    while (token < name && token->punctuator != '*' && token->punctuator != '(') {
        if (attribute_end(token))
            token = attribute_end(token) + 1;
        else if (token_is(token, WORDS_WITH_OPERANDS) && token[1].punctuator == '(')
            token = skip_token(token + 1);
        else
            token = skip_token(token);
    }
    return token;
}

static void bind_other_names(struct builder *builder, struct span span)
{
    SPAN_EACH (token, span) {
        if (token->punctuator == '(' && token[1].punctuator == '{')
            token = token->partner;
        else if (token->declares_name && !token->variable)
            bind_name_in_scope(builder, token);
    }
}

static void request_alignment(const struct builder *builder, struct variable *variable,
                              const struct token *request)
{
    size_t bytes = requested_alignment(&builder->unit->parse, request);
    variable->has_unknown_alignment |= !bytes;
    variable->alignment = MAX(variable->alignment, bytes);
}

/// Takes note of what the specifiers or the declarator say of a variable.
static void read_properties(const struct builder *builder, struct variable *variable,
                            struct span span)
{
    span_list cleanups = find_attributes(span, "cleanup");
    VECTOR_EACH (cleanup, &cleanups) {
        variable->cleanup = token_string(cleanup->first + 2);
        // The lowering makes the calls itself, since suspending must not.
        struct token *first = cleanup->first;
        erase_tokens(first[-1].punctuator == ':' ? first - 3 : first, cleanup->last);
    }
    span_list alignments = find_attributes(span, "aligned");
    VECTOR_EACH (alignment, &alignments)
        request_alignment(builder, variable, alignment->first);

    for (struct token *token = span.first; token <= span.last; token = skip_token(token)) {
        if (token_is(token, "_Alignas alignas"))
            request_alignment(builder, variable, token);
        variable->is_pinned_to_register |= token_is(token, "asm __asm __asm__");
    }
}

static void prepare_variable(const struct builder *builder, struct variable *variable,
                             struct span specifiers, struct span declarator)
{
    variable->size =
        variable->is_decayed ? POINTER_SIZE : MAX(0, clang_Type_getSizeOf(variable->type));
    variable->alignment =
        variable->is_decayed ? POINTER_SIZE : MAX(1, clang_Type_getAlignOf(variable->type));
    read_properties(builder, variable, specifiers);
    read_properties(builder, variable, declarator);
}

/// Saving a variable takes its address.
static text without_register(text specifiers, const struct variable *variable)
{
    text kept = {0};
    VECTOR_EACH (token, &specifiers)
        if (variable->is_pinned_to_register || !token_is(*token, "register"))
            vector_push(&kept, *token);
    return kept;
}

/// Specifiers that can be repeated for each declarator: a type that they define is defined once,
/// and before the steps that are lifted out of an initializer, which may name it.
static text share_specifiers(struct builder *builder, struct node *statement,
                             struct span specifiers, size_t declarators)
{
    struct token *body = find_punctuator(specifiers.first, "{;");
    if ((declarators == 1 && !statement->effects) || body > specifiers.last)
        return lower_span(builder, statement, specifiers);

    struct span definition = {body, body->partner};
    while (!token_is(definition.first, "struct union enum"))
        definition.first = definition.first[-1].partner ?: definition.first - 1;
    while (attribute_end(definition.last + 1))
        definition.last = attribute_end(definition.last + 1);
    const char *name = format("ascope_type_%zu", ++builder->name_count);
    add_step(builder, "typedef %S %s;", definition, name);
    return make_text("%S %s %S", (struct span){specifiers.first, definition.first - 1}, name,
                     (struct span){definition.last + 1, specifiers.last});
}

static bool mentions(struct span span, const struct variable *variable)
{
    SPAN_EACH (token, span)
        if (token->variable == variable)
            return true;
    return false;
}

static void lower_variable(struct builder *builder, struct node *statement,
                           struct variable *variable, text specifiers, struct span declarator,
                           struct span initializer)
{
    struct token *name = variable->token;
    struct declaration declaration = {
        .variable = variable,
        .specifiers = without_register(specifiers, variable),
        .before = make_text("%S", (struct span){declarator.first, name - 1}),
        .after = lower_span(builder, statement, (struct span){name + 1, declarator.last}),
    };
    variable->is_initialized_apart = mentions(initializer, variable);
    if (!variable->is_initialized_apart) {
        declaration.initializer = lower_span(builder, statement, initializer);
        builder->at = name;
        add_declaration(builder, declaration);
    } else {
        if (name[1].punctuator == '[' && name[2].punctuator == ']')
            name[1].replacement =
                format("[%lld", clang_getArraySize(clang_getCanonicalType(variable->type)));
        add_declaration(builder, declaration);
        text value = lower_span(builder, statement, initializer);
        size_t number = ++builder->name_count;
        // No block goes around this: it would end the lives of compound literals.
        add_step(builder,
                 "__typeof__(%N) ascope_initial_%z = %T; "
                 "__builtin_memcpy((void *)&%W, (void *)&ascope_initial_%z, sizeof %N);",
                 variable, number, value, variable, number, variable);
    }

    struct node *block = statement->parent;
    while (block->kind != CXCursor_CompoundStmt && block->kind != CXCursor_ForStmt)
        block = block->parent;
    if (variable->cleanup)
        arm_cleanup(builder, variable, (struct span){name, block->span.last});
}

void lower_declaration(struct builder *builder, struct node *statement)
{
    VECTOR(struct token *) names = {0};
    bool has_variable = false;
    cursor_list declared = children_of(statement->cursor);
    VECTOR_EACH (cursor, &declared) {
        if (cursor->kind != CXCursor_VarDecl && cursor->kind != CXCursor_FunctionDecl)
            continue;
        vector_push(&names, cursor_token(&builder->unit->parse, *cursor));
        has_variable |= vector_last(&names)->variable != NULL;
        if (clang_isInvalidDeclaration(*cursor))
            refuse(vector_last(&names), "Clang cannot make sense of this declaration's type");
    }
    if (!has_variable) {
        text residue = lower_span(builder, statement, statement->span);
        add_step(builder, "%T", residue);
        bind_other_names(builder, statement->span);
        return;
    }

    struct token *next = first_declarator(statement->span.first, names.items[0]);
    struct span specifiers = {statement->span.first, next - 1};
    text shared = share_specifiers(builder, statement, specifiers, names.count);
    bind_other_names(builder, specifiers);
    VECTOR_EACH (name, &names) {
        struct span declarator = {next, find_punctuator(next, "=,;") - 1};
        struct token *end = find_punctuator(next, ",;");
        struct variable *variable = (*name)->variable;
        if (variable) {
            prepare_variable(builder, variable, specifiers, declarator);
            lower_variable(builder, statement, variable, shared, declarator,
                           (struct span){declarator.last + 2, end - 1});
        } else {
            add_step(builder, "%T %S;", shared, declarator);
            bind_other_names(builder, declarator);
        }
        next = end + 1;
    }
}

/// A parameter that is written as an array or a function is a pointer to its element, or to it.
static void declare_decayed(struct builder *builder, struct declaration *declaration,
                            struct span after)
{
    struct token *bounds = after.first;
    while (bounds->punctuator == ')' && bounds <= after.last)
        bounds++;
    if (bounds->punctuator == '[')
        declaration->after = make_text("%S[1]%S", (struct span){after.first, bounds - 1},
                                       (struct span){bounds->partner + 1, after.last});
    const char *name = declaration->variable->name;
    add_step(builder, "typedef %T %T %s__written%T;", declaration->specifiers, declaration->before,
             name, declaration->after);
    *declaration = (struct declaration){declaration->variable,
                                        make_text("__typeof__(&**(%s__written *)0)", name)};
}

void lower_parameters(struct builder *builder)
{
    const struct function *function = builder->plan->function;
    struct token *next = function->parameter_list.first;
    VECTOR_EACH (item, &function->parameters) {
        struct variable *parameter = *item;
        struct token *name = parameter->token;
        struct span declarator = {first_declarator(next, name), find_punctuator(next, ",") - 1};
        struct span specifiers = {next, declarator.first - 1};
        struct span after = {name + 1, declarator.last};
        prepare_variable(builder, parameter, specifiers, declarator);
        parameter->is_initialized_apart = true;

        struct declaration declaration = {
            .variable = parameter,
            .specifiers = without_register(make_text("%S", specifiers), parameter),
            .before = make_text("%S", (struct span){declarator.first, name - 1}),
            .after = make_text("%S", after),
        };
        if (parameter->is_decayed)
            declare_decayed(builder, &declaration, after);
        add_declaration(builder, declaration);
        next = declarator.last + 2;
    }
}
