#include "profiles/syntax.h"

#include "base/bytes.h"
#include "base/text.h"
#include "profiles/scalars.h"

#include <ctype.h>
#include <errno.h>

/// This bounds the depth of all recursion over a tree.
enum { MOST_PARTS = 200 };

struct parser {
    struct arena *arena;
    const char *at;
    bool has_failed;
    const char *fault;
    unsigned parts;
};

static const struct syntax *fail(struct parser *parser, const char *fault)
{
    parser->fault = parser->has_failed ? parser->fault : fault;
    parser->has_failed = true;
    parser->at = "";
    return NULL;
}

static const struct syntax *expected(struct parser *parser, const char *what)
{
    return fail(parser, *parser->at ? arena_format(parser->arena, "expected %s before \"%.40s\"",
                                                   what, parser->at)
                                    : arena_format(parser->arena, "expected %s at the end", what));
}

static bool count_part(struct parser *parser)
{
    return ++parser->parts <= MOST_PARTS || fail(parser, "it is too long");
}

static const struct syntax *make(struct parser *parser, struct syntax syntax)
{
    return count_part(parser)
               ? arena_copy(parser->arena, &syntax, sizeof syntax) ?: fail(parser, NULL)
               : NULL;
}

static void advance(struct parser *parser, size_t length)
{
    for (parser->at += length; isspace((unsigned char)*parser->at);)
        parser->at++;
}

static bool take(struct parser *parser, const char *token)
{
    bool is_there = text_starts_with(parser->at, token);
    advance(parser, is_there ? strlen(token) : 0);
    return is_there;
}

static void require(struct parser *parser, const char *token)
{
    if (!take(parser, token))
        expected(parser, token);
}

static bool is_letter(char letter)
{
    return isalpha((unsigned char)letter) || letter == '_' || letter == '$';
}

static size_t name_length(const char *at)
{
    size_t length = 0;
    while (is_letter(at[length]) || (length && isdigit((unsigned char)at[length]))) {
        length++;
        if (text_starts_with(at + length, "::") && is_letter(at[length + 2]))
            length += 2;
    }
    return length;
}

/// Never NULL.
static const char *take_text(struct parser *parser, size_t length)
{
    const char *text = arena_format(parser->arena, "%.*s", (int)length, parser->at);
    advance(parser, length);
    if (!text)
        fail(parser, NULL);
    return text ?: "";
}

static const char *parse_name(struct parser *parser, const char *what)
{
    size_t length = name_length(parser->at);
    if (!length)
        expected(parser, what);
    return take_text(parser, length);
}

static bool take_word(struct parser *parser, const char *word)
{
    return name_length(parser->at) == strlen(word) && take(parser, word);
}

static const char *parse_string(struct parser *parser)
{
    const char *end =
        *parser->at == '"' || *parser->at == '\'' ? strchr(parser->at + 1, *parser->at) : NULL;
    if (!end) {
        expected(parser, "a name in quotes");
        return "";
    }
    parser->at++;
    const char *text = take_text(parser, end - parser->at);
    advance(parser, !parser->has_failed);
    return text;
}

static uint64_t parse_number(struct parser *parser)
{
    char *end;
    errno = 0;
    bool is_hexadecimal = parser->at[0] == '0' && tolower((unsigned char)parser->at[1]) == 'x';
    uint64_t number = strtoull(parser->at, &end, is_hexadecimal ? 16 : 10);
    end += strspn(end, "uUlL");
    if (!isdigit((unsigned char)*parser->at) || errno || is_letter(*end) || *end == '.')
        expected(parser, "a whole number");
    else if (!is_hexadecimal && parser->at[0] == '0' && isdigit((unsigned char)parser->at[1]))
        expected(parser, "a number with no leading zero, which could be octal,");
    else
        advance(parser, end - parser->at);
    return number;
}

static void skip_qualifiers(struct parser *parser)
{
    while (take_word(parser, "const") || take_word(parser, "volatile"))
        continue;
}

static const struct syntax *parse_dimensions(struct parser *parser, const struct syntax *element)
{
    if (!count_part(parser) || !take(parser, "["))
        return element;
    uint64_t length = *parser->at == ']' ? 0 : parse_number(parser);
    require(parser, "]");
    element = parse_dimensions(parser, element);
    return make(parser, (struct syntax){SYNTAX_ARRAY, element, .number = length});
}

static bool take_tag(struct parser *parser)
{
    skip_qualifiers(parser);
    return take_word(parser, "struct") || take_word(parser, "union") ||
           take_word(parser, "class") || take_word(parser, "enum");
}

static const struct syntax *parse_type(struct parser *parser)
{
    bool is_tagged = take_tag(parser);
    const char *name = parse_name(parser, "a type");
    // As in `unsigned long`.
    for (skip_qualifiers(parser); is_letter(*parser->at) && scalar_named(name);
         skip_qualifiers(parser))
        name = arena_format(parser->arena, "%s %s", name, parse_name(parser, "a type")) ?: "";
    const struct syntax *type =
        make(parser, (struct syntax){SYNTAX_TYPE, .text = name, .number = is_tagged});
    for (; take(parser, "*"); skip_qualifiers(parser))
        type = make(parser, (struct syntax){SYNTAX_POINTER, type});
    return parse_dimensions(parser, type);
}

static const struct syntax *parse_choice(struct parser *parser);

/// Members and indices, after `left`.
static const struct syntax *parse_path(struct parser *parser, const struct syntax *left)
{
    for (;;) {
        if (take(parser, ".") || take(parser, "->")) {
            const char *name = parse_name(parser, "a member");
            left = make(parser, (struct syntax){SYNTAX_MEMBER, left, .text = name});
        } else if (take(parser, "[")) {
            const struct syntax *index = parse_choice(parser);
            require(parser, "]");
            left = make(parser, (struct syntax){SYNTAX_INDEX, left, index});
        } else {
            return left;
        }
    }
}

/// A type, and a path in it that starts from a member of nothing.
static void parse_member_of_type(struct parser *parser, struct syntax *call)
{
    call->right = parse_type(parser);
    require(parser, ",");
    const char *name = parse_name(parser, "a member");
    call->third = parse_path(parser, make(parser, (struct syntax){SYNTAX_MEMBER, .text = name}));
}

static const struct syntax *parse_call(struct parser *parser, const char *name)
{
    struct syntax call = {SYNTAX_READ, .text = name};
    if (!strcmp(name, "sizeof")) {
        call = (struct syntax){SYNTAX_SIZEOF, .right = parse_type(parser)};
    } else if (!strcmp(name, "offsetof")) {
        call.kind = SYNTAX_OFFSETOF;
        parse_member_of_type(parser, &call);
    } else if (!strcmp(name, "container_of")) {
        call = (struct syntax){SYNTAX_CONTAINER_OF, parse_choice(parser)};
        require(parser, ",");
        parse_member_of_type(parser, &call);
    } else if (!strcmp(name, "module")) {
        call = (struct syntax){SYNTAX_MODULE, .text = parse_string(parser)};
    } else if (!strcmp(name, "symbol")) {
        call = (struct syntax){SYNTAX_SYMBOL, .text = parse_string(parser)};
        if (take(parser, ","))
            call.left = make(parser, (struct syntax){SYNTAX_NAME, .text = parse_string(parser)});
    } else if (scalar_named(name) && scalar_named(name)->size) {
        call.left = parse_choice(parser);
    } else {
        return fail(parser, arena_format(parser->arena,
                                         "%s() is not known: there are ptr(), u8() to u64(), i8() "
                                         "to i64(), container_of(), offsetof(), sizeof(), symbol() "
                                         "and module()",
                                         name));
    }
    require(parser, ")");
    return make(parser, call);
}

/// After an opening parenthesis. Types are not known yet, so `(x)` is a cast only of a scalar's.
static bool starts_cast(struct parser parser)
{
    if (take_tag(&parser))
        return true;
    const char *name = take_text(&parser, name_length(parser.at));
    bool is_pointer = false;
    while (take(&parser, "*"))
        is_pointer = true;
    return *name &&
           (is_letter(*parser.at) ? !is_pointer && scalar_named(name)
                                  : *parser.at == ')' && (is_pointer || scalar_named(name)));
}

static const struct syntax *parse_unary(struct parser *parser)
{
    char first = *parser->at;
    if (!count_part(parser))
        return NULL;
    if (first && strchr("-!~*&", first)) {
        advance(parser, 1);
        const struct syntax *operand = parse_unary(parser);
        return make(parser, (struct syntax){SYNTAX_UNARY, operand, .number = first});
    }
    if (take(parser, "(")) {
        const struct syntax *type = starts_cast(*parser) ? parse_type(parser) : NULL;
        const struct syntax *inner = type ? NULL : parse_choice(parser);
        require(parser, ")");
        if (!type)
            return parse_path(parser, inner);
        inner = parse_unary(parser);
        return make(parser, (struct syntax){SYNTAX_CAST, inner, type});
    }
    if (isdigit((unsigned char)first))
        return make(parser, (struct syntax){SYNTAX_NUMBER, .number = parse_number(parser)});
    const char *name = parse_name(parser, "a name or a number");
    return parse_path(parser, take(parser, "(")
                                  ? parse_call(parser, name)
                                  : make(parser, (struct syntax){SYNTAX_NAME, .text = name}));
}

/// The longer ones come first.
static const struct binary_operator {
    char token[3];
    int precedence;
} operators[] = {{"||", 1}, {"&&", 2}, {"==", 6}, {"!=", 6}, {"<=", 7}, {">=", 7},
                 {"<<", 8}, {">>", 8}, {"|", 3},  {"^", 4},  {"&", 5},  {"<", 7},
                 {">", 7},  {"+", 9},  {"-", 9},  {"*", 10}, {"/", 10}, {"%", 10}};

static const struct syntax *parse_binary(struct parser *parser, int least)
{
    for (const struct syntax *left = parse_unary(parser);;) {
        const struct binary_operator *next = operators, *end = operators + COUNT_OF(operators);
        while (next < end && !text_starts_with(parser->at, next->token))
            next++;
        if (next == end || next->precedence < least)
            return left;
        take(parser, next->token);
        const struct syntax *right = parse_binary(parser, next->precedence + 1);
        uint64_t code = next->token[1] ? PAIR(next->token[0], next->token[1]) : next->token[0];
        left = make(parser, (struct syntax){SYNTAX_BINARY, left, right, .number = code});
    }
}

static const struct syntax *parse_choice(struct parser *parser)
{
    const struct syntax *test = parse_binary(parser, 0);
    if (!take(parser, "?"))
        return test;
    const struct syntax *left = parse_choice(parser);
    require(parser, ":");
    const struct syntax *right = parse_choice(parser);
    return make(parser, (struct syntax){SYNTAX_CHOICE, left, right, test});
}

static const struct syntax *parse_all(struct arena *arena, const char *text, const char **fault,
                                      const struct syntax *(*parse)(struct parser *parser))
{
    struct parser parser = {arena, text};
    advance(&parser, 0);
    const struct syntax *syntax = parse(&parser);
    if (*parser.at)
        expected(&parser, parse == parse_type ? "the end" : "an operator");
    *fault = parser.fault;
    return parser.has_failed ? NULL : syntax;
}

const struct syntax *syntax_parse(struct arena *arena, const char *text, const char **fault)
{
    return parse_all(arena, text, fault, parse_choice);
}

const struct syntax *syntax_parse_type(struct arena *arena, const char *text, const char **fault)
{
    return parse_all(arena, text, fault, parse_type);
}
