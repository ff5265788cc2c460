/// Splitting C++ source into tokens, without preprocessing it.
#ifndef ENGINE_DIALECTS_CPP_SOURCE_TOKENS_H
#define ENGINE_DIALECTS_CPP_SOURCE_TOKENS_H

#include "base/text.h"

struct token {
    const char *start;
    size_t length;
};

struct lexer {
    const char *at;
    uint32_t line;
    bool is_in_directive;
};

/// A literal, a word or a number; otherwise one character. Comments and white space are skipped,
/// but for the newline that ends a directive. Empty at the end.
struct token lexer_next(struct lexer *lexer);

static inline bool token_equals(struct token a, struct token b)
{
    return a.length == b.length && !memcmp(a.start, b.start, a.length);
}

static inline bool token_is(struct token token, const char *text)
{
    return token_equals(token, (struct token){text, strlen(text)});
}

/// `texts` ends with NULL.
bool token_is_any(struct token token, const char *const *texts);

#endif
