/// This reads tokens, not C++. What it miscounts, such as the awaits of a nested lambda, shows as
/// a count that does not fit the states, and is then not used.
#include "dialects/cpp/source_awaits.h"

#include <ctype.h>
#include <string.h>

struct token {
    const char *start;
    size_t length;
};

struct lexer {
    const char *at;
    uint32_t line;
    bool is_in_directive;
};

static bool is_word_character(char character)
{
    return isalnum((unsigned char)character) || character == '_' || character & 0x80;
}

static const char *after(const char *from, const char *end_mark)
{
    const char *found = strstr(from, end_mark);
    return found ? found + strlen(end_mark) : from + strlen(from);
}

static const char *skip_quoted(const char *at)
{
    char quote = *at++;
    for (; *at && *at != quote && *at != '\n'; at++)
        at += at[0] == '\\' && at[1] ? 1 + (at[1] == '\r' && at[2] == '\n') : 0;
    return at + (*at == quote);
}

static const char *skip_raw_string(const char *quote)
{
    char end_mark[20];
    snprintf(end_mark, sizeof end_mark, ")%.*s\"", (int)strcspn(quote + 1, "("), quote + 1);
    return after(quote, end_mark);
}

/// A comment, a literal, a word or a number; otherwise one character. Empty at the end.
static struct token next_token(struct lexer *lexer)
{
    const char *start = lexer->at, *end = start + !!*start;
    if (start[0] == '/' && start[1] == '/') {
        end = strchrnul(start, '\n');
    } else if (start[0] == '/' && start[1] == '*') {
        end = after(start + 2, "*/");
    } else if (*start == '"' || *start == '\'') {
        end = skip_quoted(start);
    } else if (*start == '\\') {
        end += strspn(end, "\r");
        end += *end == '\n';
    } else if (is_word_character(*start)) {
        while (is_word_character(*end) || (isdigit((unsigned char)*start) && *end == '\''))
            end++;
        bool is_raw = *end == '"' && end[-1] == 'R' && start + strspn(start, "uUL8") == end - 1;
        end = is_raw ? skip_raw_string(end) : end;
    }
    lexer->is_in_directive = *start == '#' || (lexer->is_in_directive && *start != '\n');
    for (const char *at = start; at < end; at++)
        lexer->line += *at == '\n';
    lexer->at = end;
    return (struct token){start, end - start};
}

static bool is_same(struct token a, struct token b)
{
    return a.length == b.length && !memcmp(a.start, b.start, a.length);
}

static bool is(struct token token, const char *text)
{
    return is_same(token, (struct token){text, strlen(text)});
}

/// A macro is listed once for each await that it stands for.
typedef VECTOR(struct token) macro_list;

static size_t count_awaits(struct token word, const macro_list *macros)
{
    size_t count = is(word, "co_await") || is(word, "co_yield");
    VECTOR_EACH (macro, macros)
        count += is_same(*macro, word);
    return count;
}

bool source_list_awaits(const char *text, uint32_t first_line, line_list *lines)
{
    enum { MOST_MACROS = 256 };
    AUTO_VECTOR macro_list macros = {0};
    struct lexer lexer = {text, 1};
    struct token previous = {""}, defined = {""};
    bool fits = true;
    int depth = 0, parentheses = 0;
    bool is_in_loop_head = false, has_open_statement = false;
    for (struct token token; fits && (token = next_token(&lexer)).length;) {
        if (!lexer.is_in_directive)
            defined.length = 0;
        if (is_word_character(*token.start)) {
            size_t count = defined.length || (depth && !lexer.is_in_directive)
                               ? count_awaits(token, &macros)
                               : 0;
            if (count && !defined.length) {
                lines->may_be_reordered |=
                    is_in_loop_head || (has_open_statement && *vector_last(lines) != lexer.line);
                has_open_statement = true;
            }
            for (size_t i = 0; fits && i < count; i++)
                fits = defined.length ? macros.count == MOST_MACROS || vector_push(&macros, defined)
                                      : vector_push(lines, lexer.line);
            if (lexer.is_in_directive && is(previous, "define"))
                defined = token;
            previous = token;
        } else if (!lexer.is_in_directive && lexer.line >= first_line) {
            parentheses += (*token.start == '(') - (*token.start == ')');
            is_in_loop_head = parentheses > 0 && (is_in_loop_head || *token.start == ';');
            has_open_statement &= *token.start != ';' && !(parentheses <= 0 && *token.start == ')');
            depth += *token.start == '{';
            // Braces with no await in them, as of a default argument, are not the body.
            if (*token.start == '}' && depth && !--depth && lines->count)
                break;
        }
    }
    return fits;
}
