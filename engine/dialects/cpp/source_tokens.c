#include "dialects/cpp/source_tokens.h"

#include <stdio.h>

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
static struct token next_piece(struct lexer *lexer)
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

struct token lexer_next(struct lexer *lexer)
{
    for (;;) {
        bool was_in_directive = lexer->is_in_directive;
        struct token token = next_piece(lexer);
        bool is_comment = token.length > 1 && *token.start == '/';
        bool ends_directive = was_in_directive && !lexer->is_in_directive;
        if (ends_directive ||
            !(is_comment || isspace((unsigned char)*token.start) || *token.start == '\\'))
            return token;
    }
}

bool token_is_any(struct token token, const char *const *texts)
{
    while (*texts && !token_is(token, *texts))
        texts++;
    return *texts;
}
