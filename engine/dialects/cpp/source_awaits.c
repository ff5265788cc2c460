/// This reads tokens, not C++. What it miscounts, such as the awaits in a header's macro, shows as
/// a count that does not fit the states, and is then not used.
#include "dialects/cpp/source_awaits.h"

enum { MOST_MACROS = 256 };

/// A macro is listed once for each await that it stands for.
struct macro {
    struct token name;
    bool is_yield;
};

struct reader {
    struct lexer lexer;
    await_list *awaits;
    VECTOR(struct macro) macros;
    struct token defined; ///< the macro whose definition this is, if any
    uint32_t statement_line;
    int depth;
    int parentheses;
    int loop_depth; ///< of the braces around the outermost loop, or 0 outside any
    bool is_in_loop_head;
    bool is_straight; ///< since the last await
    bool has_open_statement;
    bool failed;
};

/// Moves past the bracket that closes one that has been read.
static bool skip_brackets(struct lexer *lexer)
{
    int depth = 1;
    while (depth && *lexer->at) {
        char first = *lexer_next(lexer).start;
        depth += (first == '(' || first == '{') - (first == ')' || first == '}');
    }
    return !depth;
}

/// After a closing square bracket, moves past the rest of a lambda that is a coroutine. Such a one
/// has to name its result.
static void skip_lambda(struct lexer *lexer)
{
    struct lexer ahead = *lexer;
    struct token token = lexer_next(&ahead);
    if (token_is(token, "(") && skip_brackets(&ahead))
        token = lexer_next(&ahead);
    while (token_is_any(token, (const char *const[]){"mutable", "noexcept", "static", NULL}))
        token = lexer_next(&ahead);
    if (strncmp(token.start, "->", 2) != 0)
        return;
    while (token.length && !strchr("{};()", *token.start))
        token = lexer_next(&ahead);
    if (token_is(token, "{") && skip_brackets(&ahead))
        *lexer = ahead;
}

static void read_operand(struct lexer lexer, struct source_await *await)
{
    struct token token = lexer_next(&lexer);
    struct token name = {token.start};
    while (token.start == name.start + name.length &&
           (is_word_character(*token.start) || (token.start[0] == ':' && token.start[1] == ':') ||
            (token.start[0] == ':' && token.start[-1] == ':'))) {
        name.length += token.length;
        token = lexer_next(&lexer);
    }
    enum operand_form form = token_is(token, "{") ? FORM_BRACES : FORM_NAME;
    if (form != FORM_NAME)
        token = skip_brackets(&lexer) ? lexer_next(&lexer) : (struct token){""};
    if (name.length && token.length && strchr(";),", *token.start)) {
        await->form = form;
        await->name = name;
    }
}

static void add_await(struct reader *reader, bool is_yield, bool is_keyword)
{
    await_list *awaits = reader->awaits;
    if (reader->defined.length) {
        reader->failed |= reader->macros.count < MOST_MACROS &&
                          !vector_push(&reader->macros, {reader->defined, is_yield});
        return;
    }
    struct source_await await = {reader->lexer.line, reader->statement_line, is_yield,
                                 reader->loop_depth, reader->is_straight && is_keyword};
    reader->is_straight = is_keyword;
    if (is_keyword && !is_yield)
        read_operand(reader->lexer, &await);
    awaits->may_be_reordered |=
        reader->is_in_loop_head ||
        (reader->has_open_statement && awaits->count && vector_last(awaits)->line != await.line);
    reader->has_open_statement = true;
    reader->failed |= !vector_push(awaits, await);
}

static void read_word(struct reader *reader, struct token word)
{
    bool is_in_body = reader->depth && !reader->lexer.is_in_directive;
    if (!reader->defined.length && !is_in_body)
        return;
    if (token_is(word, "co_await") || token_is(word, "co_yield"))
        add_await(reader, token_is(word, "co_yield"), true);
    for (size_t i = 0, count = reader->macros.count; i < count; i++)
        if (token_equals(reader->macros.items[i].name, word))
            add_await(reader, reader->macros.items[i].is_yield, false);
    static const char *const turns[] = {"if",     "else",      "for",     "while", "do",
                                        "switch", "case",      "default", "break", "continue",
                                        "goto",   "co_return", "throw",   "catch", NULL};
    reader->is_straight &= !token_is_any(word, turns);
    if (is_in_body && !reader->loop_depth &&
        token_is_any(word, (const char *const[]){"for", "while", "do", NULL}))
        reader->loop_depth = reader->depth;
}

/// Returns false at the end of the body.
static bool read_punctuation(struct reader *reader, char mark)
{
    if (mark == ']' && reader->depth)
        skip_lambda(&reader->lexer);
    reader->parentheses += (mark == '(') - (mark == ')');
    bool is_outside = reader->parentheses <= 0;
    reader->is_in_loop_head = !is_outside && (reader->is_in_loop_head || mark == ';');
    reader->has_open_statement &= mark != ';' && !(is_outside && mark == ')');
    reader->depth += (mark == '{') - (mark == '}' && reader->depth);

    struct lexer ahead = reader->lexer;
    if ((mark == ';' || mark == '}') && is_outside && reader->depth <= reader->loop_depth &&
        !token_is_any(lexer_next(&ahead), (const char *const[]){"else", "catch", ";", NULL}))
        reader->loop_depth = 0;
    // Braces with no await in them, as of a default argument, are not the body.
    return mark != '}' || reader->depth || !reader->awaits->count;
}

bool source_list_awaits(const char *text, uint32_t first_line, await_list *awaits)
{
    struct reader reader = {{text, 1}, awaits};
    for (struct token token, previous = {""};
         !reader.failed && (token = lexer_next(&reader.lexer)).length; previous = token) {
        if (token_is(previous, ";"))
            reader.statement_line = reader.lexer.line;
        if (token_is(token, "?") || (token_is(token, "}") && token_is(previous, ";")))
            reader.is_straight = false;
        if (!reader.lexer.is_in_directive)
            reader.defined.length = 0;
        if (is_word_character(*token.start)) {
            read_word(&reader, token);
            if (reader.lexer.is_in_directive && token_is(previous, "define"))
                reader.defined = token;
        } else if (!reader.lexer.is_in_directive && reader.lexer.line >= first_line &&
                   !read_punctuation(&reader, *token.start)) {
            break;
        }
    }
    free(reader.macros.items);
    return !reader.failed;
}
