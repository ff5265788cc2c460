#include "front/unit.h"

#include "front/diagnostics.h"
#include "front/types.h"

#include <search.h>

static const char CODE_ATTRIBUTES[] = "target optimize section hot cold noinline no_sanitize "
                                      "no_sanitize_address no_sanitize_thread "
                                      "no_sanitize_undefined no_instrument_function";
static const char REFUSED_ATTRIBUTES[] = "alias constructor destructor ifunc naked overloadable "
                                         "target_clones weakref";

static int compare_names(const void *left, const void *right)
{
    return strcmp(((const struct function *)left)->name, ((const struct function *)right)->name);
}

struct function *function_named(const struct unit *unit, const char *name)
{
    struct function **found =
        tfind(&(struct function){.name = name}, &unit->functions_by_name, compare_names);
    return found ? *found : NULL;
}

/// libclang's extent leaves out the marks and some attributes.
static struct span head_of(const struct unit *unit, CXCursor cursor)
{
    struct span head = cursor_span(&unit->parse, cursor);
    while (head.first[-1].kind == TOKEN_WORD || head.first[-1].punctuator == ')' ||
           head.first[-1].punctuator == ']')
        head.first = head.first[-1].partner ?: head.first - 1;
    head.last = clang_isCursorDefinition(cursor) ? head.last->partner - 1
                                                 : find_punctuator(head.first, ";") - 1;
    return head;
}

static bool claim_mark(struct span head, enum mark mark)
{
    bool found = false;
    for (struct token *token = head.first; token <= head.last; token = skip_token(token))
        if (token->mark == mark)
            found = token->is_claimed = true;
    return found;
}

static struct span parameter_list_of(struct token *name)
{
    struct token *open = name + 1;
    while (open->punctuator == ')')
        open++;
    if (open->punctuator != '(')
        refuse(name, "an async function must list its parameters, and not take them from a type");
    return (struct span){open + 1, open->partner - 1};
}

static void check_signature(const struct unit *unit, const struct function *declared)
{
    CXType type = clang_getCanonicalType(clang_getCursorType(declared->cursor));
    const struct token *name = declared->name_token;
    if (strcmp(declared->name, "main") == 0)
        refuse(name, "'main' cannot be async; have it return block_on(an_async_function())");
    if (type.kind == CXType_FunctionProto && clang_isFunctionTypeVariadic(type))
        refuse(name, "async function '%s' cannot be variadic; pass an array", declared->name);
    if (clang_Cursor_getNumArguments(declared->cursor) > 0) {
        struct token *first =
            cursor_token(&unit->parse, clang_Cursor_getArgument(declared->cursor, 0));
        if (first > declared->parameter_list.last + 1 || first == declared->parameter_list.first)
            refuse(name, "async function '%s' needs a prototype, not K&R parameters",
                   declared->name);
    }
    if (declared->is_generator && is_void(declared->result))
        refuse(name, "generator '%s' must yield values, and not void", declared->name);
    if (!is_void(declared->result) && clang_Type_getSizeOf(declared->result) < 0)
        refuse(name, "the result of async function '%s' has an incomplete type", declared->name);

    // Under GCC, libclang is not shown _Atomic, and would misspell the type.
    bool is_spellable = spell_type(declared->result);
    SPAN_EACH (token, ((struct span){declared->head.first, declared->name_token}))
        is_spellable &= !token_is(token, "_Atomic");
    if (!is_spellable)
        refuse(name, "the result type of async function '%s' needs a typedef", declared->name);

    span_list refused = find_attributes(declared->head, REFUSED_ATTRIBUTES);
    if (refused.count)
        refuse(refused.items[0].first, "an async function cannot have the attribute '%s'",
               token_string(refused.items[0].first));
}

static void add_attributes(span_list *list, struct span head, const char *names)
{
    span_list found = find_attributes(head, names);
    VECTOR_EACH (attribute, &found)
        vector_push(list, *attribute);
}

static void merge_declaration(struct function *function, const struct function *declared)
{
    if (function->is_generator != declared->is_generator ||
        function->may_await != declared->may_await)
        refuse(declared->name_token, "'%s' was declared as another kind of function at %s:%u",
               function->name, function->name_token->file->path, function->name_token->line);

    add_attributes(&function->code_attributes, declared->head, CODE_ATTRIBUTES);
    add_attributes(&function->link_attributes, declared->head, "visibility");
    function->is_weak |= find_attributes(declared->head, "weak").count > 0;
    if (clang_isCursorDefinition(declared->cursor)) {
        function->cursor = declared->cursor;
        function->name_token = declared->name_token;
        function->head = declared->head;
        function->parameter_list = declared->parameter_list;
    }
    // The declaration stays under another name, for sizeof and typeof.
    declared->name_token->replacement = format("%s__declared", function->name);
}

static void add_declaration(struct unit *unit, CXCursor cursor)
{
    struct function declared = {.cursor = cursor, .head = head_of(unit, cursor)};
    declared.may_await = claim_mark(declared.head, MARK_ASYNC);
    declared.is_generator = claim_mark(declared.head, MARK_GENERATOR);
    if (!declared.may_await && !declared.is_generator)
        return;

    require_clean_parse(&unit->parse, declared.head);
    declared.name_token = cursor_token(&unit->parse, cursor);
    declared.name = token_string(declared.name_token);
    declared.index = unit->functions.count;
    declared.parameter_list = declared.first_parameter_list =
        parameter_list_of(declared.name_token);
    declared.announce_at = declared.head.last + 1;
    declared.result = clang_getCursorResultType(cursor);
    declared.is_exported = clang_getCursorLinkage(cursor) == CXLinkage_External;
    check_signature(unit, &declared);

    struct function *function = function_named(unit, declared.name);
    if (!function) {
        function = memcpy(allocate(sizeof declared), &declared, sizeof declared);
        tsearch(function, &unit->functions_by_name, compare_names);
        vector_push(&unit->functions, function);
    }
    merge_declaration(function, &declared);
}

void find_functions(struct unit *unit)
{
    VECTOR_EACH (cursor, &unit->parse.declarations)
        if (cursor->kind == CXCursor_FunctionDecl)
            add_declaration(unit, *cursor);

    VECTOR_EACH (cursor, &unit->parse.declarations) {
        if (cursor->kind != CXCursor_FunctionDecl)
            continue;
        struct token *name = cursor_token(&unit->parse, *cursor);
        if (!name->replacement && function_named(unit, token_string(name)))
            refuse(name, "'%s' is async elsewhere, so each declaration of it must say so",
                   token_string(name));
    }
    SPAN_EACH (token, unit->parse.source->tokens)
        if ((token->mark == MARK_ASYNC || token->mark == MARK_GENERATOR) && !token->is_claimed)
            refuse(token, "only a function that is declared at file scope can be async or a "
                          "generator; pointers to them are not supported");
}
