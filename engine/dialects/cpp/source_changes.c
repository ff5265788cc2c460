#include "dialects/cpp/source_changes.h"

enum { DEEPEST_BRACKET = 32 };

static bool is_assignment(const char *at)
{
    size_t length = strspn(at, "+-*/%&|^<>");
    bool compares = length == 1 ? *at == '<' || *at == '>' : !length && at[0] && at[1] == '=';
    return (at[length] == '=' && !compares) || !strncmp(at, "++", 2) || !strncmp(at, "--", 2);
}

/// Whether what comes before a name takes its address, binds a reference to it or steps it.
static bool is_changing_prefix(struct token second_last, struct token last, bool names_reference)
{
    bool is_doubled = second_last.start + 1 == last.start && token_equals(second_last, last);
    return (token_is(last, "&") && !is_doubled) || (is_doubled && strchr("+->", *last.start)) ||
           (names_reference && strchr("=({?:", *last.start));
}

static bool is_keyword(struct token word)
{
    static const char *const keywords[] = {"if",        "while",    "switch", "for", "sizeof",
                                           "co_return", "co_yield", "assert", NULL};
    return token_is_any(word, keywords);
}

bool source_may_change(const char *text, uint32_t first_line, const char *name,
                       callee_judge *only_reads, const void *context)
{
    struct lexer lexer = {text, 1};
    struct token last = {" "}, second_last = {" "};
    struct token callees[DEEPEST_BRACKET]; // for each open parenthesis, the token before it
    size_t depth = 0, braces = 0;
    bool has_body = false, names_reference = false;
    for (struct token token; (token = lexer_next(&lexer)).length;
         second_last = last, last = token) {
        if (lexer.line < first_line)
            continue;
        char mark = *token.start;
        names_reference = mark != ';' && (names_reference || (mark == '&' && braces));
        braces += mark == '{';
        has_body |= braces && mark == ';';
        if (mark == '(' || mark == '{') {
            if (depth == DEEPEST_BRACKET)
                return true;
            callees[depth++] = mark == '(' ? last : (struct token){""};
        } else if ((mark == ')' || mark == '}') && depth) {
            depth--;
            if (mark == '}' && braces && !--braces && has_body)
                return false;
        }
        if (!braces || !token_is(token, name))
            continue;

        struct token next = lexer_next(&(struct lexer){lexer.at});
        if (is_assignment(next.start) || is_changing_prefix(second_last, last, names_reference))
            return true;
        bool is_argument = strchr("(,", *last.start) && strchr("),", *next.start) && depth &&
                           callees[depth - 1].length;
        if (is_argument && !is_keyword(callees[depth - 1]) &&
            !only_reads(callees[depth - 1], context))
            return true;
    }
    return true;
}
